"""Deciding when to summarise: in batches, after replies, and with a back-off when the model fails."""

import asyncio
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from bot.execution.cancellation import Erased, unless_erased
from bot.llm.model import ContextOverflow, ModelError, UnusableReply
from bot.memory.digest import BATCH_MESSAGES, Digest
from memory_store.records import Channel, Clock, Evidence, Summary
from memory_store.store import Store
from memory_store.summaries import FAN_OUT, Backlog

log = logging.getLogger(__name__)

# A leaf costs one call and a seventh of one for its ancestors, so twelve messages keep it under 0.1 a message.
FEWEST_MESSAGES = 12
BUSY_MESSAGES = 24
BUSY_CHARACTERS = 4000
QUIET_SECONDS = 20
SMALL_BACKLOG = 200  # of messages from before there was a model; more than this waits for somebody to ask
ATTEMPTS = 3  # on one batch whose replies are unusable, before it is set aside
_LONGEST_PAUSE = 900


class Summariser:
    def __init__(self, store: Store, digest: Digest, clock: Clock) -> None:
        self._store = store
        self._digest = digest
        self._clock = clock
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: Counter[int] = Counter()
        self._unusable: Counter[int] = Counter()
        self._retry_at: dict[int, float] = {}

    async def adopt_small_backlogs(self) -> None:
        for backlog in await self._store.summaries.backlogs(["model"]):
            small = backlog.messages <= SMALL_BACKLOG
            await self._store.summaries.hasten(backlog.channel_id, "model", "batch" if small else "request")

    async def due(self) -> set[int]:
        """Return the channels that have work due, and are neither being summarised nor backing off."""
        backlogs = await self._store.summaries.backlogs(["batch", "now"])
        channels = {backlog.channel_id for backlog in backlogs if self._is_due(backlog)}
        channels.update(await self._store.summaries.ready_for_parent())
        return {id_ for id_ in channels if not self.is_resting(id_) and not self._locks[id_].locked()}

    def is_resting(self, channel_id: int) -> bool:
        return self._clock() < self._retry_at.get(channel_id, 0)

    async def work(self, channel_id: int, before_call: Callable[[], Awaitable[object]] | None = None) -> bool:
        """Do all that is due in a channel. False if the model failed, which changes nothing."""
        channel = await self._store.channels.get(channel_id)
        while True:
            if before_call:
                await before_call()
            async with self._locks[channel_id]:
                try:
                    with suppress(Erased):
                        if not await self._step(channel):
                            return True
                except ModelError as error:
                    self._failures[channel_id] += 1
                    pause = min(2 ** min(self._failures[channel_id], 10), _LONGEST_PAUSE)
                    self._retry_at[channel_id] = self._clock() + pause
                    log.warning("Channel %d was not summarised; the next try is in %d s. %s", channel_id, pause, error)
                    return False
                del self._failures[channel_id], self._unusable[channel_id]

    async def bring_up_to_date(self, channel_id: int) -> bool:
        await self._store.summaries.hasten(channel_id, "batch")
        return await self.work(channel_id)

    def calls_for(self, backlog: Backlog) -> int:
        """Estimate how many model calls a backlog takes."""
        size = backlog.characters / 4 + backlog.messages * 16  # in tokens, with each line's author and date
        leaves = math.ceil(max(backlog.messages / BATCH_MESSAGES, size / (self._digest.max_prompt_tokens * 0.8)))
        return leaves + (leaves - 1) // (FAN_OUT - 1)

    def _is_due(self, backlog: Backlog) -> bool:
        if backlog.waiting == "now" or backlog.messages >= BUSY_MESSAGES:
            return True
        quiet = self._clock() - backlog.latest >= QUIET_SECONDS
        return backlog.messages >= FEWEST_MESSAGES and (quiet or backlog.characters >= BUSY_CHARACTERS)

    async def _step(self, channel: Channel) -> bool:
        """Make one call, if one is due. Gaps left by erasure come first, so that a parent covers an unbroken period."""
        backlogs = await self._store.summaries.backlogs(["batch", "now"], channel.id)
        due = {backlog.waiting for backlog in backlogs if self._is_due(backlog)}
        siblings = _siblings(await self._store.summaries.roots(channel.id))
        if siblings and "now" not in due:
            evidence = Evidence(summaries={node.id for node in siblings})
            await self._call(evidence, lambda: self._digest.parent(channel, siblings))
        elif due:
            await self._leaf(channel, urgent="now" in due)
        return bool(siblings or due)

    async def _leaf(self, channel: Channel, *, urgent: bool) -> None:
        waiting = await self._store.summaries.waiting(channel.id, "now" if urgent else "batch", BATCH_MESSAGES)
        if not waiting:
            return
        batch = await self._digest.batch(channel, waiting)
        try:
            await self._call(batch.evidence, lambda: self._digest.leaf(channel, batch))
        except (UnusableReply, ContextOverflow):
            self._unusable[channel.id] += 1
            if self._unusable[channel.id] >= ATTEMPTS:
                await self._store.summaries.set_aside([message.id for message in batch.messages])
                del self._unusable[channel.id]
            raise

    async def _call(self, evidence: Evidence, call: Callable[[], Awaitable[None]]) -> None:
        try:
            await unless_erased(lambda: self._store.summaries.intact(evidence), call)
        except ContextOverflow:
            self._digest.shrink()
            raise


def _siblings(roots: Sequence[Summary]) -> list[Summary]:
    """Return the oldest roots of the lowest level that has enough for a parent."""
    for level in sorted({root.level for root in roots}):
        peers = [root for root in roots if root.level == level]
        if len(peers) >= FAN_OUT:
            return peers[:FAN_OUT]
    return []
