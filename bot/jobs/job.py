"""Background work that one process does for all."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class BackgroundJob:
    """`due` gives its subjects, such as channels' ids. `work` runs for each, never twice at once, and may find none."""

    name: str
    work: Callable[[int], Awaitable[object]]
    due: Callable[[], Awaitable[Iterable[int]]]
    platform: str = ""  # that it needs
    urgent: bool = False  # it must not wait behind other chores


def simple(
    name: str,
    work: Callable[[], Awaitable[object]],
    wanted: Callable[[], Awaitable[object]] | None = None,
    *,
    platform: str = "",
    urgent: bool = False,
) -> BackgroundJob:
    """One with no subject, which is due whenever `wanted` gives something."""

    async def due() -> list[int]:
        return [0] if wanted is None or await wanted() else []

    return BackgroundJob(name, lambda _: work(), due, platform, urgent)
