"""The databases that the rows start from. Each is built once, through the store, and kept."""

import asyncio
import shutil
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.speed.talk import Talk, longest_word
from bot.embedding.embedder import Embedder
from bot.embedding.local import LocalEncoder
from bot.memory.entities import key_of
from bot.memory.summariser import BUSY_MESSAGES
from bot.settings import Settings
from memory_store.records import Channel, Entity, Evidence, Message, NewFact, NewMessage, Person, Place
from memory_store.store import Store, open_store
from memory_store.summaries import FAN_OUT
from tests.doubles.slack import TEAM

LARGE, SMALL = "general", "random"  # channels
SMALL_MESSAGES = 1000
SUMMARISED_UP_TO = 100_000  # a larger database serves only the recall rows, which read no summaries

_PORTION = 10_000
_SECONDS_APART = 30
_END = datetime(2026, 1, 1, tzinfo=UTC).timestamp()


class _RememberingEncoder(LocalEncoder):
    """The default model, run once for each distinct text."""

    def __init__(self) -> None:
        super().__init__(Settings.model_fields["embedding_model"].default)
        self._known: dict[str, np.ndarray] = {}

    async def encode(self, texts):
        if new := list(set(texts) - self._known.keys()):
            self._known.update(zip(new, await super().encode(new), strict=True))
        return np.stack([self._known[text] for text in texts])


@dataclass
class Databases:
    talk: Talk
    folder: Path

    def __post_init__(self) -> None:
        self._encoder = _RememberingEncoder()

    def path(self, messages: int) -> Path:
        """So many messages in the large channel, and always the same ones in the small channel."""
        path = self.folder / f"{self.talk.fingerprint}-{messages}.db"
        if not path.exists():
            print(f"Building {path}", file=sys.stderr)
            unfinished = path.with_suffix(".unfinished")  # a build that was interrupted goes on from there
            asyncio.run(self._build(unfinished / path.name, messages))
            (unfinished / path.name).rename(path)
            shutil.rmtree(unfinished)
        return path

    async def _build(self, path: Path, messages: int) -> None:
        async with open_store(path) as store:
            large, small = [await _channel(store, name) for name in (LARGE, SMALL)]
            # In turns, as in life, so that the small channel's rows are scattered among the others.
            for part in range(100):
                for channel, count in ((large, messages), (small, SMALL_MESSAGES)):
                    numbers = range(count * part // 100, count * (part + 1) // 100)
                    portion = [self._message(n, _END - (count - n) * _SECONDS_APART) for n in numbers]
                    if portion and not await store.messages.has(channel.id, portion[0].id):
                        await store.messages.add(channel, portion, "request")
            embedder = Embedder(store, self._encoder, time.time)
            if not await embedder.load():
                raise SystemExit(f"The benchmark needs the default embedding model, {embedder.model}.")
            while await embedder.work(_PORTION):
                pass
            if messages <= SUMMARISED_UP_TO:
                await _summarise(store, large)

    def _message(self, number: int, at: float) -> NewMessage:
        line, ts = self.talk.line(number), f"{at:.6f}"
        link = f"https://acme.slack.example/archives/C0/p{ts.replace('.', '')}"
        return NewMessage(ts, Person(line.user_id, line.nick), line.text, at, link=link)


async def _channel(store: Store, name: str) -> Channel:
    channel = await store.channels.ensure(Place("slack", TEAM, f"C0{name.upper()}", name, "public", "Acme"))
    await store.channels.listen(channel.id, 0)
    await store.channels.set_announced(channel.id, True)
    return channel


async def _summarise(store: Store, channel: Channel) -> None:
    """The tree that a busy channel grows, with one fact for each leaf."""
    while batch := await store.summaries.waiting(channel.id, "request", BUSY_MESSAGES):
        text = " ".join(" ".join(message.text for message in batch).split()[:100])
        fact = _fact(max(batch, key=lambda message: len(message.text)))
        await store.summaries.add_leaf(channel, batch, text, [fact], Evidence())
        for level in range(10):
            peers = [root for root in await store.summaries.roots(channel.id) if root.level == level]
            if len(peers) < FAN_OUT:
                break
            await store.summaries.add_parent(channel.id, peers, peers[0].text)


def _fact(message: Message) -> NewFact:
    author, topic = message.author, longest_word(message.text)
    sentence = f"{author.label} said: {' '.join(message.text.split()[:15])}"
    return NewFact(Entity(author.key, author.label), "spoke of", Entity(key_of(topic), topic), sentence, message)
