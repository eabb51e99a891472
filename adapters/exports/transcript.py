"""A meeting's transcript, in WebVTT or SRT."""

from pathlib import Path

from adapters.exports.rows import YEAR_3000, timestamp
from bot.documents.formats import captions
from bot.errors import InputError, OperatorError
from memory_store.chat.turn_ids import Turn


def is_transcript(path: Path) -> bool:
    return path.suffix.lower() in captions.SUFFIXES and path.is_file()


def start_of(path: Path, stated: str | None) -> float:
    """Return when a meeting began: at the stated time, or else at the file's."""
    try:
        if not 0 <= (time := timestamp(stated) if stated else path.stat().st_mtime) < YEAR_3000:
            raise ValueError("its time is not between 1970 and 2999")
    except ValueError as error:
        raise OperatorError(f"Give the meeting another --time: {error}.") from None
    return time


def read(path: Path) -> tuple[list[Turn], list[str]]:
    """Return a transcript's turns, and cautions on what was assumed."""
    try:
        turns, cautions = captions.meeting(path)
    except (InputError, OSError) as error:
        raise OperatorError(f"Cannot read {path}. {error}") from None
    if not turns:
        raise OperatorError(
            f"{path} has no speech under times like 00:00:04.000 --> 00:00:07.500. "
            "Download the transcript as WebVTT or SRT, or add this file with `lorebot docs add`."
        )
    return turns, cautions
