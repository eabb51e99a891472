"""mem0 with no language model, on lorebot's encoder. It reaches into mem0, so it is tied to the pinned version."""

import asyncio
import os
import warnings
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from locomo import Turn
from systems import LIMIT, Search

from bot.embedding.encoder import Encoder

# mem0's keywords only re-rank the 4 * top_k nearest vectors (60 at least), so asking for more improves its first ten.
TOP_KS = (LIMIT, 50, 200)

_SCOPE = {"user_id": "chat"}


def missing() -> list[str]:
    """Return the packages that are not installed. Without a helper, mem0 would run with part of its search off."""
    return [name for name in ("mem0", "fastembed", "spacy", "en_core_web_sm") if not find_spec(name)]


class _Embeddings:
    """What mem0 asks of an embedding model. It calls from a worker thread."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._loop = encoder, asyncio.get_running_loop()

    def embed(self, text: str, action: str) -> list[float]:
        return self.embed_batch([text], action)[0]

    def embed_batch(self, texts: Sequence[str], _action: str) -> list[list[float]]:
        rows = asyncio.run_coroutine_threadsafe(self._encoder.encode(texts), self._loop).result()
        return [row.tolist() for row in rows]


def _memory(folder: Path, embeddings: _Embeddings, width: int) -> Any:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))  # read on import
    warnings.filterwarnings("ignore", "Payload indexes have no effect")
    from fastembed import SparseTextEmbedding
    from mem0 import Memory
    from spacy.lang.en.stop_words import STOP_WORDS

    unused = {"provider": "openai", "config": {"api_key": "unused"}}  # mem0 builds both clients; neither is called
    qdrant = {"provider": "qdrant", "config": {"path": str(folder / "qdrant"), "embedding_model_dims": width}}
    memory = Memory.from_config(
        {"llm": unused, "embedder": unused, "vector_store": qdrant, "history_db_path": str(folder / "history.db")}
    )
    memory.embedding_model = embeddings
    # The encoder that mem0 would make, less its download, which is only lists of stop words.
    memory.vector_store._bm25_encoder = memory.entity_store._bm25_encoder = SparseTextEmbedding(
        "Qdrant/bm25", cache_dir=str(folder), specific_model_path=str(folder), stopwords=STOP_WORDS
    )
    return memory


def _add(memory: Any, turn: Turn) -> None:
    text = f"{turn.signed} ({turn.time.day} {turn.time:%B %Y})"
    memory.add(
        {"role": "user", "name": turn.author, "content": text}, metadata={"turn": turn.id}, infer=False, **_SCOPE
    )


@asynccontextmanager
async def mem0(encoder: Encoder, top_k: int, turns: Sequence[Turn], folder: Path) -> AsyncIterator[Search]:
    [probe] = await encoder.encode(["width"])
    with _memory(folder, _Embeddings(encoder), len(probe)) as memory, closing(memory.vector_store.client):
        for turn in turns:
            await asyncio.to_thread(_add, memory, turn)
        if not memory.vector_store.keyword_search(" ".join(turn.text for turn in turns[:LIMIT]), filters=_SCOPE):
            raise RuntimeError("mem0's keyword search finds nothing")  # it would go on by vectors alone, silently

        async def search(question: str) -> list[str]:
            found = await asyncio.to_thread(memory.search, question, top_k=top_k, filters=_SCOPE)
            return [result["metadata"]["turn"] for result in found["results"][:LIMIT]]

        yield search
