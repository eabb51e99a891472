"""Embedding in the foreground, on several cores and with a progress bar."""

import math
import os

from bot.services import Services
from lorebot.printing import progress

_BATCH = 100  # texts for each thread
_MOST_THREADS = 4


async def embed_all(services: Services, at_most: float = math.inf) -> None:
    if services.embedder and await services.embedder.load():
        left = min(await services.store.vectors.count_missing(), at_most)
        threads = 1 if services.embedder.remote else min(os.cpu_count() or 1, _MOST_THREADS)
        with progress() as bar:
            task = bar.add_task("Embedding", total=left)
            while left > 0 and (done := await services.embedder.work(_BATCH * threads, threads)):
                bar.advance(task, done)
                left -= done
