"""`lorebot data`."""

import difflib
import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from adapters.terminal.platform import printable
from bot.datasets import loading
from bot.datasets.catalogue import Added, contents
from bot.datasets.conventions import open_choices
from bot.datasets.session import DataSession
from bot.datasets.showing import size_of
from bot.errors import InputError, OperatorError, ToolError
from lorebot.app import open_app
from lorebot.channel_names import channels_by_id
from lorebot.cli.options import AsJson, blocking, start
from lorebot.cli.scopes import (
    Everywhere,
    InChannel,
    InWorkspace,
    ScopeOptions,
    describe_scope,
    scope_for,
    scope_to_add_to,
)
from lorebot.printing import print_rows, print_table, progress
from lorebot.source_passwords import password_moved
from memory_store.opening import open_store
from memory_store.records import Item
from memory_store.store import Store

app = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="As `lorebot data list` shows it.")]

_NAME = re.compile(r"(?!sqlite_)\w[\w.-]{0,62}")
_PASSWORD = re.compile(r"(://[^:/@]*:)(?!\$|env:).*(?=@)|([?&]password=)(?!\$|env:)[^&]*")


@app.command()
@blocking
async def add(
    source: Annotated[
        str, typer.Argument(help="A CSV, TSV, XLSX, JSON or SQLite file, or a postgresql:// or mysql:// URL.")
    ],
    name: Annotated[str | None, typer.Option(help="What to call it.", show_default="the file's or database's")] = None,
    channel: InChannel = None,
    workspace: InWorkspace = None,
    all_channels: Everywhere = False,
    notes: Annotated[
        Path | None,
        typer.Option(help="Descriptions, guidance and examples, in TOML.", show_default="FILE.toml, if it is there"),
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="For numbers such as 1,234.")] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="For dates such as 01/02/2024.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a data source, or replace the one of that name and scope."""
    options = ScopeOptions(channel, workspace, all_channels)
    details = _details(source, notes) | {k: v for k, v in (("decimal", decimal), ("dates", dates)) if v}
    settings = start()
    origin = _origin(details)
    name = name or loading.identifier(Path(origin.partition("?")[0]).stem)
    if not _NAME.fullmatch(name):
        raise OperatorError(f"{name!r} cannot be a name. Give --name up to 63 letters, digits, _ and -.")
    async with open_app(settings, with_model=False) as opened:
        store = opened.services.store
        scope, channels = await scope_to_add_to(store, settings, options), await channels_by_id(store)
        for item in await store.library.every("data"):
            if item.name.lower() == name.lower() and (item.scope == scope or not item.attachment_id):
                if item.scope != scope or item.attachment_id or item.name != name:
                    where = describe_scope(item.scope, channels)
                    raise OperatorError(
                        f"There is a source {item.name} for {where}. Remove it, or give another --name."
                    )
                print(f"Replacing the source {name}.", file=sys.stderr)
        try:
            with password_moved(name, details) as details, progress() as bar:
                bar.add_task(printable(f"Reading {origin}"), total=None)
                added = await opened.services.catalogue.add(scope, name, details)
        except InputError as error:
            raise OperatorError(printable(f"{origin} was not added. {error}")) from None
    if "env_file" in details:
        print(printable(f"Its password is kept in {details['env_file']}, and not in the database."), file=sys.stderr)
    _report(added, f"Added {name} for {describe_scope(scope, channels)}", as_json)


@app.command("list")
@blocking
async def list_(
    channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False, as_json: AsJson = False
) -> None:
    """List all data sources, or those that can be read within a scope."""
    settings, options = start(), ScopeOptions(channel, workspace, all_channels, required=False)
    async with open_store(settings.database) as store:
        channels = await channels_by_id(store)
        rows = [
            {
                "name": name,
                "scope": describe_scope(item.scope, channels),
                "contents": contents(item.details),
                "origin": _origin(item.details),
            }
            for name, item in (await _sources(store, options)).items()
        ]
    print_rows(rows, as_json, "No data sources. Add one with `lorebot data add`.")


