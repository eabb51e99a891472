"""An embedding model at the model service."""

from collections.abc import Sequence

import numpy as np
import openai
from numpy.typing import NDArray

from bot.embedding.encoder import EncoderError
from bot.embedding.recipe import PLAIN, Recipe

_BATCH, _SMALL_BATCH = 100, 8  # texts in a request
_TOO_LARGE = (400, 413, 422)  # services differ in how they refuse a batch


class ServiceEncoder:
    remote = True

    def __init__(self, client: openai.AsyncOpenAI, name: str, recipe: Recipe = PLAIN) -> None:
        self._client = client
        self._batch = _BATCH
        self.name = name
        self.recipe = recipe

    async def load(self) -> None:
        pass

    async def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        batch = self._batch
        try:
            try:
                return await self._in_batches(texts, batch)
            except openai.APIStatusError as error:
                if error.status_code not in _TOO_LARGE or min(batch, len(texts)) <= _SMALL_BATCH:
                    raise
            vectors = await self._in_batches(texts, _SMALL_BATCH)
        except (openai.APIError, AttributeError, TypeError, ValueError) as error:
            raise EncoderError(f"{self.name} failed ({getattr(error, 'status_code', type(error).__name__)})") from None
        self._batch = _SMALL_BATCH  # only now is it known that the size was the cause
        return vectors

    async def _in_batches(self, texts: Sequence[str], size: int) -> NDArray[np.float32]:
        return np.concatenate([await self._request(texts[n : n + size]) for n in range(0, len(texts), size)])

    async def _request(self, texts: Sequence[str]) -> NDArray[np.float32]:
        reply = await self._client.embeddings.create(model=self.name, input=list(texts), encoding_format="float")
        vectors = np.array([item.embedding for item in sorted(reply.data, key=lambda i: i.index or 0)], np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise EncoderError(f"{self.name} did not give one vector for each text")
        return vectors
