"""`lorebot channels`."""

import json
import sys

from bot.text.dates import iso
from lorebot.channel_names import full_id
from lorebot.cli.options import AsJson, blocking, start
from lorebot.printing import print_table
from memory_store.opening import open_store
from memory_store.records import Channel


@blocking
async def channels(as_json: AsJson = False) -> None:
    async with open_store(start().database) as store:
        rows = [_row(channel, *await store.messages.tally(channel.id)) for channel in await store.channels.all()]
    if as_json:
        print(json.dumps(rows))
    elif not rows:
        print("No channels yet. Talk to the bot, or try `lorebot demo`.", file=sys.stderr)
    else:
        columns = ("name", "workspace", "kind", "messages", "last", "id")
        shown = [row | {"last": str(row["last"] or "")[:10]} for row in rows]
        print_table(list(map(str.capitalize, columns)), [[row[column] for column in columns] for row in shown])


def _row(channel: Channel, messages: int, last: float | None) -> dict[str, object]:
    return {
        "id": full_id(channel),
        "name": channel.name,
        "platform": channel.platform,
        "workspace": channel.workspace_name,
        "kind": channel.kind,
        "messages": messages,
        "last": None if last is None else iso(last),
    }
