"""`lorebot import`. Each portion is committed by itself, and a message is stored once, so a run can be repeated."""

import itertools
import json
import math
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from adapters.exports.detect import open_export
from adapters.exports.rows import BadRow, History
from adapters.terminal.platform import printable
from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.jobs.backfill import PORTION
from bot.router import is_talk
from bot.services import Services
from bot.text.markdown import counted
from lorebot.app import open_app
from lorebot.cli.channels import channel_named
from lorebot.cli.printing import progress
from memory_store.records import Channel, NewMessage
from memory_store.store import Store

_BAD_ROWS_SHOWN = 100
_COUNTS = {"added": "added", "changed": "added", "known": "known", "withheld": "refused", "erased": "refused"}


async def import_history(settings: Settings, path: Path, channel: str | None, as_json: bool) -> None:
    counts = Counter(dict.fromkeys(("added", "known", "refused", "bad"), 0))
    names: dict[str, None] = {}
    with open_export(path) as histories:
        async with open_app(settings, with_model=False) as app:
            store = app.services.store
            for history, name in _chosen(histories, channel, path):
                target = await _channel_for(store, history, name)
                names[target.name] = None
                await _store_rows(store, target, history, counts)
            await embed_all(app.services)
    if as_json:
        print(json.dumps({**counts, "channels": list(names)}))
    else:
        rest = {"known": "known already", "refused": "kept out by an erasure, a pause or an opt-out"}
        others = "".join(f"; {counts[key]:,} {meaning}" for key, meaning in rest.items() if counts[key])
        print(printable(f"Added {counted(counts['added'], 'message')} to {', '.join(names) or 'no channel'}{others}."))
    if counts["added"]:
        print("They can be searched now. `lorebot summarise --channel NAME` adds summaries and facts.", file=sys.stderr)
    if counts["bad"]:
        raise OperatorError(f"{counted(counts['bad'], 'row')} could not be read. Mend the file and import it again.")


def _chosen(histories: Sequence[History], channel: str | None, path: Path) -> list[tuple[History, str | None]]:
    """Each history to import, with the name of its channel if that is not its own."""
    if channel is None:
        return [(history, None if history.place else path.name.partition(".")[0]) for history in histories]
    wanted = channel.removeprefix("#")
    if matching := [
        history for history in histories if history.place and wanted in (history.place.name, history.place.id)
    ]:
        return [(history, None) for history in matching]
    if len(histories) != 1:
        names = ", ".join(history.place.name or history.place.id for history in histories if history.place)
        raise OperatorError(f"The export has no channel {wanted}. Leave --channel out, or name one of: {names}.")
    return [(histories[0], channel)]


async def _channel_for(store: Store, history: History, name: str | None) -> Channel:
    if name is not None or history.place is None:
        return await channel_named(store, name or "")
    # What the live platform has said of a channel is newer than any export.
    return await store.channels.find(history.place) or await store.channels.ensure(history.place)


async def _store_rows(store: Store, channel: Channel, history: History, counts: Counter[str]) -> None:
    rows = history.rows()
    with progress() as bar:
        task = bar.add_task(printable(f"Reading {channel.name}"), total=None)
        while portion := list(itertools.islice(rows, PORTION)):
            for row in portion:
                counts["bad"] += isinstance(row, BadRow)
                if isinstance(row, BadRow) and counts["bad"] <= _BAD_ROWS_SHOWN:
                    print(printable(str(row)), file=sys.stderr)
            talk = [row for row in portion if isinstance(row, NewMessage) and is_talk(row) and not _is_ours(row)]
            counts.update(_COUNTS[outcome] for outcome in await store.messages.add(channel, talk, "request"))
            bar.advance(task, len(portion))


def _is_ours(message: NewMessage) -> bool:
    """Once the bot has connected, the store knows its account whatever its name."""
    return message.author.is_bot and message.author.name == "lorebot"


async def embed_all(services: Services, at_most: float = math.inf) -> None:
    if services.embedder and await services.embedder.load():
        left = min(await services.store.vectors.count_missing(), at_most)
        with progress() as bar:
            task = bar.add_task("Embedding", total=left)
            while left > 0 and (done := await services.embedder.work()):
                bar.advance(task, done)
                left -= done
