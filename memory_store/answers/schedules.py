"""Reminders and scheduled questions. Each run is a row in `questions`, and is recovered as any answer is."""

import re
from dataclasses import dataclass
from typing import Literal

from memory_store.chat.channels import enrol, select_channels, select_members
from memory_store.chat.rows import storable
from memory_store.database import counters
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value, writes
from memory_store.records import Channel, Message, Person, Question, Run
from memory_store.search import analyser

Kind = Literal["reminder", "question"]
Pause = Literal["left", "unreachable", "offered"]  # its creator has left; its channel is closed; it is not accepted

# A schedule waits for the answer that announces it, and then for each of its own runs.
_SETTLED = "(SELECT done FROM questions WHERE id = question_id)"
# An offer is a row that waits for its asker's button until `held_until`. Until then it is neither listed nor run.
_OFFERED = "coalesce(paused, '') = 'offered'"
_OFFER_SECONDS = 86_400


@dataclass(frozen=True)
class Rule:
    """When a schedule repeats, by the wall clock of a zone. With no days it runs once."""

    zone: str
    days: tuple[str, ...] = ()  # such as "fri", "15", "last" or "1st mon"
    times: tuple[str, ...] = ()  # HH:MM


@dataclass(frozen=True)
class NewSchedule:
    kind: Kind
    text: str
    rule: Rule
    due: float


@dataclass(frozen=True)
class Schedule:
    id: int
    channel: Channel
    message_id: str  # the platform's id of the message that made it
    thread: str | None
    creator: Person
    kind: Kind
    text: str
    rule: Rule
    due: float | None  # None once its last run has begun
    paused: Pause | None
    addressee_id: str | None = None  # the person whom its message mentions

    @property
    def notified_id(self) -> str | None:
        """The person whom its runs notify, if any."""
        return (self.addressee_id or self.creator.id) if self.kind == "reminder" else None


def run_id(run: Run) -> str:
    """Return the id under which a run is stored in `questions`, in place of a message's id."""
    return f"run:{run.schedule_id}:{run.due}:{run.message_id}"


def run_of(external_id: str) -> Run | None:
    found = re.fullmatch(r"run:(\d+):(\d+):(.+)", external_id)
    return Run(int(found[1]), int(found[2]), found[3]) if found else None


def _select(db: Database, where: str, *parameters: object) -> list[Schedule]:
    found = []
    for row in list(db.query(f"SELECT * FROM schedules WHERE {where} ORDER BY due, id", parameters)):
        channel = select_channels(db, "id = ?", row["channel_id"])[0]
        members = select_members(db, "channel_id = ? AND person_id = ?", channel.id, row["person_id"])
        name, zone = (members[0].label, members[0].timezone) if members else (row["person_name"], row["person_zone"])
        days, times = (tuple(filter(None, row[field].split(","))) for field in ("days", "times"))
        creator, rule = Person(row["person_id"], name, timezone=zone), Rule(row["zone"], days, times)
        plain = {field: row[field] for field in ("id", "message_id", "thread", "kind", "text", "due", "paused")}
        found.append(Schedule(channel=channel, creator=creator, rule=rule, addressee_id=row["addressee_id"], **plain))
    return found


def _count(db: Database, channel_id: int) -> int:
    return int(value(db, f"SELECT count(due) FROM schedules WHERE channel_id = ? AND NOT {_OFFERED}", channel_id))


def erase(db: Database, where: str, *parameters: object) -> None:
    """Erase schedules. A run that is under way loses its text, and so deletes what it has posted."""
    if runs := column(db, f"DELETE FROM schedules WHERE {where} RETURNING question_id", *parameters):
        db.execute(f"UPDATE questions SET unkept_text = NULL WHERE id IN {LIST}", [listed(runs)])
        counters.count_erasure(db)


def erase_repeating(db: Database, message: Message, taken_out: str) -> None:
    """Erase the schedules that a message made, if they hold words that an edit has taken out of it."""
    terms = set(analyser.terms(taken_out))
    made = _select(db, "channel_id = ? AND message_id = ?", message.channel_id, message.external_id)
    erase(db, f"id IN {LIST}", listed(each.id for each in made if terms.intersection(analyser.terms(each.text))))


