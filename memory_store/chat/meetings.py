"""Storing a meeting as one conversation, with each turn as its speaker's message."""

from collections.abc import Collection, Sequence
from functools import partial

from memory_store.chat import matching, speakers, turn_ids
from memory_store.chat.messages import AddResult, admit
from memory_store.chat.rows import select_messages
from memory_store.chat.turn_ids import Turn, TurnId, turn_id
from memory_store.database.connections import Database, Repository, reads, value, writes
from memory_store.erasure import log
from memory_store.erasure.expiring import WEEK
from memory_store.records import Attachment, Channel, NewMessage, Person, Waiting

_PORTION = 500  # turns in one transaction, so that other writes get their turn
_STEP = 1e-4  # seconds between the turns of a posted transcript


def _transcript(turns: Sequence[Turn]) -> str:
    return log.digest(repr([tuple(turn) for turn in turns]))


class Meetings(Repository):
    async def add_imported(
        self, channel: Channel, turns: Sequence[Turn], start: float, *, is_stated: bool
    ) -> list[AddResult]:
        """Store a meeting that began at `start`. One that is stored already keeps its time.

        Unless that time `is_stated` it is the file's, and the meeting may have been days earlier.
        """
        meeting = turn_ids.PREFIX + _transcript(turns)
        if (known := await self._start_of(channel, meeting, turns)) is not None:
            start = known
        times = [start + turn.start for turn in turns]
        return await self._add(channel, meeting, turns, times, start if is_stated else start - WEEK, "request")

    async def add_posted(
        self, channel: Channel, attachment: Attachment, turns: Sequence[Turn], waiting: Waiting
    ) -> list[AddResult]:
        """Store a posted transcript. Its turns take the time and link of its message, and are erased with that."""
        posted, link = await self._posting(attachment)
        times = [posted - (len(turns) - n) * _STEP for n in range(len(turns))]
        meeting = turn_ids.posted_as(attachment.message_id, attachment.file.id)
        return await self._add(channel, meeting, turns, times, posted - WEEK, waiting, attachment, link)

    async def _add(
        self,
        channel: Channel,
        meeting: str,
        turns: Sequence[Turn],
        times: Sequence[float],
        since: float,
        waiting: Waiting,
        attachment: Attachment | None = None,
        link: str | None = None,
    ) -> list[AddResult]:
        transcript, names = _transcript(turns), {turn.speaker for turn in turns if turn.speaker}

        def store(db: Database, numbers: range) -> list[AddResult]:
            if attachment and not value(db, "SELECT 1 FROM attachments WHERE id = ?", attachment.id):
                return ["erased"] * len(numbers)
            identified, results = matching.identify(db, channel, names, since), list[AddResult]()
            for n in numbers:
                id_ = TurnId(meeting, transcript, n, int(turns[n].start))
                who = identified.get(turns[n].speaker or "", matching.Match(speakers.UNKNOWN))
                message = NewMessage(str(id_), who.author, turns[n].text, times[n], thread=meeting, link=link)
                sql = "SELECT 1 FROM tombstones WHERE channel_id IN (SELECT id FROM channels) AND external_id = ?"
                is_barred = who.is_barred or value(db, sql, id_.in_any_copy)
                results.append("withheld" if is_barred else admit(db, channel, message, waiting, self._clock()))
            return results

        results = []
        for first in range(0, len(turns), _PORTION):
            results += await self._connections.write(
                partial(store, numbers=range(len(turns))[first : first + _PORTION])
            )
        return results

    @reads
    def _start_of(self, db: Database, channel: Channel, meeting: str, turns: Sequence[Turn]) -> float | None:
        for message in select_messages(db, "m.channel_id = ? AND m.thread = ? LIMIT 1", channel.id, meeting):
            if id_ := turn_id(message.external_id):
                return message.time - turns[id_.number].start
        return None

    @reads
    def _posting(self, db: Database, attachment: Attachment) -> tuple[float, str | None]:
        sql = """SELECT a.time, m.link FROM attachments a
                 LEFT JOIN messages m ON m.channel_id = a.channel_id AND m.external_id = a.message_id WHERE a.id = ?"""
        return next(((time, link) for time, link in db.execute(sql, [attachment.id]).fetchall()), (0, None))

    @reads
    def first_turn(self, db: Database, attachment: Attachment) -> int | None:
        """Return the id of the first message that a posted transcript became."""
        sql = "SELECT id FROM messages WHERE channel_id = ? AND thread = ? ORDER BY time LIMIT 1"
        found: int | None = value(
            db, sql, attachment.channel_id, turn_ids.posted_as(attachment.message_id, attachment.file.id)
        )
        return found

    @reads
    def aliases(self, db: Database, channels: Sequence[Channel], person_ids: Collection[str]) -> set[tuple[str, str]]:
        """Return the id and platform of each speaker who is erased with one of some people."""
        found = (each for id_ in person_ids for each in matching.speakers_who_are(db, channels, id_))
        return {(speaker.person_id, channel.platform) for channel, speaker in found}

    @writes
    def note_name(self, db: Database, platform: str, person: Person) -> None:
        """Let a person's opt-out or erasure reach a speaker of their name, though they may never have written."""
        if person.name:
            speakers.note_name(db, platform, person.id, person.name)
