"""`lorebot search`, `summarise` and `forget`."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from adapters.terminal.conversation import local_person
from adapters.terminal.platform import TerminalPlatform, printable
from bot.access import read_access
from bot.commands.command import itemised
from bot.errors import OperatorError
from bot.schedules import wording
from bot.text.dates import iso, zone_of
from bot.text.markdown import counted
from lorebot.app import open_app
from lorebot.channel_names import channel_named, known_channel
from lorebot.cli.options import AsJson, ChannelName, Limit, Query, Yes, blocking, queries, start
from lorebot.cli.people import selected
from lorebot.cli.sources import as_source
from lorebot.embedding import searching
from lorebot.printing import confirm
from memory_store.opening import open_store
from memory_store.records import Receipt


@blocking
async def search(query: Query, channel: ChannelName = "terminal", limit: Limit = 10, as_json: AsJson = False) -> None:
    settings, person = start(), local_person(None)
    async with open_app(settings, with_model=False) as app:
        services = app.services
        home = await channel_named(services.store, channel)
        access = await read_access(settings, services.store, TerminalPlatform(), home, person.id)
        async with searching(services):
            for text in queries(query):
                found = [hit.message for hit in await services.recall.search(access, text, limit, zone=zone_of(person))]
                if as_json:
                    print(json.dumps({"query": text, "results": list(map(as_source, found))}), flush=True)
                    continue
                for message in found:
                    one_line = " ".join(message.text.split())
                    print(printable(f"{iso(message.time)}  {message.speaker}: {one_line}"), flush=True)
                if not found:
                    searched = ", ".join(each.name for each in access.channels)
                    print(printable(f"Nothing matches in {searched}."), file=sys.stderr)


@blocking
async def summarise(channel: Annotated[str, typer.Option(help="A channel's name or id.")], yes: Yes = False) -> None:
    async with open_app(start()) as app:
        store, models = app.services.store, app.services.models
        known = await known_channel(store, channel)
        if models is None:
            raise OperatorError("Summaries need a language model. Set OPENAI_API_KEY or OPENAI_BASE_URL.")
        backlogs = await store.summaries.backlogs(["request", "now", "batch"], known.id)
        messages = counted(sum(backlog.messages for backlog in backlogs), "message")
        if backlogs:
            calls = counted(sum(map(models.summariser.calls_for, backlogs)), "model call")
            confirm(f"Summarising {messages} takes about {calls}.", yes)
            await store.summaries.hasten(known.id, "request")
            if not await models.summariser.bring_up_to_date(known.id):
                raise OperatorError("The model failed. What is done is kept, so run this again to go on.")
        print(f"Summarised {messages}.")


@blocking
async def forget(
    person: Annotated[str | None, typer.Option("--person", "--user", help="A person's name or id.")] = None,
    channel: Annotated[str | None, typer.Option(help="A channel's name or id.")] = None,
    workspace: Annotated[str | None, typer.Option(help="A Slack workspace or Discord server, by name or id.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    settings = start()
    if not (person or channel or workspace) or (channel and workspace):
        raise OperatorError(
            "Say what to forget: --person, --channel or --workspace, or a person within one of the two."
        )
    async with open_store(settings.database) as store:
        scope, where = await selected(store, person, channel, workspace)
        whose = f" by {person}, and the facts about them," if person else ""
        extent = await store.erasure.extent(scope)
        schedules = wording.going(await store.holdings.schedules_of(scope), str) if person else ""
        confirm(f"This erases {itemised(extent)}{whose} in {where}.{_withdrawal(extent)}{schedules}", yes)
        receipt = await store.erasure.everything(scope)
    print(json.dumps(asdict(receipt)) if as_json else f"Erased {itemised(receipt)}.{_withdrawal(receipt)}")


def _withdrawal(receipt: Receipt) -> str:
    answers = counted(receipt.posts, "answer")
    return f" The bot withdraws {answers} from the chat, as soon as it runs." if receipt.posts else ""