class Schedules(Repository):
    @writes
    def add(
        self, db: Database, question: Question, new: NewSchedule, most: int, *, offered: bool = False
    ) -> Schedule | None:
        """Add a schedule or an offer if it is new. None if the channel has `most`, or the question was erased."""
        if question.asker is None or not value(db, "SELECT 1 FROM messages WHERE id = ?", question.message_id):
            return None
        channel_id, asker, rule = question.channel.id, question.asker, new.rule
        row = {"channel_id": channel_id, "message_id": question.external_id, "kind": new.kind, "due": new.due}
        row |= {"text": storable(new.text), "zone": rule.zone}
        row |= {"days": ",".join(rule.days), "times": ",".join(rule.times)}
        if same := _select(db, " AND ".join(f"{field} = ?" for field in row), *row.values()):
            return same[0]
        if _count(db, channel_id) >= most:
            return None
        if offered:
            row |= {"paused": "offered", "held_until": self._clock() + _OFFER_SECONDS}
        row |= {"person_id": asker.person_id, "person_name": asker.name, "person_zone": asker.timezone}
        row |= {"thread": question.thread, "question_id": question.id}
        row |= {"addressee_id": value(db, "SELECT addressee_id FROM questions WHERE id = ?", question.id)}
        sql = f"INSERT INTO schedules ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING id"
        return _select(db, "id = ?", value(db, sql, *row.values()))[0]

    @writes
    def accept(self, db: Database, offer: Schedule, due: float, most: int) -> Schedule | None:
        """Turn an offer into a schedule, and return it. None if the channel has `most`, or the offer is gone."""
        if _count(db, offer.channel.id) >= most:
            return None
        sql = f"UPDATE schedules SET paused = NULL, held_until = 0, due = ? WHERE id = ? AND {_OFFERED}"
        db.execute(sql, [due, offer.id])
        return next(iter(_select(db, "id = ?", offer.id)), None)

    @reads
    def get(self, db: Database, schedule_id: int) -> Schedule | None:
        return next(iter(_select(db, "id = ?", schedule_id)), None)

    @reads
    def of(self, db: Database, channel_id: int) -> list[Schedule]:
        """Return a channel's schedules that have a run to come, the soonest first."""
        return _select(db, f"channel_id = ? AND due IS NOT NULL AND NOT {_OFFERED}", channel_id)

    @reads
    def due(self, db: Database, platform: str) -> list[Schedule]:
        there, now = "(SELECT platform FROM channels WHERE id = channel_id) = ?", self._clock()
        where = f"due <= ? AND held_until <= ? AND {there} AND {_SETTLED} AND NOT {_OFFERED}"
        return _select(db, where, now, now, platform)

    @writes
    def begin_run(self, db: Database, schedule: Schedule, then: float | None) -> bool:
        """Store a run as an unanswered question, and advance the schedule. False if that was done, or it is gone."""
        current = _select(db, "id = ? AND due = ?", schedule.id, schedule.due)
        if not current or schedule.due is None:
            return False
        run, channel = Run(schedule.id, int(schedule.due), schedule.message_id), schedule.channel
        asker_id = enrol(db, channel.id, current[0].creator, rename=False)  # a reset erases memberships
        text = schedule.text if schedule.kind == "question" else None
        sql = """INSERT INTO questions (channel_id, external_id, venue, asker_id, time, thread, unkept_text)
                 VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        asked = (asker_id, self._clock(), schedule.thread, text)
        question_id = value(db, sql, channel.id, run_id(run), channel.platform, *asked)
        sql = "UPDATE schedules SET due = ?, question_id = ?, paused = NULL, held_until = 0 WHERE id = ?"
        db.execute(sql, [then, question_id, schedule.id])
        return True

    @writes
    def skip_run(self, db: Database, schedule: Schedule, then: float) -> None:
        db.execute("UPDATE schedules SET due = ? WHERE id = ? AND due = ?", [then, schedule.id, schedule.due])

    @writes
    def hold(self, db: Database, schedule_id: int, seconds: float) -> None:
        """Postpone a run that is due."""
        db.execute("UPDATE schedules SET held_until = ? WHERE id = ?", [self._clock() + seconds, schedule_id])

    @writes
    def set_paused(self, db: Database, schedule_id: int, paused: Pause | None) -> None:
        db.execute("UPDATE schedules SET paused = ?, held_until = 0 WHERE id = ?", [paused, schedule_id])

    @reads
    def spent(self, db: Database) -> list[Schedule]:
        """Return the schedules whose last run is over, and the offers that have lapsed."""
        return _select(db, f"(due IS NULL AND {_SETTLED}) OR ({_OFFERED} AND held_until <= ?)", self._clock())

    @writes
    def remove(self, db: Database, schedule_id: int) -> None:
        erase(db, "id = ?", schedule_id)
