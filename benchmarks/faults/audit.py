"""Comparing what people said with what is stored, and with what they were shown."""

import re
import shutil
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults.load import answer_to
from benchmarks.faults.teams import Said, Team
from bot.answer.attempt import GAVE_UP

_NOTICE = "From now on I remember"
_MODEL_FAILED = re.compile(r"[^\n]*\bmodel\b[^\n]*\. ([^\n]*I am quoting[^\n]*:\n\n>|I found nothing about that)")
_DELAYED = "I will take this up once that is mended."  # which is no answer


class SqliteFile:
    """The audit's queries, on SQLite."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def env(self) -> dict[str, str]:
        return {"LOREBOT_DATABASE": str(self.path)}

    def messages(self) -> dict[tuple[str, str], str]:
        """Return people's stored texts, by platform and id."""
        sql = """SELECT platform, m.external_id, text FROM messages m JOIN channels c ON c.id = channel_id
                 WHERE author_id IS NOT NULL"""
        with self._open("ro") as db:
            return {(platform, id_): text for platform, id_, text in db.execute(sql)}

    def open_questions(self) -> int:
        with self._open("ro") as db:
            return db.execute("SELECT count(*) FROM questions WHERE NOT done").fetchone()[0]

    def damage(self) -> list[str]:
        """Return the errors from SQLite's checks of the file, its foreign keys and each keyword index."""
        with self._open("rw") as db:
            found = [line for (line,) in db.execute("PRAGMA integrity_check") if line != "ok"]
            found += [f"a dangling row in {row[0]}" for row in db.execute("PRAGMA foreign_key_check")]
            for (index,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5(%'").fetchall():
                try:
                    db.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")
                except sqlite3.DatabaseError as error:
                    found.append(f"{index}: {error}")
        return found

    @contextmanager
    def as_left(self) -> Iterator["SqliteFile"]:
        """Yield a copy to audit after a kill, so that recovering the original is left to the bot."""
        with TemporaryDirectory() as folder:
            for file in self.path.parent.glob(f"{self.path.name}*"):
                if file.is_file():
                    shutil.copy(file, folder)
            yield SqliteFile(Path(folder, self.path.name))

    def _open(self, mode: str) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self.path.as_uri()}?mode={mode}", uri=True))


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    problems: dict[str, list[str]] = field(default_factory=dict)

    def fault(self, kind: str, *examples: str) -> None:
        if examples:
            self.problems.setdefault(kind, []).extend(examples)


def missing(said: Sequence[Said], database: SqliteFile) -> list[str]:
    stored = database.messages()
    return [f"{s.platform} {s.id}" for s in said if not s.deleted and stored.get((s.platform, s.id)) != s.text]


def audit(said: Sequence[Said], teams: Sequence[Team], database: SqliteFile) -> Findings:
    """Check every message, acknowledged or not, against the database and the bot's posts."""
    findings, stored = Findings(), database.messages()
    findings.counts.update(messages=len(said), questions=sum(bool(each.conversation) for each in said))
    findings.fault("lost", *missing(said, database))
    kept = [f"{s.platform} {s.id}" for s in said if s.deleted and (s.platform, s.id) in stored]
    findings.fault("deleted, yet kept", *kept)
    findings.fault("still open", *["a question"] * database.open_questions())
    for team in teams:
        shown, asked = team.shown(), defaultdict(list)
        for each in said:
            if each.platform == team.name and each.conversation:
                asked[each.conversation].append(each.text)
        for conversation in {*asked, *shown}:
            posts = [text for text in shown[conversation] if conversation or not text.startswith(_NOTICE)]
            posts = [text for text in posts if not text.endswith(_DELAYED)]
            _match(f"{team.name} {conversation}", asked[conversation], posts, findings)
        findings.fault("placeholder", *team.signs_of_work())
    return findings


def _match(where: str, questions: Sequence[str], posts: Sequence[str], findings: Findings) -> None:
    """Check that each post is an apology, or a part of the complete answer to one of the questions."""
    expected = {answer_to(question) for question in questions}
    answers, apologies, rest = Counter[str](), 0, [" ".join(text.split()) for text in posts]
    while rest:
        length = next((n for n in range(1, len(rest) + 1) if " ".join(rest[:n]) in expected), 0)
        if length:
            answers[" ".join(rest[:length])] += 1
        elif rest[0] == GAVE_UP or _MODEL_FAILED.match(posts[-len(rest)]):
            apologies += 1
        else:
            findings.fault("placeholder", f"{where}: {rest[0][:60]!r}")
        rest = rest[length or 1 :]
    findings.counts.update(answers=len(answers), apologies=apologies)
    unanswered = len(expected) - len(answers)
    findings.fault("unanswered", *[where] * (unanswered - apologies))
    findings.fault("answered twice", *[where] * (answers.total() - len(answers) + max(apologies - unanswered, 0)))
