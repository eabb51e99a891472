"""A queue of work, where the database has one that several processes can share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Job:
    """A queued job. It only points to work in the tables, so it holds no message text and is safe to lose."""

    kind: str
    subject: int  # an id, or 0
    queue: str
    lane: str = ""  # jobs of one lane run one at a time, in order; by default each has its own
    urgent: bool = False

    @property
    def key(self) -> str:
        return f"{self.queue} {self.kind} {self.subject}"


class Later(Exception):
    """Raised by a job, to run again after so many seconds. Meanwhile it keeps its lane, and frees its worker."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds


Handler = Callable[[Job], Awaitable[None]]


class Queue(Protocol):
    async def put(self, jobs: Sequence[Job]) -> None:
        """Queue the jobs that are not waiting or running already."""

    async def work(self, queues: Sequence[str], handle: Handler, at_once: int, grace: float) -> None:
        """Run jobs until cancelled. Then those under way have `grace` seconds, and the rest go back to the queue.

        Meanwhile it drops the jobs of processes that have died. Those must be put again if their work is unfinished.
        """
