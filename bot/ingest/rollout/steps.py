"""The steps of a rollout. Each records what it has done, and may run beside a bot or another rollout."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot import language_choice
from bot.ingest.catch_up import begin_checkpoint
from bot.ingest.notice import notice, post_once
from bot.ingest.rollout.plan import Marks, unread_since, unsummarised, why_left_alone
from bot.jobs.backfill import backfill
from bot.jobs.lease import announcing, lease, rolling_out, summarising
from bot.memory.summariser import ATTEMPTS, Summariser
from bot.platform import ListedChannel, MayNotJoin, RolloutTarget
from bot.services import Services
from bot.translation import speaking, tr, tr_later
from memory_store.records import Channel

_POLL_SECONDS = 0.2
_NEWS = tr_later(
    "Whoever runs me has me read this channel's earlier history. Its memory is shared with the rest of the workspace, "
    "guests excepted, unless a moderator sets `/lore settings shared off`."
)


class LeftAlone(Exception):
    """A channel of the plan is not to be brought in after all. The text says why."""


async def bring_in(
    services: Services, target: RolloutTarget, listed: ListedChannel, since: float
) -> tuple[Channel, int]:
    """Join, tell, read and share a channel. Return it, and how many messages were new."""
    store, platform, began = services.store, target.platform, services.clock()
    listed = replace(listed, place=await platform.describe(listed.place))  # the plan may have waited long for its yes
    if why := await why_left_alone(services, listed):
        raise LeftAlone(why)
    await begin_checkpoint(services, platform)
    channel = await store.channels.ensure(listed.place)
    async with lease(services, announcing(channel.id), wait=True):  # or a running bot would tell of the joining too
        if target.join and not listed.is_joined:
            try:
                await target.join(listed.place)
            except MayNotJoin as error:
                raise LeftAlone(str(error)) from None
        await _tell(services, target, await store.channels.get(channel.id))
    await store.channels.listen(channel.id, began)

    marks, start = Marks.of(channel), await unread_since(services, channel, since)
    added = await backfill(services, platform, channel, start)
    if start == since:
        await store.counters.put(marks.read_since, since)
    await store.counters.put(marks.read_until, began)

    if why := await why_left_alone(services, replace(listed, is_joined=True)):  # a moderator may have read the notice
        raise LeftAlone(f"{why} meanwhile, so it was read but is not shared or summarised")
    if not channel.settings.get("shared"):
        await store.channels.configure(channel.id, {"shared": True})
    await store.counters.put(marks.finished, began)
    return await store.channels.get(channel.id), added


async def _tell(services: Services, target: RolloutTarget, channel: Channel) -> None:
    """Post the notice, or in a channel that has had it, only what is new."""
    store, told = services.store, Marks.of(channel).told
    with speaking(language_choice.for_channel(target.platform, channel)):
        if not channel.announced:
            await post_once(services, target.platform, channel, notice(services.settings, tr(_NEWS)))
        elif not await store.counters.get(told):
            await post_once(services, target.platform, channel, tr(_NEWS), "rollout")
    await store.counters.put(told, services.clock())
    await store.channels.set_announced(channel.id, True)


async def default_to_my_channels(services: Services, channel: Channel) -> bool:
    """Switch `my_channels` on in a channel's workspace, unless the operator has set it. Return whether it is on."""
    if "my_channels" not in channel.defaults:
        await services.store.channels.set_defaults({"my_channels": True}, channel.platform, channel.workspace)
    return bool(channel.defaults.get("my_channels", True))


async def summarise(
    services: Services, summariser: Summariser, channel: Channel, before_call: Callable[[], Awaitable[object]]
) -> str | None:
    """Summarise all that waits in a channel. Return why some is left, if any is. A running bot goes on with that."""
    async with lease(services, summarising(channel.id), wait=True), lease(services, rolling_out(channel.id)):
        await services.store.summaries.hasten(channel.id, "request")
        await services.store.summaries.hasten(channel.id, "batch")
        failures, left = 0, await unsummarised(services, channel)
        while not await summariser.work(channel.id, before_call):
            if limit := services.daily_budget.limits_met.get(channel.id):
                return f"the daily budget is used up. {limit}"
            before, left = left, await unsummarised(services, channel)
            failures = failures + 1 if left == before else 1
            if failures >= ATTEMPTS:
                return "the model failed. `lorebot doctor` checks it."
            while summariser.is_resting(channel.id):  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
    set_aside = await services.store.summaries.backlogs(["request"], channel.id)
    return "the model's replies were unusable." if set_aside else None
