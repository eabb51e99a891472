"""Finding which stored messages were edited or deleted on Slack.

A message is deleted if Slack shows a tombstone for it or says that it does not exist. An empty look-up counts only
if the same look-up then finds a neighbour, since an outage may look just the same.
"""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from adapters.slack.api import Api, Json, SlackError
from bot.platform import Deleted
from memory_store.chat.stored_ids import StoredId

_SURELY_VISIBLE = 89 * 86_400  # the free plan hides messages after 90 days, as if they did not exist
_NOT_FOUND = ("thread_not_found", "message_not_found")


async def changes(api: Api, channel: str, stored: Sequence[StoredId], since: float) -> AsyncIterator[Json | Deleted]:
    """Yield the messages that may have changed, and the ids of those that are gone."""
    # An import may have put messages from elsewhere into this channel's memory.
    own = [each for each in stored if f"/archives/{channel}/p{each.id.replace('.', '')}" in (each.link or "")]
    threads = {each.thread for each in own}
    groups: dict[str | None, list[StoredId]] = defaultdict(list)
    for each in own:
        groups[each.thread or (each.id if each.id in threads else None)].append(each)
    for thread, group in groups.items():
        current, gone = await _compare(api, channel, thread, group, since)
        if gone := gone + [ts for ts, message in current.items() if message.get("subtype") == "tombstone"]:
            yield Deleted(tuple(gone))
        for each in group:
            if (message := current.get(each.id)) and each.id not in gone:
                edited = float(message.get("edited", {}).get("ts", 0))
                if (
                    each.has_extras
                    or message.get("reactions")
                    or message.get("attachments")
                    or edited > (each.edited or 0)
                ):
                    yield message


async def _compare(
    api: Api, channel: str, thread: str | None, group: list[StoredId], since: float
) -> tuple[dict[str, Json], list[str]]:
    """Return what Slack has of a thread or of a channel's top level, by ts, and which of `group` it surely lacks."""
    method, oldest = "conversations.replies" if thread else "conversations.history", max(since, group[0].time) - 1
    try:
        pages = api.pages(method, "messages", channel=channel, ts=thread, oldest=f"{oldest:.6f}")
        listed = {message["ts"]: message async for message in pages}
    except SlackError as error:
        if error.code not in _NOT_FOUND:
            raise
        listed = {}
    current = {each.id: listed[each.id] for each in group if each.id in listed}
    gone: list[str] = []
    unseen: list[str] = []
    visible_since = time.time() - _SURELY_VISIBLE
    for each in group:
        if each.id in current:
            continue
        found = await _look_up(api, channel, thread, each.id)
        if found:
            current[each.id] = found
        elif found is None and float(thread or each.id) > visible_since:
            gone.append(each.id)
        elif each.time > visible_since:
            unseen.append(each.id)
    neighbour = next(iter(listed), None)
    if unseen and neighbour and await _look_up(api, channel, thread, neighbour):
        gone += unseen
    return current, gone


async def _look_up(api: Api, channel: str, thread: str | None, ts: str) -> Json | None:
    """Fetch one message. None if Slack says that there is none, and empty if its reply merely lacks it."""
    only: Json = {"oldest": ts, "latest": ts, "inclusive": True}
    try:
        pages = api.pages("conversations.replies", "messages", channel=channel, ts=thread or ts, **only)
        return next(iter([message async for message in pages if message["ts"] == ts]), {})
    except SlackError as error:
        if error.code not in _NOT_FOUND:
            raise
        return None
