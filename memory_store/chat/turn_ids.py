"""A meeting's turns and their ids. A turn is a message that no platform knows, and its meeting is its thread."""

import re
from typing import NamedTuple

PREFIX = "meeting:"
IS_TURN = f"instr(coalesce(m.thread, ''), '{PREFIX}') = 1"  # for a message `m`
POSTED_AS = f"'{PREFIX}' || a.message_id || ':' || a.file_id"  # `posted_as`, for an attachment `a`
IS_ITS_TURN = f"m.channel_id = a.channel_id AND m.thread = {POSTED_AS}"
TURNS_OF = f"SELECT m.id FROM attachments a JOIN messages m ON {IS_ITS_TURN}"
_ID = re.compile(rf"({PREFIX}.+)/([0-9a-f]{{16}})-(\d{{1,9}})-(\d{{1,9}})s")


class Turn(NamedTuple):
    start: float  # seconds into the recording
    speaker: str | None
    text: str


class TurnId(NamedTuple):
    meeting: str
    transcript: str  # a hash of all that was said
    number: int
    second: int  # of the recording

    def __str__(self) -> str:
        return f"{self.meeting}/{self.in_any_copy}"

    @property
    def in_any_copy(self) -> str:
        """The part that stays the same however often the transcript is imported or posted."""
        return f"{self.transcript}-{self.number}-{self.second}s"


def turn_id(external_id: str) -> TurnId | None:
    """Parse a message's id. None unless the message was said in a meeting."""
    found = _ID.fullmatch(external_id)
    return TurnId(found[1], found[2], int(found[3]), int(found[4])) if found else None


def posted_as(message_id: str, file_id: str) -> str:
    """Return the id of the meeting whose transcript was posted as a file."""
    return f"{PREFIX}{message_id}:{file_id}"
