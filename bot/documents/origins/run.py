"""One run of adding or syncing documents."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from bot.config.settings import Settings
from bot.execution.child_process import ChildProcess
from memory_store.records import Item, LibraryScope
from memory_store.store import Store

Outcome = Literal["added", "updated", "unchanged", "skipped", "failed", "removed"]


@dataclass(frozen=True, kw_only=True)
class Run:
    store: Store
    settings: Settings
    child: ChildProcess
    tell: Callable[[str], object]  # the operator
    show_progress: Callable[[int, int], object] = lambda done, total: None
    counts: Counter[Outcome] = field(default_factory=Counter)

    def fail(self, text: str) -> None:
        self.counts["failed"] += 1
        self.tell(text)

    async def documents_from(self, scope: LibraryScope, origin: str) -> dict[str, Item]:
        items = await self.store.library.items("document", [scope])
        return {item.name: item for item in items if item.details.get("origin") == origin}

    async def remove(self, documents: list[Item]) -> None:
        self.counts["removed"] += (await self.store.library.remove([item.id for item in documents])).files
