"""The protocol for starting the work that the database lists as unfinished. A runner keeps no lasting state."""

from collections.abc import Sequence
from typing import Protocol

from bot.jobs.job import BackgroundJob
from bot.jobs.worker import Worker
from bot.platform import Platform
from memory_store.records import Question


class Runner(Protocol):
    """Decides when work runs, and in which process. Its `worker` then does the work."""

    worker: Worker
    resume_seconds: float  # between two calls of `resume`

    def serve(self, platforms: Sequence[Platform], jobs: Sequence[BackgroundJob], grace: float) -> None:
        """Begin to take work from other processes, if there can be any."""

    def submit(self, platform: Platform, question: Question) -> None:
        """Have a question answered."""

    async def resume(self, platform: Platform) -> None:
        """Submit all of a platform's unanswered questions."""

    async def start(self, job: BackgroundJob) -> None:
        """Run a background job for each subject that is due."""

    async def close(self, grace: float) -> None:
        """Stop, giving answers under way `grace` seconds. The next start resumes those that do not finish."""


def lanes_of(question: Question) -> list[str]:
    """Name the lanes that a question holds. Questions that share a lane are answered in order.

    There is a lane for each thread, and one for each asker outside threads. A question outside threads also holds the
    thread that it opens, where a later answer could be mistaken for its own. A schedule's run waits for nothing.
    """
    thread, asker = f"thread {question.thread or question.external_id}", f"asker {question.asker and question.asker.id}"
    keys = [question.external_id] if question.run else [thread] if question.thread else [thread, asker]
    return [f"{question.channel.id} {key}" for key in keys]
