"""Opening the store."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from memory_store.admission import Admission
from memory_store.attachments import Attachments
from memory_store.channels import Channels
from memory_store.connections import Connections
from memory_store.erasure import Erasure
from memory_store.facts import Facts
from memory_store.files import Files
from memory_store.gists import Gists
from memory_store.graph import Graph
from memory_store.library import Library
from memory_store.marks import Marks
from memory_store.messages import Messages
from memory_store.passages import Passages
from memory_store.questions import Questions
from memory_store.records import Clock, StoreError
from memory_store.schedules import Schedules
from memory_store.scrub import Scrubber
from memory_store.search import Search
from memory_store.sqlite_lock import ServingLock
from memory_store.sqlite_upgrade import upgrade
from memory_store.summaries import Summaries
from memory_store.usage import Usage
from memory_store.vectors import Vectors


class Store:
    def __init__(self, connections: Connections, clock: Clock) -> None:
        self.admission = Admission(connections, clock)
        self.attachments = Attachments(connections, clock)
        self.channels = Channels(connections, clock)
        self.erasure = Erasure(connections, clock)
        self.facts = Facts(connections, clock)
        self.files = Files(connections, clock)
        self.gists = Gists(connections, clock)
        self.graph = Graph(connections, clock)
        self.library = Library(connections, clock)
        self.marks = Marks(connections, clock)
        self.messages = Messages(connections, clock)
        self.passages = Passages(connections, clock)
        self.questions = Questions(connections, clock)
        self.schedules = Schedules(connections, clock)
        self.scrubber = Scrubber(connections, clock)
        self.search = Search(connections, clock)
        self.serving_lock = ServingLock(connections, clock)
        self.summaries = Summaries(connections, clock)
        self.usage = Usage(connections, clock)
        self.vectors = Vectors(connections, clock)


@asynccontextmanager
async def open_store(path: Path, clock: Clock = time.time) -> AsyncIterator[Store]:
    """Open the database, making or migrating it as needed. On leaving, erased text is cleaned out of its files."""
    _create(path)
    connections = Connections(path)
    try:
        await upgrade(connections, clock)
        store = Store(connections, clock)
        try:
            yield store
        finally:
            await store.scrubber.run()
    finally:
        connections.close()


def _create(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its other files the same mode
    except OSError as error:
        raise StoreError(
            f"Cannot create the database {path}: {error.strerror}. Set LOREBOT_DATABASE to a file that you may write."
        ) from error
