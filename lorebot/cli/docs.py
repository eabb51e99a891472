"""`lorebot docs`."""

import difflib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from adapters.terminal.platform import TerminalPlatform, printable
from bot.access import read_access
from bot.documents import adding, reading
from bot.errors import InputError, OperatorError
from bot.execution.child_process import ChildProcess
from bot.llm.model import ModelError
from bot.text.markdown import counted
from lorebot.app import open_app
from lorebot.channel_names import channel_named, channels_by_id
from lorebot.cli.options import AsJson, ChannelName, Limit, Query, Yes, blocking, queries, start
from lorebot.cli.scopes import (
    Everywhere,
    InChannel,
    InWorkspace,
    ScopeOptions,
    describe_scope,
    scope_for,
    scope_to_add_to,
)
from lorebot.embedding import embed_all
from lorebot.printing import confirm, print_rows, progress
from memory_store.opening import open_store

app = typer.Typer(no_args_is_help=True)

_NOT_DOCUMENTS = ("node_modules", "__pycache__")


@app.command()
@blocking
async def add(
    paths: Annotated[list[Path], typer.Argument(help="Files and folders.")],
    channel: InChannel = None,
    workspace: InWorkspace = None,
    all_channels: Everywhere = False,
    as_json: AsJson = False,
) -> None:
    """Add documents, or update those that have changed."""
    settings, options = start(), ScopeOptions(channel, workspace, all_channels)
    counts = Counter(dict.fromkeys(("added", "updated", "unchanged", "skipped", "failed"), 0))
    files = list(dict.fromkeys(_files(paths, counts)))
    taken: dict[str, Path] = {}
    async with open_app(settings, with_model=False) as opened, ChildProcess(settings.file_memory_mb) as child:
        store = opened.services.store
        scope = await scope_to_add_to(store, options)
        with progress() as bar:
            for name, path in bar.track(files, description="Reading"):
                try:
                    if taken.setdefault(name, path) != path:
                        raise InputError(f"{taken[name]} has the same name. Add the folder that holds both.")
                    if store.files.is_own(path) or not path.is_file():
                        raise InputError("It is lorebot's own store." if path.is_file() else "There is no such file.")
                    added = await adding.add(store, settings, child, scope, name, path)
                except InputError as error:
                    counts["failed"] += 1
                    print(printable(f"{path} was not added. {error}"), file=sys.stderr)
                else:
                    counts[added.outcome] += 1
                    for remark in added.remarks:
                        print(printable(f"{path}: {remark}"), file=sys.stderr)
        await embed_all(opened.services)
    rest = {"updated": "updated", "unchanged": "unchanged", "skipped": "skipped, as of no known kind"}
    others = "".join(f"; {counts[key]:,} {meaning}" for key, meaning in rest.items() if counts[key])
    print(json.dumps(counts) if as_json else f"Added {counted(counts['added'], 'document')}{others}.")
    if counts["failed"]:
        raise OperatorError(f"{counted(counts['failed'], 'file')} could not be added.")
    if not files:
        raise OperatorError(f"There is no document there. lorebot reads {reading.KINDS}.")


def _files(paths: Sequence[Path], counts: Counter[str]) -> Iterator[tuple[str, Path]]:
    """Yield each file's document name and path. In folders, hidden files and Office's lock files are skipped."""

    def fail(error: OSError) -> None:
        counts["failed"] += 1
        print(printable(f"{error.filename} was not added. It cannot be read ({error.strerror})."), file=sys.stderr)

    for given in map(Path.expanduser, paths):
        if not given.is_dir():
            yield printable(given.name), given
            continue
        for folder, folders, names in os.walk(given, onerror=fail):
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_DOCUMENTS)
            for link in filter(Path.is_symlink, (Path(folder, name) for name in folders)):
                print(printable(f"{link} is a link to a folder, and was left out. Add it by name."), file=sys.stderr)
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if path.suffix.lower() in reading.READERS and (path.suffix or path.name.isupper()):
                    yield printable(path.relative_to(given).as_posix()), path
                else:
                    counts["skipped"] += 1


