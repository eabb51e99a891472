"""Keeping a vector for every message and passage. If the encoder fails, keyword search goes on, with one warning."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from async_lru import alru_cache
from numpy.typing import NDArray

from bot.embedding.calibration import UNCHANGED, UNRELATED, Calibration, baseline_of
from bot.embedding.encoder import LONGEST_TEXT, Encoder, EncoderError
from bot.embedding.known_models import KNOWN_MODELS
from bot.embedding.similarity import quantised
from bot.text.markdown import without_links
from memory_store.records import Clock
from memory_store.secrets.masking import mask
from memory_store.store import Store

log = logging.getLogger(__name__)

_BATCH = 32
_QUERY_SECONDS = 3
_QUERIES_KEPT, _QUERY_KEPT_SECONDS = 128, 10
_LOAD_SECONDS = _CALIBRATION_SECONDS = 10
_RETRY_SECONDS = 120
_RELATED = 0.3  # a cosine


class Embedder:
    def __init__(self, store: Store, encoder: Encoder, clock: Clock) -> None:
        self._store = store
        self._encoder = encoder
        self._clock = clock
        self._loading = asyncio.Lock()
        self._loaded = False
        self._failed_at: float | None = None
        # One question is searched for several times: in the talk, in the documents, and with its context.
        self._query = alru_cache(_QUERIES_KEPT, ttl=_QUERY_KEPT_SECONDS)(self._encode_query)
        self._calibration = known.calibration if (known := KNOWN_MODELS.get(encoder.name)) else None

    @property
    def model(self) -> str:
        return self._encoder.name

    @property
    def remote(self) -> bool:
        return self._encoder.remote

    @property
    def calibration(self) -> Calibration:
        """Apply this to the model's cosines before comparing them with a threshold."""
        return self._calibration or UNCHANGED

    async def load(self, *, may_switch: bool = True) -> bool:
        """Load the encoder, and return whether it works. The first call may download the model.

        Without `may_switch`, vectors that another model made are kept, and this one is not used.
        """
        async with self._loading:
            if not self._loaded and not self._backing_off:
                try:
                    await self._encoder.load()
                    fingerprint = self._encoder.recipe.fingerprint
                    if not await self._store.vectors.use(self.model, fingerprint, may_switch=may_switch):
                        raise EncoderError("did not make the stored vectors")
                except EncoderError as error:
                    self._failed(error)
                else:
                    self._loaded = True
            if self._is_ready and not self._calibration:
                with suppress(TimeoutError):  # the next call tries again
                    await self._calibrate()
        return self._is_ready

    async def wait_while_loading(self) -> None:
        """Wait for a load that is under way, for as long as reading the model from disk may take."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOAD_SECONDS), self._loading:
                pass

    async def query(self, text: str) -> NDArray[np.int8] | None:
        """Embed a query. Return None rather than wait for a download or a slow service."""
        if not self._is_ready:
            return None
        if (vector := await self._query(mask(text)[:LONGEST_TEXT].strip())) is None:
            self._query.cache_clear()
        return vector

    async def passages(self, texts: Sequence[str]) -> NDArray[np.int8] | None:
        """Embed texts as stored messages are, and keep nothing. Return None rather than wait for a download."""
        return await self._vectors(passages=texts) if self._is_ready else None

    async def nearest(self, text: str, choices: Sequence[str], limit: int) -> list[str]:
        """Return the choices that are closest to a text in meaning. None of their vectors is kept."""
        vectors = await self._vectors([text], choices) if choices and self._is_ready else None
        if vectors is None:
            return []
        unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
        similarity = self.calibration.apply(unit[1:] @ unit[0])
        return [choices[n] for n in np.argsort(-similarity)[:limit] if similarity[n] >= _RELATED]

    async def work(self, batch: int = _BATCH, threads: int = 1) -> int:
        """Embed one batch of the texts that lack a vector, and return how many there were. A repeat costs nothing."""
        missing = await self._store.vectors.missing(batch) if await self.load() else {}
        texts = [without_links(text) if kind == "passage" else text for (kind, _), text in missing.items()]
        distinct = sorted(set(texts), key=len)  # so that the shares take about equally long
        shares = [distinct[n::threads] for n in range(min(threads, len(distinct)))]
        results = await asyncio.gather(*(self._vectors(passages=share) for share in shares))
        encoded: dict[str, bytes] = {}
        for share, vectors in zip(shares, results, strict=True):
            if vectors is None:
                return 0
            encoded.update(zip(share, map(np.ndarray.tobytes, vectors), strict=True))
        if missing:
            await self._store.vectors.add(self.model, dict(zip(missing, map(encoded.__getitem__, texts), strict=True)))
        return len(missing)

    @property
    def _is_ready(self) -> bool:
        return self._loaded and not self._backing_off

    @property
    def _backing_off(self) -> bool:
        return self._failed_at is not None and self._clock() - self._failed_at < _RETRY_SECONDS

    async def _encode_query(self, text: str) -> NDArray[np.int8] | None:
        try:
            vectors = await asyncio.wait_for(self._vectors(queries=[text]), _QUERY_SECONDS)
        except TimeoutError:
            return None
        return None if vectors is None else vectors.reshape(-1)

    async def _calibrate(self) -> None:
        if (baseline := await self._store.vectors.baseline()) is None:
            vectors = await asyncio.wait_for(self._vectors(UNRELATED, UNRELATED), _CALIBRATION_SECONDS)
            if vectors is None:
                return
            await self._store.vectors.set_baseline(baseline := baseline_of(vectors))
        self._calibration = Calibration(baseline)

    async def _vectors(self, queries: Sequence[str] = (), passages: Sequence[str] = ()) -> NDArray[np.int8] | None:
        """Return the vectors of the queries, followed by those of the passages."""
        recipe = self._encoder.recipe
        kinds = (recipe.query_prefix, queries), (recipe.passage_prefix, passages)
        texts = [prefix + (mask(text)[:LONGEST_TEXT].strip() or "-") for prefix, some in kinds for text in some]
        try:
            vectors = await self._encoder.encode(texts)
        except EncoderError as error:
            self._failed(error)
            return None
        self._failed_at = None
        return quantised(vectors)

    def _failed(self, error: EncoderError) -> None:
        if self._failed_at is None:
            log.warning(
                "Searching by keywords alone, since the embedding model %s. Check LOREBOT_EMBEDDING_MODEL.", error
            )
        self._failed_at = self._clock()
