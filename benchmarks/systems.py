"""lorebot and the two plain baselines. Each takes in one chat and gives a search of it."""

import re
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from pathlib import Path

import numpy as np
from locomo import Turn

from adapters.terminal.conversation import terminal_place
from bot.config.settings import Settings
from bot.embedding.encoder import Encoder, EncoderError
from lorebot.app import open_app
from lorebot.embedding import embed_all
from memory_store.records import NewMessage, Person, ReadAccess
from memory_store.search.analyser import STOP_WORDS

LIMIT = 10

Search = Callable[[str], Awaitable[list[str]]]  # the ids of turns, best first
System = Callable[[Sequence[Turn], Path], AbstractAsyncContextManager[Search]]  # the path is an empty folder


@asynccontextmanager
async def lorebot(model: str, turns: Sequence[Turn], folder: Path) -> AsyncIterator[Search]:
    # Built like this, the settings take nothing from the environment.
    settings = Settings.model_construct(database=folder / "lorebot.db", embedding_model=model)
    async with open_app(settings, with_model=False) as app:
        services, store = app.services, app.services.store
        channel = await store.channels.ensure(terminal_place("chat"))
        messages = [NewMessage(t.id, Person(t.author, t.author), t.text, t.time.timestamp()) for t in turns]
        await store.messages.add(channel, messages, "request")
        await embed_all(services)
        if services.embedder and await store.vectors.count_missing():
            raise EncoderError(f"{model} left messages without a vector")  # or keywords would be scored in its name

        async def search(question: str) -> list[str]:
            return [
                hit.message.external_id for hit in await services.recall.search(ReadAccess(channel), question, LIMIT)
            ]

        yield search


@asynccontextmanager
async def bm25(turns: Sequence[Turn], folder: Path) -> AsyncIterator[Search]:
    with closing(sqlite3.connect(folder / "bm25.db")) as db:
        with db:
            db.execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text, tokenize=porter)")
            db.executemany("INSERT INTO turns VALUES (?, ?)", [(turn.id, turn.signed) for turn in turns])

        async def search(question: str) -> list[str]:
            words = re.findall(r"\w+", re.sub(r"['’]s\b", "", question.lower()))
            match = " OR ".join(f'"{word}"' for word in words if word not in STOP_WORDS) or '""'
            rows = db.execute("SELECT id FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?", (match, LIMIT))
            return [id_ for (id_,) in rows]

        yield search


@asynccontextmanager
async def vectors(encoder: Encoder, turns: Sequence[Turn], _folder: Path) -> AsyncIterator[Search]:
    matrix = await encoder.encode([turn.signed for turn in turns])
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)

    async def search(question: str) -> list[str]:
        [vector] = await encoder.encode([question])
        return [turns[row].id for row in np.argsort(-(matrix @ vector))[:LIMIT]]

    yield search
