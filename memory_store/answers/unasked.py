"""Questions that nobody put to the bot: the hourly limit on answering them, and what followed each."""

from dataclasses import dataclass

from memory_store.chat.rows import select_messages
from memory_store.database.connections import Database, Repository, reads, value, writes
from memory_store.records import Message, Question

_HOUR = 3600
_LATER = 200  # messages


@dataclass(frozen=True)
class Answered:
    """A stored question under which the bot has posted."""

    question_id: int
    message: Message


class Unasked(Repository):
    @writes
    def take_up(self, db: Database, question: Question, per_hour: int) -> bool:
        """Count a question towards its channel's hourly limit, once. Return False if the limit is reached."""
        now = self._clock()
        if value(db, "SELECT taken_up FROM questions WHERE id = ?", question.id) is not None:
            return True
        sql = "SELECT count(*) FROM questions WHERE channel_id = ? AND taken_up > ?"
        if value(db, sql, question.channel.id, now - _HOUR) >= per_hour:
            return False
        db.execute("UPDATE questions SET taken_up = ? WHERE id = ?", [now, question.id])
        return True

    @reads
    def after(self, db: Database, message: Message) -> list[Message]:
        """Return the first messages that follow one in its channel, oldest first."""
        where = "m.channel_id = ? AND (m.time, m.id) > (?, ?) ORDER BY m.time, m.id LIMIT ?"
        return select_messages(db, where, message.channel_id, message.time, message.id, _LATER)

    @reads
    def answered(self, db: Database, channel_id: int, question_id: int) -> Answered | None:
        """Return a channel's question, if the bot has posted an answer to it and it has not been erased."""
        where = """m.channel_id = ? AND m.external_id =
                   (SELECT external_id FROM questions WHERE id = ? AND channel_id = ? AND posts != '[]')"""
        found = select_messages(db, where, channel_id, question_id, channel_id)
        return Answered(question_id, found[0]) if found else None

    @writes
    def set_escalated(self, db: Database, question_id: int, escalated: bool) -> bool:
        """Record whether a person has been called to a question. Return False if that was so already."""
        sql = "UPDATE questions SET escalated = ? WHERE id = ? AND escalated != ?"
        return bool(db.execute(sql, [escalated, question_id, escalated]).rowcount)
