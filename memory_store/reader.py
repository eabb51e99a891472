"""The only way to stored content for answers, commands and tools. It returns nothing beyond one `ReadAccess`.

Whatever channel or id a caller names, the rows are checked here, so no caller can forget to. A method that takes a
row, and not its id, is given one that was read so.
"""

import functools
from collections.abc import Callable, Collection, Coroutine, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from memory_store.answers.feedback import Vote
from memory_store.answers.schedules import Schedule
from memory_store.chat.dialogues import Dialogue
from memory_store.chat.periods import Activity, Signs, Span, Tree
from memory_store.documents.gists import Kind
from memory_store.records import (
    Attachment,
    Channel,
    Fact,
    Item,
    ItemKind,
    Member,
    Message,
    Note,
    Passage,
    Question,
    ReadAccess,
    Relation,
    Report,
    Summary,
)
from memory_store.secrets.setting import unmasked_for
from memory_store.secrets.showing import shown

if TYPE_CHECKING:
    from memory_store.store import Store

Said = TypeVar("Said", Message, Summary, Attachment)
P = ParamSpec("P")
R = TypeVar("R")


def _masking(
    method: Callable[Concatenate["Reader", P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate["Reader", P], Coroutine[Any, Any, R]]:
    """Mask the secrets in what a method returns, before anything can shorten or escape them."""

    @functools.wraps(method)
    async def read(reader: "Reader", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return shown(await method(reader, *args, **kwargs), unmasked_for(reader.access))

    return read


class Reader:
    """One reader can serve a whole turn. A method that names no channel reads the asker's own, or all where it says."""

    def __init__(self, store: "Store", access: ReadAccess) -> None:
        self._store = store
        self.access = access

    # Messages

    async def messages(self, ids: Collection[int]) -> list[Message]:
        """Return those of some messages that exist and may be read, in the order given."""
        return await self._store.messages.get(self.access, ids)

    @_masking
    async def at_link(self, link: str) -> Message | None:
        return await self._store.conversations.at_link(self.access, link)

    @_masking
    async def latest(self, until: float, limit: int) -> list[Message]:
        return self._open(await self._store.messages.latest(self._home, until, limit))

    @_masking
    async def thread(self, thread: str | None, reply_to: str | None, limit: int) -> list[Message]:
        return self._open(await self._store.messages.thread(self._home, thread, reply_to, limit))

    @_masking
    async def page(self, after: Message | None, limit: int) -> list[Message]:
        return await self._store.messages.page(self._home, after, limit)

    @_masking
    async def talk_since(self, since: float, limit: int) -> list[Message]:
        """Return the latest messages since a time. The bot's replies are among them only to be judged, not shown."""
        return await self._store.feedback.since(self._home, since, limit)

    @_masking
    async def after(self, message: Message) -> list[Message]:
        return self._open(await self._store.unasked.after(message))

    @_masking
    async def dialogue(self, question: Question, most: int) -> Dialogue:
        """Return a question's conversation. Its links may open more channels, so its replies are yet to be checked."""
        return await self._store.dialogues.before(question, most) if question.channel.id == self._home else Dialogue()

    @_masking
    async def holding_all(
        self, channel_id: int, terms: Sequence[str], author_id: int | None, limit: int
    ) -> list[Message]:
        return self._open(await self._store.search.holding_all(channel_id, terms, author_id, limit))

    async def addressed(self, ids: Collection[int]) -> set[int]:
        return await self._store.messages.addressed(ids)

    async def votes(self) -> list[Vote]:
        return await self._store.feedback.votes(self._home)

    async def schedules(self) -> list[Schedule]:
        return await self._store.schedules.readable(self.access)

    # People

    async def members_named(
        self, text: str, channels: Sequence[Channel] | None = None, among: Collection[int] | None = None
    ) -> list[Member]:
        """Return the members that a text names, of all searched channels unless some are given."""
        open_ = [each for each in channels or self.access.channels if each.id in self.access.by_id]
        return await self._store.channels.members_named(open_, text, among)

    async def members_called(self, name: str) -> list[Member]:
        return await self._store.channels.members_called(self.access.channels, name)

    async def names_of(self, channel_ids: Collection[int], person_id: str) -> list[str]:
        return await self._store.channels.names_of(self._among(channel_ids), person_id)

    # Periods

    async def activity(self, channel_ids: Collection[int], period: Span) -> dict[int, Activity]:
        return await self._store.periods.activity(self._among(channel_ids), period)

    @_masking
    async def candidates(self, channel_ids: Collection[int], period: Span, limit: int) -> list[Message]:
        return await self._store.periods.candidates(self._among(channel_ids), period, limit)

    async def signs(self, messages: Iterable[Message], model: str) -> dict[int, Signs]:
        return await self._store.periods.signs([message.id for message in self._open(messages)], model)

    @_masking
    async def facts_in(self, channel_ids: Collection[int], period: Span, limit: int) -> list[Fact]:
        return await self._store.periods.facts(self._among(channel_ids), self.access.channel_ids, period, limit)

    @_masking
    async def naming(
        self, channel_ids: Collection[int], period: Span, person_id: str, name: str, limit: int
    ) -> list[Message]:
        return await self._store.periods.naming(self._among(channel_ids), period, person_id, name, limit)

    @_masking
    async def trees(self, channel_ids: Collection[int], period: Span) -> dict[int, Tree]:
        return await self._store.periods.trees(self._among(channel_ids), period)

    async def gaps(self, channels: Sequence[Channel], period: Span) -> dict[int, list[Span]]:
        return await self._store.periods.gaps([each for each in channels if each.id in self.access.by_id], period)

    # Summaries and facts. Facts are of all searched channels.

    @_masking
    async def summaries(self, channel_id: int) -> list[Summary]:
        return self._open(await self._store.summaries.roots(channel_id))

    @_masking
    async def representative(self, channel_id: int, start: float, end: float) -> list[Message]:
        return self._open(await self._store.summaries.representative(channel_id, start, end))

    @_masking
    async def facts_about(self, keys: Collection[str], limit: int, relation: str | None = None) -> list[Fact]:
        return await self._store.facts.about(self.access, keys, limit, relation)

    @_masking
    async def facts_matching(self, text: str, limit: int) -> list[Fact]:
        return await self._store.facts.matching(self.access, text, limit)

    @_masking
    async def best_facts(self, postings: Iterable[Sequence[int]], limit: int) -> list[Fact]:
        return await self._store.facts.best(self.access, postings, limit)

    @_masking
    async def facts_resting_on(
        self, messages: Sequence[Message], postings: Iterable[Sequence[int]], limit: int
    ) -> list[Fact]:
        return await self._store.facts.resting_on(self.access, [message.id for message in messages], postings, limit)

    @_masking
    async def latest_facts(self, channel_id: int, limit: int) -> list[Fact]:
        is_open = channel_id in self.access.by_id
        return await self._store.facts.latest(channel_id, limit, self.access.channel_ids) if is_open else []

    @_masking
    async def history(self, facts: Sequence[Fact], depth: int) -> dict[int, list[Fact]]:
        return await self._store.facts.history(self.access, facts, depth)

    @_masking
    async def decisions(self, terms: Sequence[Collection[str]], limit: int) -> list[Fact]:
        return await self._store.tracking.decisions(self.access, terms, limit)

    @_masking
    async def open_tasks(self, person_ids: Collection[str] | None) -> list[Fact]:
        return await self._store.tracking.open_tasks(self.access, person_ids)

    @_masking
    async def task(self, fact_id: int) -> Fact | None:
        return await self._store.tracking.task(self.access, fact_id)

    # Files, documents and their graph, of all scopes

    async def attachments(self, channel_id: int, message_ids: Collection[str]) -> list[Attachment]:
        return self._open(await self._store.attachments.of(channel_id, message_ids))

    async def names_of_files_read(self) -> set[str]:
        return await self._store.attachments.names_read(self._home)

    async def transcripts(self) -> list[Attachment]:
        return self._open(await self._store.attachments.transcripts(self._home))

    async def items(self, kind: ItemKind, name: str | None = None) -> list[Item]:
        return await self._store.library.items(
            kind, self.access.data_scopes if kind == "data" else self.access.scopes, name
        )

    async def notes(self) -> list[Note]:
        """Return what has been taught about the data sources, oldest first."""
        return await self._store.notes.on([scope.id for scope in self.access.data_scopes])

    async def notes_taught_here(self) -> list[Note]:
        return await self._store.notes.taught_in(self._home)

    async def count(self, kind: ItemKind) -> int:
        return await self._store.library.count(kind, self.access.scopes) if self.access.scopes else 0

    async def brought_by(self, attachment_ids: Collection[int]) -> list[Item]:
        return [
            item for item in await self._store.library.brought_by(attachment_ids) if item.scope in self.access.scopes
        ]

    async def fetch(self, item: Item) -> None:
        """Make sure that an item's files can be opened."""
        await self._store.files.fetch(item)

    async def passages(self, ids: Sequence[int]) -> list[Passage]:
        return await self._store.passages.get(self.access.scopes, ids, unmasked_for(self.access))

    async def passages_of(self, item_id: int, limit: int, start: int = 0) -> list[Passage]:
        """Return a document's passages in order, from a position."""
        return await self._store.passages.of(self.access.scopes, item_id, limit, start, unmasked_for(self.access))

    async def gists(self, kind: Kind, pieces: Sequence[Message | Passage]) -> dict[int, tuple[int, str]]:
        """Return the gists of messages or passages that the caller has read."""
        found = await self._store.gists.of(kind, [piece.id for piece in pieces])
        is_home = unmasked_for(self.access) and all(piece.channel_id == unmasked_for(self.access) for piece in pieces)
        return found if is_home else shown(found, None)

    async def without_relations(self, passages: Sequence[Passage]) -> list[Passage]:
        return await self._store.graph.unread([passage.id for passage in passages])

    @_masking
    async def relations(self) -> list[Relation]:
        return await self._store.graph.relations(self.access.scopes)

    @_masking
    async def reports(self, ids: Sequence[int], relations: Sequence[Relation]) -> list[Report]:
        """Return those of some reports that are on relations which the caller has read."""
        known = {relation.report_id for relation in relations}
        return await self._store.graph.reports([id_ for id_ in ids if id_ in known])

    async def has_whole_graph(self) -> bool:
        return not any([await self._store.graph.backlog(scope) for scope in self.access.scopes])

    @property
    def _home(self) -> int:
        return self.access.home.id

    def _among(self, channel_ids: Iterable[int]) -> list[int]:
        return [id_ for id_ in channel_ids if id_ in self.access.by_id]

    def _open(self, rows: Iterable[Said]) -> list[Said]:
        here = (row for row in rows if row.channel_id in self.access.by_id)
        return [row for row in here if isinstance(row, Attachment) or self.access.may_show(row)]