@app.command(context_settings={"ignore_unknown_options": True})  # SQL may start with -- and a comment
@blocking
async def query(
    name: Name, sql: Annotated[str, typer.Argument(help="One SELECT statement.")], as_json: AsJson = False
) -> None:
    """Run SQL under the same guards as the bot's own queries."""
    async with open_app(start(), with_model=False) as opened:
        item = await _find(opened.services.store, name)
        if (source := await opened.services.catalogue.open(item, name)) is None:
            raise OperatorError(f"The files of {name} are missing. Add it again.")
        try:
            named = (await source.check(sql)).schemas
            items = await _sources(opened.services.store, None)
            others = [await opened.services.catalogue.open(i, n) for n, i in items.items() if n.lower() in named]
            result = (await DataSession([source, *filter(None, others)]).query(source, sql))[1].result
        except (InputError, ToolError) as error:
            raise OperatorError(printable(f"The query failed: {error}")) from None
    if as_json:
        print(json.dumps(vars(result)))
    else:
        print_table(result.columns, result.rows)
        rest = "; the rest are left out" if result.truncated else ""
        print(f"{size_of(result)}{rest}.", file=sys.stderr)


@app.command()
@blocking
async def refresh(name: Name) -> None:
    """Load or profile a source again now."""
    async with open_app(start(), with_model=False) as opened:
        item = await _find(opened.services.store, name)
        if item.attachment_id:
            raise OperatorError(f"{name} was posted in chat. To update it, post the file there again.")
        try:
            _report(await opened.services.catalogue.refresh(item), f"Refreshed {name}", as_json=False)
        except InputError as error:
            raise OperatorError(printable(f"{name} stays as it was. {error}")) from None


@app.command()
@blocking
async def remove(
    name: Name, channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False
) -> None:
    """Erase the bot's copy of a source, and what it knows of it. The original stays."""
    settings, options = start(), ScopeOptions(channel, workspace, all_channels, required=False)
    async with open_store(settings.database) as store:
        await store.library.remove([(await _find(store, name, options)).id])
    print(printable(f"Removed {name}."))


def _details(source: str, notes: Path | None) -> dict[str, str]:
    source = source.removeprefix("sqlite:///")
    if "://" in source:
        details = {"url": source}
    else:
        path = Path(source).expanduser().absolute()
        if not path.is_file():
            raise OperatorError(f"{_masked(source)} is not a file. Give the path of one, or a database's URL.")
        details, beside = {"path": str(path)}, path.with_suffix(".toml")
        notes = notes or (beside if beside.is_file() and beside != path else None)
    return details | ({"notes": str(notes.expanduser().absolute())} if notes else {})


async def _sources(store: Store, options: ScopeOptions | None) -> dict[str, Item]:
    """Return the data sources by name. A posted file's name is prefixed with its channel's id."""
    items, channels = await store.library.every("data"), await channels_by_id(store)
    if options and options.given:
        scope = await scope_for(store, options)
        items = [item for item in items if item.scope.includes(scope)]
    return {
        f"{channels[i.scope.channel_id or 0].external_id}/{i.name}" if i.attachment_id else i.name: i for i in items
    }


async def _find(store: Store, name: str, options: ScopeOptions | None = None) -> Item:
    sources = await _sources(store, options)
    if name not in sources:
        near = [each for each in sources if each.endswith(f"/{name}")] or difflib.get_close_matches(name, sources, 1)
        hint = f"Did you mean {' or '.join(near)}?" if near else "`lorebot data list` shows the known ones."
        raise OperatorError(printable(f"There is no data source {name}. {hint}"))
    return sources[name]


def _report(added: Added, done: str, as_json: bool) -> None:
    choices = open_choices(added.item).items()
    remarks = [
        *added.remarks,
        *(f"To settle it, add it with --{o} {one} or --{o} {other}." for o, (one, other) in choices),
    ]
    for remark in remarks:
        print(printable(remark), file=sys.stderr)
    fields = {"name": added.item.name, "contents": added.contents, "remarks": remarks}
    print(json.dumps(fields) if as_json else printable(f"{done}: {added.contents}."))


def _origin(details: Mapping[str, str]) -> str:
    return _masked(details["url"]) if "url" in details else details.get("path", "chat")


def _masked(url: str) -> str:
    return _PASSWORD.sub(lambda found: f"{found[1] or found[2]}***", url)
