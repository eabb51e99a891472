"""`lorebot docs`."""

import difflib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, get_args

import typer

from adapters.terminal.platform import TerminalPlatform, printable
from bot.access import read_access
from bot.config.settings import Settings
from bot.documents import adding, reading
from bot.documents.origins import folders, syncing
from bot.documents.origins.bounds import Bounds
from bot.documents.origins.run import Outcome, Run
from bot.errors import InputError, OperatorError
from bot.execution.child_process import ChildProcess
from bot.llm.model import ModelError
from bot.services import Services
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
from lorebot.embedding import embed_all, searching
from lorebot.printing import confirm, print_rows, progress
from memory_store.opening import open_store
from memory_store.secrets.setting import unmasked_for
from memory_store.store import Store

app = typer.Typer(no_args_is_help=True)


@app.command()
@blocking
async def add(
    paths: Annotated[list[str], typer.Argument(help="Files, folders and the addresses of sites.")],
    channel: InChannel = None,
    workspace: InWorkspace = None,
    all_channels: Everywhere = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep the folders in sync, as sites are.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add documents, or update those that have changed."""
    settings, options = start(), ScopeOptions(channel, workspace, all_channels)
    local = list(map(Path.expanduser, (Path(path) for path in paths if "://" not in path)))
    try:
        origins = [str(Bounds.of(path).start) for path in paths if "://" in path]
        origins += map(folders.origin_name, local if watch else [])
    except InputError as error:
        raise OperatorError(printable(str(error))) from None
    async with open_app(settings, with_model=False) as opened, ChildProcess(settings.file_memory_mb) as child:
        store = opened.services.store
        scope = await scope_to_add_to(store, settings, options)
        with _shown_run(store, settings, child) as run:
            await folders.add(run, scope, [] if watch else local)
            for name in dict.fromkeys(origins):
                await syncing.add(run, scope, name)
        await _embed_new(opened.services)
    _report(run, as_json, with_removed=bool(origins))
    if not origins and not any(run.counts[outcome] for outcome in ("added", "updated", "unchanged")):
        raise OperatorError(f"There is no document there. lorebot reads {reading.KINDS}.")


@app.command()
@blocking
async def sync(as_json: AsJson = False) -> None:
    """Bring every site and watched folder up to date."""
    settings = start()
    async with open_app(settings, with_model=False) as opened, ChildProcess(settings.file_memory_mb) as child:
        store = opened.services.store
        if not (origins := await store.library.every("origin")):
            print("Nothing is synced. Use `lorebot docs add` with a site's address, or with --watch.", file=sys.stderr)
        with _shown_run(store, settings, child) as run:
            for origin in origins:
                await syncing.sync(run, origin)
        await _embed_new(opened.services)
    _report(run, as_json, with_removed=True)


@contextmanager
def _shown_run(store: Store, settings: Settings, child: ChildProcess) -> Iterator[Run]:
    with progress() as bar:
        task = bar.add_task("Reading", total=None)
        yield Run(
            store=store,
            settings=settings,
            child=child,
            tell=lambda text: print(printable(text), file=sys.stderr),
            show_progress=lambda done, total: bar.update(task, completed=done, total=total),
        )


async def _embed_new(services: Services) -> None:
    if await services.store.vectors.count_missing():  # or else the model need not be loaded
        await embed_all(services)


def _report(run: Run, as_json: bool, *, with_removed: bool) -> None:
    counts = {key: run.counts[key] for key in get_args(Outcome) if with_removed or key != "removed"}
    rest = {"updated": "updated", "unchanged": "unchanged", "removed": "removed"}
    rest["skipped"] = "skipped, as of no known kind"
    others = "".join(f"; {counts[key]:,} {meaning}" for key, meaning in rest.items() if counts.get(key))
    print(json.dumps(counts) if as_json else f"Added {counted(counts['added'], 'document')}{others}.")
    if counts["failed"] and with_removed:
        raise OperatorError("Not everything could be read. Mend what is named above, and run this again.")
    if counts["failed"]:
        raise OperatorError(f"{counted(counts['failed'], 'file')} could not be added.")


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
        origins = await store.library.every("origin")
    for origin in (each for each in origins if scope is None or each.scope.includes(scope)):
        state = origin.details.get("problem") or "It is kept in sync."
        print(printable(f"{origin.name}: {state}"), file=sys.stderr)
    rows = [
        {
            "document": item.name,
            "scope": describe_scope(item.scope, channels),
            "contents": adding.contents(item.details),
        }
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
        async with searching(opened.services):
            for text in queries(query):
                hits = await opened.services.finder.search(access.scopes, text, limit, unmasked=unmasked_for(access))
                found = [each.passage for each in hits]
                if as_json:
                    results = [
                        {"document": p.document, "page": p.page, "text": p.titled, "link": p.link} for p in found
                    ]
                    print(json.dumps({"query": text, "results": results}), flush=True)
                    continue
                for passage in found:
                    page = f", page {passage.page}" if passage.page else ""
                    link = f"\n{passage.link}" if passage.link not in (None, passage.document) else ""
                    print(printable(f"── {passage.document}{page}{link}\n{passage.titled}\n"), flush=True)
                if not found:
                    print(printable(f"No passage matches in {access.home.name}."), file=sys.stderr)


@app.command()
@blocking
async def remove(
    name: Annotated[
        str, typer.Argument(help="As `lorebot docs list` shows it, a folder/, a site or a watched folder.")
    ],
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
        origins = await syncing.named(store, scope, name)
        synced = {origin.name for origin in origins}
        named += [item for item in every if item.details.get("origin") in synced]
        if not (own := {item.id for item in named if item.scope == scope}) and not origins:
            near = difflib.get_close_matches(name, [item.name for item in every if item.scope == scope], 1)
            hints = [f"There is one for {describe_scope(item.scope, channels)}." for item in named]
            hints += [f"Did you mean {each}?" for each in near] + ["`lorebot docs list` shows the known ones."]
            where = describe_scope(scope, channels)
            raise OperatorError(printable(f"There is no document {name} for {where}. {hints[0]}"))
        await store.library.remove([origin.id for origin in origins])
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
