"""What the model was used for, and what is left of each day's budgets."""

from collections.abc import Mapping
from dataclasses import dataclass

from memory_store.database.connections import Database, Repository, reads, value, writes, writes_unsynced
from memory_store.records import Member, Question

DAY = 86_400

_ASKED_BEFORE = """SELECT count(*) FROM questions this JOIN members asker ON asker.id = this.asker_id
    JOIN channels here ON here.id = this.channel_id
    JOIN members same ON same.person_id = asker.person_id
    JOIN channels there ON there.id = same.channel_id AND there.platform = here.platform
    JOIN questions q ON q.channel_id = there.id AND q.time > this.time - ? AND q.time <= this.time
    WHERE this.id = ? AND q.id < this.id AND q.asker_id + 0 = same.id AND NOT q.unasked"""


@dataclass(frozen=True)
class Use:
    channel_id: int | None
    purpose: str
    model: str
    calls: int
    read: int  # tokens
    written: int
    cache_read: int = 0  # of those read, how many came from the provider's prompt cache
    cache_written: int = 0  # and how many were written to it


@dataclass(frozen=True)
class Shortfall:
    payer: str
    for_today: bool  # if not, calls under way hold the rest, and may give some back


def _spent(db: Database, day: int, payer: str) -> int:
    return value(db, "SELECT tokens FROM spending WHERE day = ? AND payer = ?", day, payer) or 0


class Usage(Repository):
    """Token spending by UTC day and payer. A payer has a budget, and is the installation, a channel or a person."""

    @property
    def _today(self) -> int:
        return int(self._clock() // DAY)

    @writes_unsynced
    def hold(
        self, db: Database, call: str, budgets: Mapping[str, float], least: int, most: int, seconds: float
    ) -> Shortfall | None:
        """If each payer has `least` tokens free, reserve `most` until the call is settled or its time is up."""
        db.execute("DELETE FROM holds WHERE until < ?", [self._clock()])
        left = {payer: budget - _spent(db, self._today, payer) - least for payer, budget in budgets.items()}
        for payer in left:
            if left[payer] < 0:
                return Shortfall(payer, for_today=True)
        for payer in left:
            if left[payer] < value(db, "SELECT coalesce(sum(tokens), 0) FROM holds WHERE payer = ?", payer):
                return Shortfall(payer, for_today=False)
        for payer in left:
            db.execute("INSERT INTO holds VALUES (?, ?, ?, ?)", [call, payer, most, self._clock() + seconds])
        return None

    @writes
    def renew(self, db: Database, call: str, seconds: float) -> None:
        db.execute("UPDATE holds SET until = ? WHERE call = ?", [self._clock() + seconds, call])

    @writes_unsynced
    def settle(self, db: Database, call: str, payers: list[str], use: Use | None) -> None:
        db.execute("DELETE FROM holds WHERE call = ?", [call])
        if use is None:
            return
        sql = """INSERT INTO spending VALUES (?, ?, ?)
                 ON CONFLICT (day, payer) DO UPDATE SET tokens = spending.tokens + excluded.tokens"""
        for payer in payers:
            db.execute(sql, [self._today, payer, use.read + use.written])
        sql = """INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
                 ON CONFLICT (day, channel_id, purpose, model) DO UPDATE
                 SET calls = usage.calls + excluded.calls, tokens_read = usage.tokens_read + excluded.tokens_read,
                     tokens_written = usage.tokens_written + excluded.tokens_written,
                     cache_read = usage.cache_read + excluded.cache_read,
                     cache_written = usage.cache_written + excluded.cache_written"""
        counts = use.calls, use.read, use.written, use.cache_read, use.cache_written
        db.execute(sql, [self._today, use.channel_id or 0, use.purpose, use.model, *counts])

    @reads
    def spent(self, db: Database, payer: str) -> int:
        """Return the tokens that a payer has spent today."""
        return _spent(db, self._today, payer)

    @reads
    def since(self, db: Database, days: int) -> list[Use]:
        """Return the usage of the last `days` days, today included, the largest first."""
        sql = """SELECT nullif(channel_id, 0), purpose, model, sum(calls), sum(tokens_read), sum(tokens_written),
                     sum(cache_read), sum(cache_written)
                 FROM usage WHERE day > ? GROUP BY channel_id, purpose, model
                 ORDER BY sum(tokens_read + tokens_written) DESC"""
        return [Use(*row) for row in db.execute(sql, [self._today - days])]

    @writes_unsynced
    def count_question(self, db: Database, question: Question, asker: Member, seconds: float) -> int:
        """Count a question for `seconds`, and return how many its asker put in the `seconds` before, on its platform.

        Each is a hold of no tokens, apart from the conversation, so erasing that does not lower the count.
        The stored questions also cover those that are waiting, or answered late.
        """
        call, until = f"{question.channel.id} {question.external_id}", question.time + seconds
        payer = f"questions of {question.channel.platform} {asker.person_id}"
        db.execute("DELETE FROM holds WHERE call = ?", [call])
        sql = "SELECT count(*) FROM holds WHERE payer = ? AND until > ? AND until <= ?"
        counted = value(db, sql, payer, question.time, until)
        db.execute("INSERT INTO holds VALUES (?, ?, 0, ?)", [call, payer, until])
        return int(max(counted, value(db, _ASKED_BEFORE, seconds, question.id)))

    @reads
    def has_expired(self, db: Database) -> bool:
        """Whether a hold or a notice has outlived its time."""
        sql = "SELECT 1 FROM holds WHERE until < ? UNION SELECT 1 FROM notices WHERE until <= ?"
        return bool(value(db, sql, self._clock(), self._clock()))

    @writes
    def tidy(self, db: Database) -> None:
        """Delete past days' spending, and expired holds and notices, since they may name people."""
        db.execute("DELETE FROM holds WHERE until < ?", [self._clock()])
        db.execute("DELETE FROM spending WHERE day < ?", [self._today])
        db.execute("DELETE FROM notices WHERE until <= ?", [self._clock()])
