"""Adding sites and watched folders, and syncing them.

Each is a library item of the kind "origin", named by its address or path, and its documents carry that name.
"""

import logging
from contextlib import suppress
from pathlib import Path

from bot.config.settings import Settings
from bot.documents.origins import folders
from bot.documents.origins.bounds import Bounds
from bot.documents.origins.run import Run
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from memory_store.records import Item, LibraryScope, NewItem
from memory_store.store import Store

log = logging.getLogger(__name__)


async def add(run: Run, scope: LibraryScope, name: str) -> None:
    """Read a site or folder, and sync it from now on. A new one that gives no document is not kept."""
    library = run.store.library
    known = await library.items("origin", [scope], name)
    origin = known[0] if known else await library.put(NewItem("origin", scope, name, "", {}, {}))
    if origin and not await sync(run, origin) and not known and not await run.documents_from(scope, name):
        await library.remove([origin.id])


async def sync(run: Run, origin: Item) -> bool:
    """Bring an origin's documents up to date, and return whether that worked. A failure removes nothing."""
    library, details = run.store.library, {}
    # Until it ends, the origin has no details. So after a crash, the next crawl follows every link again.
    started = await library.put(NewItem("origin", origin.scope, origin.name, "", {}, {}), updating=origin)
    if started is None:  # it has been removed, or another process has begun
        return True
    try:
        if "://" in origin.name:
            from bot.documents.origins import crawl  # aiohttp is too slow to import for every command

            details["retry"] = " ".join(await crawl.sync(run, origin))
        else:
            await folders.sync(run, origin)
    except InputError as error:
        details["problem"] = f"The last sync failed, and removed nothing. {error}"
        run.fail(f"{origin.name} could not be synced, and nothing was removed. {error}")
    ended = await library.put(NewItem("origin", origin.scope, origin.name, "", details, {}), updating=started)
    if not ended and not await library.items("origin", [origin.scope], origin.name):  # it was removed meanwhile
        await run.remove([*(await run.documents_from(origin.scope, origin.name)).values()])
    return "problem" not in details


async def named(store: Store, scope: LibraryScope, name: str) -> list[Item]:
    """Return the origins that an operator means by an address or a path. A closing / takes in the sites below."""
    meant = _full_name(name).rstrip("/")
    below = f"{meant}/" if "://" in name and name.endswith("/") else ()
    origins = await store.library.items("origin", [scope])
    return [origin for origin in origins if origin.name.rstrip("/") == meant or origin.name.startswith(below)]


async def due(store: Store, settings: Settings, now: float) -> list[int]:
    origins = await store.library.every("origin") if settings.docs_sync_hours else []
    return [origin.id for origin in origins if now - origin.time >= settings.docs_sync_hours * 3600]


async def on_schedule(store: Store, settings: Settings, origin_id: int) -> None:
    for origin in await store.library.every("origin"):
        if origin.id == origin_id:
            async with ChildProcess(settings.file_memory_mb) as child:
                run = Run(store=store, settings=settings, child=child, tell=log.warning)
                await sync(run, origin)
            log.info("Synced %s: %s", origin.name, dict(+run.counts))


def _full_name(name: str) -> str:
    with suppress(InputError):
        return str(Bounds.of(name).start)
    return str(Path(name).expanduser().absolute())
