"""Embedding in the foreground, on several cores and with a progress bar."""

import asyncio
import math
from collections.abc import Awaitable

from rich.progress import Progress

from bot.embedding.local import CORES
from bot.execution.overlap import both
from bot.services import Services
from lorebot.printing import progress

_BATCH = 100  # texts for each thread
_POLL_SECONDS = 0.1


async def embed_all(services: Services, at_most: float = math.inf) -> None:
    with progress() as bar:
        await _embed(services, bar, at_most)


async def embed_during(storing: Awaitable[None], services: Services, bar: Progress) -> None:
    """Embed messages while they are being stored, since storing uses only one core, and then the rest."""
    task = asyncio.ensure_future(storing)
    await both(task, _embed(services, bar, until=task))


async def _embed(
    services: Services, bar: Progress, at_most: float = math.inf, until: asyncio.Future[None] | None = None
) -> None:
    if not (services.embedder and await services.embedder.load()):
        return
    threads = 1 if services.embedder.remote else CORES
    task, done = bar.add_task("Embedding", total=None), 0
    while done < at_most:
        is_growing = until is not None and not until.done()
        bar.update(task, completed=done, total=min(done + await services.store.vectors.count_missing(), at_most))
        if count := await services.embedder.work(_BATCH * threads, threads):
            done += count
        elif is_growing:
            await asyncio.sleep(_POLL_SECONDS)
        else:
            return
