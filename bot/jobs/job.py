"""Background work that one process does for all."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class BackgroundJob:
    """A recurring job. `due` lists its subjects, such as channel ids; `work` runs for each, never twice at once."""

    name: str
    work: Callable[[int], Awaitable[object]]
    due: Callable[[], Awaitable[Iterable[int]]]
    platform: str = ""  # the platform that it needs, if any
    urgent: bool = False  # it must not wait behind other background jobs


def simple(
    name: str,
    work: Callable[[], Awaitable[object]],
    wanted: Callable[[], Awaitable[object]] | None = None,
    *,
    platform: str = "",
    urgent: bool = False,
) -> BackgroundJob:
    """Make a job with no subject, which is due whenever `wanted` returns something true."""

    async def due() -> list[int]:
        return [0] if wanted is None or await wanted() else []

    return BackgroundJob(name, lambda _: work(), due, platform, urgent)
