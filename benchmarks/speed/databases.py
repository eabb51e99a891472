"""The databases that the rows start from. Each is built once, and kept."""

import asyncio
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.talk import Talk, longest_word
from bot.config.settings import Settings
from bot.embedding.embedder import Embedder
from bot.embedding.local import LocalEncoder
from bot.memory.entities import key_of
from bot.memory.summariser import BUSY_MESSAGES
from memory_store.derived.summaries import FAN_OUT
from memory_store.evidence import Evidence
from memory_store.opening import open_store
from memory_store.records import Channel, Entity, Message, NewFact, NewMessage, Person, Place
from memory_store.store import Store
from tests.doubles.slack import TEAM

EMBEDDING_MODEL = Settings.model_fields["embedding_model"].default
LARGE, SMALL = "general", "random"  # channels
ROOMS = [f"room{n}" for n in range(50)]
ASKER = "U0ANA"  # who is in all the rooms, and lets the bot read them in private
SMALL_MESSAGES = 1000
STORED = 100_000  # the most that goes through the store; a larger database repeats these in SQL
MILLION = 1_000_000

_PORTION = 10_000
_SECONDS_APART = 30
_SPAN = STORED * _SECONDS_APART
_END = datetime(2026, 1, 1, tzinfo=UTC).timestamp()


class _RememberingEncoder(LocalEncoder):
    """The default model, run once for each distinct text."""

    def __init__(self) -> None:
        super().__init__(EMBEDDING_MODEL)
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
        """Return a database with this many messages in the large channel."""
        if messages > STORED:
            source = self.path(STORED)
            return self._kept(str(messages), lambda path: _repeat(shutil.copy(source, path), messages // STORED))
        sizes = {LARGE: range(messages), SMALL: range(SMALL_MESSAGES)}
        return self._kept(str(messages), lambda path: asyncio.run(self._build(path, sizes)))

    def in_rooms(self) -> Path:
        """Return a database in which each room holds a stretch of the large channel's messages."""
        each = STORED // len(ROOMS)
        sizes = {name: range(n * each, (n + 1) * each) for n, name in enumerate(ROOMS)}
        return self._kept("rooms", lambda path: asyncio.run(self._build(path, sizes)))

    def _kept(self, name: str, build: Callable[[Path], None]) -> Path:
        path = self.folder / f"{self.talk.fingerprint}-{name}.db"
        if not path.exists():
            print(f"Building {path}", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self.folder) as folder:
                build(unfinished := Path(folder) / path.name)
                unfinished.rename(path)
        return path

    async def _build(self, path: Path, lines: Mapping[str, range]) -> None:
        async with open_store(path) as store:
            channels = {name: await _channel(store, name) for name in lines}
            # In turns, as in life, so that each channel's rows are scattered among the others.
            for part in range(100):
                for name, all_ in lines.items():
                    numbers = all_[len(all_) * part // 100 : len(all_) * (part + 1) // 100]
                    portion = [self._message(n, _END - (all_.stop - n) * _SECONDS_APART) for n in numbers]
                    await store.messages.add(channels[name], portion, "request")
            embedder = Embedder(store, self._encoder, time.time)
            if not await embedder.load():
                raise SystemExit(f"The benchmark needs the default embedding model, {embedder.model}.")
            while await embedder.work(_PORTION):
                pass
            for name in lines.keys() - {SMALL}:
                await _summarise(store, channels[name])
            await store.people.set_my_channels("slack", ASKER, True)

    def _message(self, number: int, at: float) -> NewMessage:
        line, ts = self.talk.line(number), f"{at:.6f}"
        link = f"https://acme.slack.example/archives/C0/p{ts.replace('.', '')}"
        return NewMessage(ts, Person(line.user_id, line.nick), line.text, at, link=link)


def _repeat(path: Path, times: int) -> None:
    """Copy the large channel's messages into its past, with all that a search reads of them."""
    originals = "channel_id = (SELECT id FROM channels WHERE name = :name) AND {} <= :last"
    copying = (
        f"""INSERT INTO messages (id, channel_id, external_id, author_id, text, time, link, waiting)
            SELECT id + :ids, channel_id, printf('%.6f', time - :seconds), author_id, text, time - :seconds, link,
                'request' FROM messages WHERE {originals.format("id")}""",
        f"""INSERT INTO message_terms (rowid, terms) SELECT id + :ids, terms
            FROM messages CROSS JOIN message_terms ON message_terms.rowid = id WHERE {originals.format("id")}""",
        f"""INSERT INTO conversation_index (message_id, channel_id, conversation, fingerprint)
            SELECT message_id + :ids, channel_id, conversation + :ids, fingerprint
            FROM conversation_index WHERE {originals.format("message_id")}""",
        f"""INSERT INTO vectors (message_id, channel_id, model, vector)
            SELECT message_id + :ids, channel_id, model, vector FROM vectors WHERE {originals.format("message_id")}""",
    )
    with closing(sqlite3.connect(path)) as db:
        (last,) = db.execute("SELECT max(id) FROM messages").fetchone()
        for n in range(1, times):
            with db:
                for sql in copying:
                    db.execute(sql, {"name": LARGE, "last": last, "ids": n * last, "seconds": n * _SPAN})
                db.execute("DELETE FROM unembedded")


async def _channel(store: Store, name: str) -> Channel:
    channel = await store.channels.ensure(Place("slack", TEAM, f"C0{name.upper()}", name, "public", "Acme"))
    await store.channels.listen(channel.id, 0)
    await store.channels.set_announced(channel.id, True)
    return channel


async def _summarise(store: Store, channel: Channel) -> None:
    """Store the summary tree that a busy channel would have, with one fact for each leaf."""
    while batch := await store.summaries.waiting(channel.id, "request", BUSY_MESSAGES):
        text = " ".join(" ".join(message.text for message in batch).split()[:100])
        fact = _fact(max(batch, key=lambda message: len(message.text)))
        await store.summaries.add_leaf(channel, batch, text, [fact], Evidence())
        for level in range(10):
            peers = [root for root in await store.summaries.roots(channel.id) if root.level == level]
            if len(peers) < FAN_OUT:
                break
            await store.summaries.add_parent(channel.id, peers, peers[0].text)
    await store.facts.link([fact.id for fact in await store.facts.latest(channel.id, sys.maxsize)])


def _fact(message: Message) -> NewFact:
    author, topic = message.author, longest_word(message.text)
    sentence = f"{author.label} said: {' '.join(message.text.split()[:15])}"
    return NewFact(
        subject=Entity(author.key, author.label),
        relation="spoke of",
        object=Entity(key_of(topic), topic),
        sentence=sentence,
        quotations={message.id: topic},
    )
