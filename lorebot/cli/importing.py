"""`lorebot import`. Each batch is committed separately and duplicates are skipped, so a run can be repeated."""

import itertools
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from adapters.exports import transcript
from adapters.exports.detect import open_export
from adapters.exports.rows import BadRow, History
from adapters.terminal.platform import printable
from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.jobs.backfill import PORTION
from bot.router import is_talk
from bot.text.markdown import counted
from lorebot.app import open_app
from lorebot.channel_names import channel_named
from lorebot.cli.options import AsJson, blocking, start
from lorebot.embedding import embed_during
from lorebot.printing import progress
from memory_store.records import Channel, NewMessage
from memory_store.store import Store

_BAD_ROWS_SHOWN = 100
_COUNTS = {
    "added": "added",
    "changed": "added",
    "known": "known",
    "taken": "bad",
    "withheld": "refused",
    "erased": "refused",
}


@blocking
async def import_(
    path: Annotated[Path, typer.Argument(help="A Slack export, DiscordChatExporter JSON, JSON Lines, WebVTT or SRT.")],
    channel: Annotated[
        str | None, typer.Option(help="The channel for JSON Lines or a meeting, or the one to take from an export.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(help="When a meeting began, as 2026-03-01T09:30Z. By default, the file's time.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    settings = start()
    counts = Counter(dict.fromkeys(("added", "known", "refused", "bad"), 0))
    if transcript.is_transcript(path):
        names = [await _import_meeting(settings, path, channel, time, counts)]
    elif time and path.exists():
        raise OperatorError("--time is for a transcript named .vtt or .srt. An export has its own times.")
    else:
        names = await _import_export(settings, path, channel, counts)
    if as_json:
        print(json.dumps({**counts, "channels": names}))
    else:
        rest = {"known": "known already", "refused": "kept out by an erasure, a pause or an opt-out"}
        rest["skipped"] = "skipped, as notices, commands or the bot's own"
        others = "".join(f"; {counts[key]:,} {meaning}" for key, meaning in rest.items() if counts[key])
        print(printable(f"Added {counted(counts['added'], 'message')} to {', '.join(names) or 'no channel'}{others}."))
    if counts["added"]:
        print("They can be searched now. `lorebot summarise --channel NAME` adds summaries and facts.", file=sys.stderr)
    if counts["bad"]:
        raise OperatorError(f"{counted(counts['bad'], 'row')} could not be read. Mend the file and import it again.")


async def _import_export(settings: Settings, path: Path, channel: str | None, counts: Counter[str]) -> list[str]:
    """Import an export, and return the names of its channels."""
    names: dict[str, None] = {}
    with open_export(path) as histories:
        async with open_app(settings, with_model=False) as app:
            store, chosen = app.services.store, _chosen(histories, channel, path)

            async def store_all() -> None:
                for history, name in chosen:
                    target = await _channel_for(store, history, name)
                    names[target.name] = None
                    await _store_rows(store, target, history, counts, bar)
                    await store.sweeps.request([target], ["history", "files"])  # the export may be out of date

            with progress() as bar:
                await embed_during(store_all(), app.services, bar)
    return list(names)


async def _import_meeting(
    settings: Settings, path: Path, channel: str | None, time: str | None, counts: Counter[str]
) -> str:
    """Import a transcript, and return the name of its channel."""
    began = transcript.start_of(path, time)
    turns, cautions = transcript.read(path)
    for caution in cautions:
        print(caution, file=sys.stderr)
    async with open_app(settings, with_model=False) as app:
        store = app.services.store
        target = await channel_named(store, path.name.partition(".")[0] if channel is None else channel)

        async def store_all() -> None:
            outcomes = await store.meetings.add_imported(target, turns, began, is_stated=bool(time))
            counts.update(_COUNTS[outcome] for outcome in outcomes)
            if counts["refused"] and not time:
                print("If the meeting began after a speaker's erasure, give its --time.", file=sys.stderr)

        with progress() as bar:
            await embed_during(store_all(), app.services, bar)
    return target.name


def _chosen(histories: Sequence[History], channel: str | None, path: Path) -> list[tuple[History, str | None]]:
    """Return the histories to import, each with its target channel's name, or None to keep the export's."""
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
    # A known channel keeps its details, which are newer than the export's.
    return await store.channels.find(history.place) or await store.channels.ensure(history.place)


async def _store_rows(store: Store, channel: Channel, history: History, counts: Counter[str], bar: Progress) -> None:
    rows = history.rows()
    task = bar.add_task(printable(f"Reading {channel.name}"), total=None)
    while portion := list(itertools.islice(rows, PORTION)):
        for row in portion:
            counts["bad"] += isinstance(row, BadRow)
            if isinstance(row, BadRow) and counts["bad"] <= _BAD_ROWS_SHOWN:
                print(printable(str(row)), file=sys.stderr)
        talk = [row for row in portion if isinstance(row, NewMessage) and is_talk(row) and not _is_ours(row)]
        if skipped := sum(not isinstance(row, BadRow) for row in portion) - len(talk):
            counts["skipped"] += skipped
        for message, outcome in zip(talk, await store.messages.add(channel, talk, "request"), strict=True):
            counts[_COUNTS[outcome]] += 1
            if outcome == "taken" and counts["bad"] <= _BAD_ROWS_SHOWN:
                clash = f"Another message in {channel.name} has the id {message.id}. Give it its own, or use --channel."
                print(printable(clash), file=sys.stderr)
        bar.advance(task, len(portion))
    bar.remove_task(task)


def _is_ours(message: NewMessage) -> bool:
    """Recognise the bot's messages by name. Once it has connected, the store also filters them by account id."""
    return message.author.is_bot and message.author.name == "lorebot"
