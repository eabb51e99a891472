"""The store: one repository of queries for each kind of record."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from memory_store.answers.feedback import Feedback
from memory_store.answers.notices import Notices
from memory_store.answers.offers import Offers
from memory_store.answers.questions import Questions
from memory_store.answers.schedules import Schedules
from memory_store.answers.unasked import Unasked
from memory_store.answers.usage import Usage
from memory_store.chat.admission import Admission
from memory_store.chat.attachments import Attachments
from memory_store.chat.channels import Channels
from memory_store.chat.conversations import Conversations
from memory_store.chat.dialogues import Dialogues
from memory_store.chat.meetings import Meetings
from memory_store.chat.messages import Messages
from memory_store.chat.moving import Moving
from memory_store.chat.people import People
from memory_store.chat.periods import Periods
from memory_store.chat.reactions import Reactions
from memory_store.chat.stored_ids import StoredIds
from memory_store.chat.sweeps import Sweeps
from memory_store.chat.tokens import Tokens
from memory_store.database.connections import Connections
from memory_store.database.counters import Counters
from memory_store.database.files import Files
from memory_store.database.jobs import Queue
from memory_store.derived.facts import Facts
from memory_store.derived.summaries import Summaries
from memory_store.derived.tracking import Tracking
from memory_store.derived.turn_summaries import TurnSummaries
from memory_store.documents.gists import Gists
from memory_store.documents.graph import Graph
from memory_store.documents.library import Library
from memory_store.documents.notes import Notes
from memory_store.documents.passages import Passages
from memory_store.erasure.holdings import Holdings
from memory_store.erasure.posts import Posts
from memory_store.erasure.requests import Erasure
from memory_store.reader import Reader
from memory_store.records import Clock, ReadAccess
from memory_store.search.message_search import Search
from memory_store.search.vectors import Vectors
from memory_store.secrets.stored import Secrets


class Scrubber(Protocol):
    async def run(self) -> bool:
        """Clean up after all erasures so far, and return whether there were any."""

    async def run_slow(self) -> bool:
        """Do the part of that which may take minutes, if it is due, and return whether it was."""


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
        self.sync = connections.sync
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
        self.holdings = Holdings(connections, clock)
        self.library = Library(connections, clock)
        self.counters = Counters(connections, clock)
        self.meetings = Meetings(connections, clock)
        self.messages = Messages(connections, clock)
        self.moving = Moving(connections, clock)
        self.notes = Notes(connections, clock)
        self.notices = Notices(connections, clock)
        self.offers = Offers(connections, clock)
        self.passages = Passages(connections, clock)
        self.people = People(connections, clock)
        self.posts = Posts(connections, clock)
        self.questions = Questions(connections, clock)
        self.reactions = Reactions(connections, clock)
        self.schedules = Schedules(connections, clock)
        self.search = Search(connections, clock)
        self.secrets = Secrets(connections, clock)
        self.stored_ids = StoredIds(connections, clock)
        self.sweeps = Sweeps(connections, clock)
        self.periods = Periods(connections, clock)
        self.summaries = Summaries(connections, clock)
        self.tokens = Tokens(connections, clock)
        self.turn_summaries = TurnSummaries(connections, clock)
        self.unasked = Unasked(connections, clock)
        self.usage = Usage(connections, clock)
        self.vectors = Vectors(connections, clock)

    def reader(self, access: ReadAccess) -> Reader:
        return Reader(self, access)
