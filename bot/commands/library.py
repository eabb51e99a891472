"""`/lore docs` and `/lore data`: listing what a channel can read, removing what belongs to it, and teaching."""

import re
from collections.abc import Sequence
from functools import partial

from bot.commands import teaching
from bot.commands.command import Argument, Call, Command, Suggestion, ask_first, suggested
from bot.commands.reread import REREAD, reread
from bot.context.attribution import place
from bot.datasets import catalogue
from bot.documents import adding
from bot.errors import ChatError, InputError
from bot.messages import CommandReply
from bot.text.markdown import plain
from bot.translation import tr, tr_later, tr_n, with_label
from memory_store.records import Item, ItemKind, NewNote

_LISTED = 40
_CHANGE = re.compile(r"(?:remove|delete)\s++(.+)", re.IGNORECASE)
_TEACHING = re.compile(r"(teach|unteach|notes)(?: (\S+))?(?: (.+))?", re.IGNORECASE)
_REPLACEMENT = re.compile(r"replace (item:\d+) (item:\d+)")


async def _readable(kind: ItemKind, call: Call) -> Sequence[Item]:
    return await (await call.reader()).items(kind)


async def _list_or_remove(kind: ItemKind, command: str, call: Call) -> CommandReply:
    items = await _readable(kind, call)
    if call.argument.lower() in ("", "list"):
        return CommandReply(_listing(kind, command, call, items))
    if pair := _REPLACEMENT.fullmatch(call.argument):
        return await _replace(call, [await _changeable(kind, call, items, name) for name in pair.groups()])
    change = _CHANGE.fullmatch(call.argument)
    if not change:
        raise ChatError(tr("Write it as `{command}` or `{command} remove NAME`.", command=command))
    item = await _changeable(kind, call, items, change[1])
    if not call.confirmed:
        question = tr("This erases {name} and all that I drew from it.", name=plain(item.name))
        return ask_first(question, tr("Erase"), f"{command} remove item:{item.id}")
    await call.services.store.library.remove([item.id])
    return CommandReply(tr("Removed {name}.", name=plain(item.name)))


async def _replace(call: Call, items: Sequence[Item]) -> CommandReply:
    """Run the button that is offered with a file whose poster has sent one of that name before."""
    old, new = items
    if not (renamed := await call.services.store.library.replace(old, new)):
        raise ChatError(tr("One of the two has just been removed."))
    said = tr("Erased the earlier {name}. The newer now has its name.", name=plain(old.name))
    attachment = await call.services.store.attachments.get(renamed.attachment_id or 0)
    if attachment and renamed.kind == "data":  # its table is named as it is loaded, and kept queries use that name
        try:
            await call.services.attachment_reader.load_again(call.platform, call.channel, attachment, renamed, {})
        except InputError as error:
            said += " " + tr(
                "I could not rename its table, so reports and examples on it may fail. {error}", error=plain(str(error))
            )
    return CommandReply(said, keeps_buttons=True)


async def _changeable(kind: ItemKind, call: Call, items: Sequence[Item], name: str) -> Item:
    item = _named(items, name.strip("`\"'"), call)
    if item is None:
        raise _not_found(kind, name)
    if item.scope.channel_id != call.channel.id:
        raise ChatError(
            tr("{name} serves other channels too, so only whoever runs me can change it.", name=plain(item.name))
        )
    if item.posted_by != call.person.id and not await call.moderates():
        raise ChatError(
            tr("Only a moderator of this channel, or whoever posted it, can change {name}.", name=plain(item.name))
        )
    return item


def _not_found(kind: ItemKind, name: str) -> ChatError:
    if kind == "data":
        return ChatError(tr("There is no data source {name} here. `/lore data` lists them.", name=plain(name, 80)))
    return ChatError(tr("There is no document {name} here. `/lore docs` lists them.", name=plain(name, 80)))


def _named(items: Sequence[Item], name: str, call: Call) -> Item | None:
    """Find an item by name, preferring the channel's own."""
    found = [item for item in items if name.lower() in (" ".join(item.name.lower().split()), f"item:{item.id}")]
    return max(found, key=lambda item: (item.scope.channel_id == call.channel.id, item.name == name), default=None)


