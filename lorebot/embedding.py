"""Embedding in the foreground, with a progress bar."""

import math

from bot.services import Services
from lorebot.printing import progress


async def embed_all(services: Services, at_most: float = math.inf) -> None:
    if services.embedder and await services.embedder.load():
        left = min(await services.store.vectors.count_missing(), at_most)
        with progress() as bar:
            task = bar.add_task("Embedding", total=left)
            while left > 0 and (done := await services.embedder.work()):
                bar.advance(task, done)
                left -= done
