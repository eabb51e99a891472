"""A queue of work, where the database has one that several processes can share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Job:
    """It names work that the tables describe, and holds nobody's words. Losing one loses nothing."""

    kind: str
    subject: int  # an id, or 0
    queue: str
    lane: str = ""  # those of one lane run one at a time, in order. By default it has its own
    urgent: bool = False

    @property
    def key(self) -> str:
        return f"{self.queue} {self.kind} {self.subject}"


class Later(Exception):
    """Raised by a job, to run again after so many seconds. Meanwhile it keeps its lane, and frees its place."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds


Handler = Callable[[Job], Awaitable[None]]


class Queue(Protocol):
    async def put(self, jobs: Sequence[Job]) -> None:
        """Those that are waiting or running already are left out."""

    async def work(self, queues: Sequence[str], handle: Handler, at_once: int, grace: float) -> None:
        """Until it is cancelled. Then the jobs under way have `grace` seconds, and the rest go back to the queue.

        Meanwhile it drops the jobs of processes that have died. Those must be put again if their work is still owed.
        """
