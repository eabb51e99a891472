"""Joining a transcript's cues into its speakers' turns."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from memory_store.chat.turn_ids import Turn
from memory_store.search import sentences

_PAUSE = 60  # seconds of silence that end a turn
_BREATH = 2  # seconds within which a speaker goes on with a sentence that another spoke over
_LONG, _LONGEST = 600, 1000  # characters. A long turn ends with its sentence, so that each part has its own minute


@dataclass(frozen=True)
class Cue:
    start: float  # seconds into the recording
    end: float
    speaker: str | None
    text: str


def turns_of(cues: Iterable[Cue]) -> list[Turn]:
    turns: list[Cue] = []
    latest: dict[str | None, int] = {}  # the position of each speaker's last turn
    for cue in (part for each in cues for part in _parts(each)):
        n = latest.get(cue.speaker)
        if n is not None and _continues(turns[n], cue, turns[n + 1] if n + 1 < len(turns) else None):
            turns[n] = replace(turns[n], end=max(turns[n].end, cue.end), text=f"{turns[n].text} {cue.text}")
        else:
            latest[cue.speaker] = len(turns)
            turns.append(cue)
    return [Turn(each.start, each.speaker, each.text) for each in sorted(turns, key=lambda each: each.start)]


def _continues(turn: Cue, cue: Cue, interruption: Cue | None) -> bool:
    is_finished = bool(sentences.END.search(f"{turn.text[-1]} "))
    if cue.start < turn.start or len(turn.text) + len(cue.text) >= _LONGEST or (is_finished and len(turn.text) > _LONG):
        return False
    if interruption:
        return not is_finished and interruption.start < turn.end and cue.start - turn.end <= _BREATH
    return cue.start - turn.end <= _PAUSE


def _parts(cue: Cue) -> Iterator[Cue]:
    """Split a cue that is too long for a turn into sentences, and share its time among them."""
    if len(cue.text) <= _LONGEST:
        yield cue
        return
    texts = [line for sentence in sentences.split(cue.text) for line in textwrap.wrap(sentence, _LONGEST)]
    start, pace = cue.start, max(cue.end - cue.start, 0) / sum(map(len, texts))
    for text in texts:
        yield Cue(start, start := start + len(text) * pace, cue.speaker, text)
