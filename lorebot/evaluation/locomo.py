"""LoCoMo (Maharana et al., 2024) as messages, and as questions with their answers and evidence."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_UNANSWERABLE = 5
_TURN_ID = re.compile(r"D\d+:\d+")


@dataclass(frozen=True)
class Turn:
    id: str
    author: str
    text: str
    time: datetime

    @property
    def signed(self) -> str:
        """The text prefixed with its author, for search engines that have no author field."""
        return f"{self.author}: {self.text}"


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    category: str
    evidence: frozenset[str]  # the ids of turns; a few questions have none


@dataclass(frozen=True)
class Chat:
    turns: Sequence[Turn]
    questions: Sequence[Question]


def chats_in(samples: list[dict[str, Any]]) -> list[Chat]:
    chats = []
    for sample in samples:
        turns = list(_turns(sample["conversation"]))
        chats.append(Chat(turns, list(_questions(sample["qa"], frozenset(turn.id for turn in turns)))))
    return chats


def _turns(conversation: dict[str, Any]) -> Iterator[Turn]:
    """Yield the turns, with captions for photos. LoCoMo dates only sessions, so each turn adds a minute."""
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
        if row["category"] == _UNANSWERABLE:
            continue
        answer, category = str(row["answer"]), _CATEGORIES[row["category"]]
        if category == "open-domain":  # what follows a semicolon is the reason, which the authors do not score
            answer = answer.partition(";")[0]
        # An entry may hold several ids, or one that no turn has.
        evidence = turn_ids.intersection(id_ for entry in row["evidence"] for id_ in _TURN_ID.findall(entry))
        yield Question(row["question"], answer, category, evidence)