@app.command("list")
@blocking
async def list_(
    channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False, as_json: AsJson = False
) -> None:
    """List all documents, or those that can be read within a scope."""
    settings, options = start(), ScopeOptions(channel, workspace, all_channels, required=False)
    async with open_store(settings.database) as store:
        scope = await scope_for(store, options) if options.given else None
        items, channels = await store.library.every("document"), await channels_by_id(store)
    rows = [
        {"document": item.name, "scope": describe_scope(item.scope, channels), "contents": item.details["contents"]}
        for item in items
        if scope is None or item.scope.includes(scope)
    ]
    print_rows(rows, as_json, "No documents. Add some with `lorebot docs add`.")


@app.command()
@blocking
async def search(query: Query, channel: ChannelName = "terminal", limit: Limit = 10, as_json: AsJson = False) -> None:
    """Find passages, ranked as for an answer."""
    settings = start()
    async with open_app(settings, with_model=False) as opened:
        store = opened.services.store
        access = await read_access(settings, store, TerminalPlatform(), await channel_named(store, channel), "operator")
        await embed_all(opened.services, at_most=2000)
        for text in queries(query):
            found = [each.passage for each in await opened.services.finder.search(access.scopes, text, limit)]
            if as_json:
                results = [{"document": each.document, "page": each.page, "text": each.titled} for each in found]
                print(json.dumps({"query": text, "results": results}), flush=True)
                continue
            for passage in found:
                page = f", page {passage.page}" if passage.page else ""
                print(printable(f"── {passage.document}{page}\n{passage.titled}\n"), flush=True)
            if not found:
                print(printable(f"No passage matches in {access.home.name}."), file=sys.stderr)


@app.command()
@blocking
async def remove(
    name: Annotated[str, typer.Argument(help="As `lorebot docs list` shows it, or a folder with a / at its end.")],
    channel: InChannel = None,
    workspace: InWorkspace = None,
    all_channels: Everywhere = False,
) -> None:
    """Erase a document and all that was drawn from it. The original stays."""
    settings, options = start(), ScopeOptions(channel, workspace, all_channels)
    async with open_store(settings.database) as store:
        scope = await scope_for(store, options)
        every, channels = await store.library.every("document"), await channels_by_id(store)
        named = [item for item in every if item.name == name or (name.endswith("/") and item.name.startswith(name))]
        if not (own := [item.id for item in named if item.scope == scope]):
            near = difflib.get_close_matches(name, [item.name for item in every if item.scope == scope], 1)
            hints = [f"There is one for {describe_scope(item.scope, channels)}." for item in named]
            hints += [f"Did you mean {each}?" for each in near] + ["`lorebot docs list` shows the known ones."]
            where = describe_scope(scope, channels)
            raise OperatorError(printable(f"There is no document {name} for {where}. {hints[0]}"))
        receipt = await store.library.remove(own)
    print(f"Removed {counted(receipt.files, 'document')}.")


@app.command()
@blocking
async def graph(
    channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False, yes: Yes = False
) -> None:
    """Build the graph for the modes graph-local and graph-global, after showing the number of model calls."""
    settings, options = start(), ScopeOptions(channel, workspace, all_channels)
    async with open_app(settings) as opened:
        store, models = opened.services.store, opened.services.models
        if models is None:
            raise OperatorError("The graph needs a language model. Set OPENAI_API_KEY or OPENAI_BASE_URL.")
        scope = await scope_for(store, options)
        if calls := await models.graph_builder.calls_for(scope):
            confirm(f"Building the graph takes about {counted(calls, 'model call')}.", yes)
            await store.graph.request(scope)
            with progress() as bar:
                task = bar.add_task("Building", total=calls)

                async def advance() -> None:
                    bar.advance(task)

                try:
                    failures = await models.graph_builder.build(scope, advance)
                except ModelError as error:
                    raise OperatorError(f"{error} What is done is kept, so run this again to go on.") from None
            if failures:
                raise OperatorError(f"{counted(failures, 'call')} gave no usable reply. Run this again for those.")
        relations = await store.graph.relations([scope])
    reports = {relation.report_id for relation in relations} - {None}
    print(f"The graph has {counted(len(relations), 'fact')} and {counted(len(reports), 'report')}.")