def _listing(kind: ItemKind, command: str, call: Call, items: Sequence[Item]) -> str:
    contents = catalogue.contents if kind == "data" else adding.contents

    def line(item: Item) -> str:
        text = f"- {plain(item.name)}: {plain(contents(item.details))}"
        if item.scope.channel_id:
            return text
        # Translators: where a document or data source can be used.
        return f"{text}, " + (tr("for this workspace") if item.scope.workspace else tr("for all channels"))

    channel = place(call.channel)
    if not items and kind == "data":
        return tr("There is no data source in {channel}. To add one, attach it to a message to me.", channel=channel)
    if not items:
        return tr("There is no document in {channel}. To add one, attach it to a message to me.", channel=channel)
    newest = sorted(items, key=lambda item: item.time, reverse=True)[:_LISTED]
    lines = [line(item) for item in items if item in newest]
    closing = tr("`{command} remove NAME` erases one.", command=command)
    if kind == "data":
        heading = tr_n("{n} data source in {channel}", "{n} data sources in {channel}", len(items), channel=channel)
        closing += " " + tr(
            "For what I am taught about them: `/lore data teach NAME TEXT`, `/lore data notes [NAME]` or `/lore "
            "data unteach NUMBER`."
        )
    else:
        heading = tr_n("{n} document in {channel}", "{n} documents in {channel}", len(items), channel=channel)
    if len(items) > _LISTED:
        heading += "; " + tr("these are the latest {count}", count=_LISTED)
    return "\n".join([with_label(heading), "", *lines, "", closing])


async def _data(call: Call) -> CommandReply:
    if chosen := REREAD.fullmatch(call.argument):
        item = await _changeable("data", call, await _readable("data", call), chosen[1])
        return await reread(call, item, chosen[2].lower())
    if not (given := _TEACHING.fullmatch(call.argument)):
        return await _list_or_remove("data", "/lore data", call)
    reader = await call.reader()
    match given[1].lower(), given[2], given[3]:
        case "teach", str(name), str(text):
            item = _source(await reader.items("data"), name, call)
            return await teaching.teach(call, reader, item, NewNote(item.id, text))
        case "notes", name, None:
            only = _source(await reader.items("data"), name, call) if name else None
            return await teaching.listing(call, reader, only)
        case "unteach", str(number), None if number.isdecimal():
            return await teaching.unteach(call, reader, int(number))
    raise ChatError(
        tr("Write it as `/lore data teach NAME TEXT`, `/lore data notes [NAME]` or `/lore data unteach NUMBER`.")
    )


def _source(items: Sequence[Item], name: str, call: Call) -> Item:
    """Find a data source by name. Of several that belong elsewhere, none is guessed, since their readers differ."""
    if (item := _named(items, name.strip("`\"':"), call)) is None:
        raise _not_found("data", name)
    namesakes = [each for each in items if each.name == item.name and each.scope.channel_id]
    if item.scope.channel_id != call.channel.id and any(each.id != item.id for each in namesakes):
        raise ChatError(
            tr("Several sources are called {name}. Give this command in the channel of yours.", name=plain(item.name))
        )
    return item


async def _docs(call: Call) -> CommandReply:
    return await (_graph(call) if call.argument.lower() == "graph" else _list_or_remove("document", "/lore docs", call))


async def _graph(call: Call) -> CommandReply:
    models, store = call.services.models, call.services.store
    if not await call.moderates():
        raise ChatError(tr("Only a moderator of this channel can have the graph built."))
    if models is None:
        raise ChatError(tr("The graph needs a language model, and none is set up."))
    scope = await store.library.scope_of(call.channel)
    if not (calls := await models.graph_builder.calls_for(scope)):
        return CommandReply(tr("This channel's own documents add nothing more to the graph."))
    if not call.confirmed:
        question = tr_n(
            "Building the graph of this channel's documents takes about {n} model call.",
            "Building the graph of this channel's documents takes about {n} model calls.",
            calls,
        )
        # Translators: a button, of at most 75 characters, that builds a graph.
        return ask_first(question, tr("Build"), "/lore docs graph", dangerous=False)
    await store.graph.request(scope)
    return CommandReply(tr("I am building the graph in the background."))


async def _suggest(kind: ItemKind, call: Call) -> list[Suggestion]:
    """Suggest the list, and the changes that the caller may make."""
    moderates = await call.moderates()
    own = [item for item in await _readable(kind, call) if item.scope.channel_id == call.channel.id]
    removable = [item for item in own if moderates or item.posted_by == call.person.id]
    builds = kind == "document" and moderates and call.services.models
    removals = [Suggestion(f"remove item:{item.id}", f"remove {item.name}") for item in removable]
    return suggested(["list", "graph"] if builds else ["list"]) + removals


_DATA_CHANGE = Argument(
    "change",
    # Translators: at most 100 characters.
    tr_later("Write: teach NAME TEXT, notes, unteach NUMBER or remove NAME"),
    required=False,
    suggest=partial(_suggest, "data"),
)
_REMOVAL_OR_GRAPH = Argument(
    "change",
    # Translators: at most 100 characters.
    tr_later("To erase one, write: remove NAME. To build the graph, write: graph"),
    required=False,
    suggest=partial(_suggest, "document"),
)
DOCS = Command(
    "lore",
    "docs",
    # Translators: at most 100 characters.
    tr_later("List the documents here, remove one, or build their graph"),
    _docs,
    _REMOVAL_OR_GRAPH,
    confirms=True,
)
DATA = Command(
    "lore",
    "data",
    # Translators: at most 100 characters.
    tr_later("List the data sources here, teach me about one, or remove one"),
    _data,
    _DATA_CHANGE,
    confirms=True,
)
