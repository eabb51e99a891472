"""The protocol for the parts of a prompt other than memory."""

from typing import Protocol


class PromptSection(Protocol):
    """Document passages, a part of the graph, or the schema of some data."""

    instructions: str
    share: float  # the largest share of the prompt that it would take

    def within(self, room: int) -> tuple[str, str]:
        """Return the text for before the question and the text for after it, within `room` tokens."""
