"""LoCoMo (Maharana et al., 2024) as messages, and as questions with the messages that answer them."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

_UNANSWERABLE = 5  # a category of question
_TURN_ID = re.compile(r"D\d+:\d+")


@dataclass(frozen=True)
class Turn:
    id: str
    author: str
    text: str
    time: datetime

    @property
    def signed(self) -> str:
        """For a search that knows only text."""
        return f"{self.author}: {self.text}"


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Chat:
    turns: Sequence[Turn]
    questions: Sequence[Question]


def read_chats(path: Path) -> list[Chat]:
    chats = []
    for sample in json.loads(path.read_bytes()):
        turns = list(_turns(sample["conversation"]))
        chats.append(Chat(turns, list(_questions(sample["qa"], frozenset(turn.id for turn in turns)))))
    return chats


def _turns(conversation: dict[str, Any]) -> Iterator[Turn]:
    """Only a sitting has a time, so its turns are set a minute apart. A photo stands as its caption."""
    for number in itertools.count(1):
        if (key := f"session_{number}") not in conversation:
            return
        time = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for row in conversation[key]:
            caption = row.get("blip_caption")
            text = f"{row['text']} [photo: {caption}]" if caption else row["text"]
            yield Turn(row["dia_id"], row["speaker"], text, time)
            time += timedelta(minutes=1)


def _questions(rows: list[dict[str, Any]], turn_ids: frozenset[str]) -> Iterator[Question]:
    for row in rows:
        # An entry may hold several ids, or one that no turn has.
        evidence = turn_ids.intersection(id_ for entry in row["evidence"] for id_ in _TURN_ID.findall(entry))
        if evidence and row["category"] != _UNANSWERABLE:
            yield Question(row["question"], evidence)
