"""Captions and transcripts in WebVTT and SRT."""

import html
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.documents.blocks import Block, Reading
from bot.documents.formats import speaker_labels
from bot.documents.formats.speaker_labels import Said
from bot.documents.formats.text import paragraphs, read_with
from bot.documents.formats.turns import Cue, turns_of
from bot.text.decoding import text_of, tidy
from memory_store.chat.turn_ids import Turn

SUFFIXES = (".vtt", ".srt")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
_WORD_TIME = re.compile(r"<\d+:[\d:.]+>")
# Any other < is text, which SRT and Zoom do not escape.
_TAG = re.compile(r"</?(?:[biusvc]|em|strong|br|font|span|lang|ruby|rt)(?:[.\s][^<>]*)?/?>", re.IGNORECASE)
_STYLING = re.compile(r"\{\\[^{}]*\}|" + _WORD_TIME.pattern)
_TIME = r"(?:(\d+):)?(\d+):(\d+)(?:[.,](\d+))?"
# Only the line with the times is the same in all programs. A number or a name may stand above it.
_TIMING = re.compile(rf"(?:^\d+ *\n|(?<=\n\n)(?:\d+\n+|(?!.*-->).+\n))?^ *{_TIME} *--> *{_TIME}.*", re.MULTILINE)
_NOTE = re.compile(r"(?<=\n\n)NOTE\b.*(?:\n.+)*")


def read(path: Path) -> Reading:
    return read_with(lambda text: _blocks_in(text.lstrip()), path)


def meeting(path: Path) -> tuple[list[Turn], list[str]]:
    """Return a transcript's turns, and cautions on what was assumed."""
    cautions: list[str] = []
    return turns_of(cues_in(tidy(text_of(path, cautions)).lstrip())), cautions


def _blocks_in(text: str) -> list[Block]:
    if not (first := _TIMING.search(text)):  # a transcript without times
        return paragraphs(text.removeprefix("WEBVTT"))
    said = [Block((f"{turn.speaker}: " if turn.speaker else "") + turn.text) for turn in turns_of(cues_in(text))]
    return said if text.startswith("WEBVTT") else paragraphs(text[: first.start()]) + said


def cues_in(text: str) -> list[Cue]:
    """Return what was said, once and without tags. A cue's text is all that stands before the next cue."""
    import pysubs2

    events = pysubs2.SSAFile.from_string(_as_subrip(text), "srt", keep_html_tags=True)
    captions = [event.text.replace(r"\N", "\n") for event in events]
    said = map(_by_voice, captions) if _VOICE.search(text) else speaker_labels.split(list(map(_plain, captions)))
    cues = [
        Cue(event.start / 1000, event.end / 1000, speaker, words.strip())
        for event, pieces in zip(events, said, strict=True)
        for speaker, words in pieces
        if words.strip()
    ]
    repeats = [0, *itertools.starmap(_words_repeated, itertools.pairwise(cues))][: len(cues)]
    # People repeat themselves too. Rolling captions mostly begin with what came before, and then add to it.
    adds = any(0 < repeated < len(cue.text.split()) for cue, repeated in zip(cues, repeats, strict=True))
    rolls = bool(_WORD_TIME.search(text)) or (adds and 2 * sum(map(bool, repeats)) >= len(cues))
    return [
        Cue(cue.start, cue.end, cue.speaker, " ".join(words))
        for cue, repeated in zip(cues, repeats, strict=True)
        if (words := cue.text.split()[repeated if rolls else 0 :])
    ]


def _as_subrip(text: str) -> str:
    """Remove what pysubs2 would take for speech or for a cue's times: notes, names of cues, and times of words."""

    def head(timing: re.Match[str]) -> str:
        return "\n0\n{}:{}:{},{:.3} --> {}:{}:{},{:.3}".format(*timing.groups("0"))

    text = _TIMING.sub(head, _NOTE.sub("", text) if text.startswith("WEBVTT") else text)
    text = re.sub(r"\n\s*\n", "\n\n", _STYLING.sub("", text))  # it is slow on runs of empty lines
    # It drops the number that ends a cue's text, and writes a line break as \N.
    return text.replace("\\", "&#92;") + "\n\n0"


def _plain(marked: str) -> str:
    return html.unescape(_TAG.sub("", marked)).strip()


def _by_voice(caption: str) -> Iterator[Said]:
    pieces: Sequence[str] = ["", *_VOICE.split(caption)]
    for speaker, marked in zip(pieces[::2], pieces[1::2], strict=True):
        yield _plain(speaker) or None, _plain(marked)


def _words_repeated(before: Cue, cue: Cue) -> int:
    """Return how many of a cue's first words are the last lines of the one before."""
    lines, words = before.text.split("\n"), cue.text.split()
    ends = (" ".join(lines[n:]).split() for n in range(max(len(lines) - len(words), 0), len(lines)))
    repeated = next((len(end) for end in ends if words[: len(end)] == end), 0)
    is_said_again = repeated == len(words) and int(cue.start - before.end) > 0  # after seconds off the screen
    return 0 if is_said_again or cue.speaker not in (None, before.speaker) else repeated
