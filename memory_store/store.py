"""The store: one repository of queries for each kind of record."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from memory_store.admission import Admission
from memory_store.attachments import Attachments
from memory_store.channels import Channels
from memory_store.connections import Connections
from memory_store.conversations import Conversations
from memory_store.counters import Counters
from memory_store.dialogues import Dialogues
from memory_store.erasure import Erasure
from memory_store.facts import Facts
from memory_store.feedback import Feedback
from memory_store.files import Files
from memory_store.gists import Gists
from memory_store.graph import Graph
from memory_store.jobs import Queue
from memory_store.library import Library
from memory_store.messages import Messages
from memory_store.notices import Notices
from memory_store.passages import Passages
from memory_store.people import People
from memory_store.periods import Periods
from memory_store.questions import Questions
from memory_store.reactions import Reactions
from memory_store.records import Clock
from memory_store.schedules import Schedules
from memory_store.search import Search
from memory_store.stored_ids import StoredIds
from memory_store.summaries import Summaries
from memory_store.tracking import Tracking
from memory_store.turn_summaries import TurnSummaries
from memory_store.unasked import Unasked
from memory_store.usage import Usage
from memory_store.vectors import Vectors


class Scrubber(Protocol):
    async def run(self) -> bool:
        """Clean up after all erasures so far, and return whether there were any."""


class Store:
    """All the repositories. A bot holds `serving_lock`, which fails at once if the database allows no second bot."""

    def __init__(
        self,
        connections: Connections,
        clock: Clock,
        files: Files,
        scrubber: Scrubber,
        serving_lock: Callable[[], AbstractAsyncContextManager[None]],
        queue: Queue | None = None,
    ) -> None:
        self.files, self.scrubber, self.serving_lock, self.queue = files, scrubber, serving_lock, queue
        self.admission = Admission(connections, clock)
        self.attachments = Attachments(connections, clock)
        self.channels = Channels(connections, clock)
        self.conversations = Conversations(connections, clock)
        self.dialogues = Dialogues(connections, clock)
        self.erasure = Erasure(connections, clock)
        self.facts = Facts(connections, clock)
        self.feedback = Feedback(connections, clock)
        self.tracking = Tracking(connections, clock)
        self.gists = Gists(connections, clock)
        self.graph = Graph(connections, clock)
        self.library = Library(connections, clock)
        self.counters = Counters(connections, clock)
        self.messages = Messages(connections, clock)
        self.notices = Notices(connections, clock)
        self.passages = Passages(connections, clock)
        self.people = People(connections, clock)
        self.questions = Questions(connections, clock)
        self.reactions = Reactions(connections, clock)
        self.schedules = Schedules(connections, clock)
        self.search = Search(connections, clock)
        self.stored_ids = StoredIds(connections, clock)
        self.periods = Periods(connections, clock)
        self.summaries = Summaries(connections, clock)
        self.turn_summaries = TurnSummaries(connections, clock)
        self.unasked = Unasked(connections, clock)
        self.usage = Usage(connections, clock)
        self.vectors = Vectors(connections, clock)
