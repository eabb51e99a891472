"""The documents that one question may read, and the passages of them that the model is shown."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from bot.config.settings import Settings
from bot.context.sources import Sources, as_data, section
from bot.documents import reading
from bot.documents.finder import Finder
from bot.documents.reranking import rerank
from bot.documents.vision import MOST_PICTURES, Picture
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.llm import tokens
from bot.llm.model import Model
from memory_store.records import Item, Passage
from memory_store.store import Store

log = logging.getLogger(__name__)

INSTRUCTIONS = """\
<documents> has passages from the team's files, and search_documents finds others. After each claim from a passage, \
put its mark and a few of its exact words, like [d2 "up to five days"]. If the documents do not answer the question, \
say that they are silent on it."""

PASSAGES = 6
NAMES = 12
_RERANKED = 10
_WHOLE = 12  # passages; an attached document of no more is shown in order
_FIGURES_AMONG, _FIGURES = 3, 2  # of so many best passages, so many pages are shown as images
_PICTURE_SECONDS = 20


@dataclass
class PassageSection:
    heading: str
    passages: Sequence[Passage]  # the best first
    sources: Sources
    share: float
    instructions: str = INSTRUCTIONS

    def within(self, room: int) -> tuple[str, str]:
        lines = [tokens.clip(as_data(self.heading), room // 4)]
        return section("documents", lines + fitted(self.passages, self.sources, room - tokens.count(lines[0]))), ""


def fitted(passages: Sequence[Passage], sources: Sources, room: int) -> list[str]:
    """Format the passages that fit in `room` tokens, in document order. The best is clipped if need be."""
    lines: dict[Passage, str] = {}
    for passage in passages:
        line = sources.passage(passage) if lines else tokens.clip(sources.passage(passage), room - 1)
        if (size := tokens.count(line) + 1) <= room:
            room -= size
            lines[passage] = line
    sources.reading(lines)
    documents = [passage.item_id for passage in lines]
    return [lines[p] for p in sorted(lines, key=lambda p: (documents.index(p.item_id), p.position))]


class DocumentSession:
    """Searches the documents for one question. `judge` is the model that reranks, if the channel wants that."""

    def __init__(
        self,
        store: Store,
        finder: Finder,
        settings: Settings,
        sources: Sources,
        judge: Model | None,
        pictures: list[Picture],
    ) -> None:
        self._store = store
        self._finder = finder
        self._settings = settings
        self._sources = sources
        self._scopes = sources.access.scopes
        self._judge = judge
        self._attached: Sequence[Item] = ()
        self.count = 0
        self.pictures = pictures  # shown to the model; pages with figures are added

    async def prompt_section(self, text: str, attached: Sequence[Item]) -> PassageSection | None:
        """Return the section of relevant and attached passages, or None if there are no documents."""
        if not self._scopes:
            return None
        self.count, names = await self._store.library.names("document", self._scopes, NAMES)
        if not self.count:
            return None
        self._attached = attached
        passages = await self._of_attached(text, attached)
        share = 0.7 if passages else 0.5
        passages = list(dict.fromkeys([*passages, *await self.search(text, only_relevant=True)]))
        await self.add_page_images(passages)
        more = self.count - len(names)
        heading = f"Files: {', '.join(names)}" + (f", and {more:,} more" if more > 0 else "")
        return PassageSection(heading, passages, self._sources, share if passages else 0.1)

    async def search(
        self, text: str, *, only_relevant: bool = False, judged: bool = True, within: Sequence[int] = ()
    ) -> list[Passage]:
        found = await self._finder.search(self._scopes, text, _RERANKED if self._judge else PASSAGES, within)
        if only_relevant and not any(each.relevant for each in found):
            return []
        if self._judge is None or not judged:
            return [each.passage for each in found if each.relevant or not only_relevant]
        self._sources.evidence.passages.update(each.passage.id for each in found)
        passages = [each.passage for each in found]
        return (await rerank(self._judge, text, passages, self._settings.context_tokens))[:PASSAGES]

    async def named(self, name: str) -> list[int]:
        items = await self._store.library.items("document", self._scopes)
        return [item.id for item in items if name.lower() in item.name.lower()]

    async def meant_by(self, text: str) -> list[int]:
        """Return the ids of the documents attached to the question, or else of those that it names in full."""
        items = self._attached or await self._store.library.items("document", self._scopes)
        return [item.id for item in items if self._attached or PurePosixPath(item.name).name.lower() in text.lower()]

    async def nearest_passages(self, text: str, limit: int) -> list[Passage]:
        """Return the best passages, relevant or not, and those of any attached file."""
        found = [each.passage for each in await self._finder.search(self._scopes, text, limit // 2)]
        return list(dict.fromkeys(found + await self._of_attached(text, self._attached)))[:limit]

    async def add_page_images(self, passages: Sequence[Passage]) -> None:
        pages = {(p.document, p.page or 1): p for p in passages[:_FIGURES_AMONG] if p.figure}
        for (name, page), passage in list(pages.items())[:_FIGURES]:
            label = f"page {page} of {name}"
            if len(self.pictures) >= MOST_PICTURES or {label, name} & {picture.label for picture in self.pictures}:
                continue
            for item in await self._store.library.items("document", self._scopes, name):
                if item.id == passage.item_id and "content" in item.files:
                    await self._store.files.fetch(item)
                    job = partial(reading.picture, item.files["content"], PurePosixPath(name).suffix.lower(), page)
                    try:
                        async with ChildProcess(self._settings.file_memory_mb) as child:
                            self.pictures.append(Picture(label, await child.run(job, _PICTURE_SECONDS), is_read=True))
                    except InputError as error:
                        log.warning("Page %d of document %d has no picture. %s", page, item.id, error)
                    self._sources.reading([passage])

    async def _of_attached(self, text: str, attached: Sequence[Item]) -> list[Passage]:
        """Return each attached file's best passages, then its first ones, for a question such as "what is this?"."""
        best, openings = [], []
        for item in attached:
            found = await self._finder.search(self._scopes, text, PASSAGES // len(attached) + 1, [item.id])
            best += [each.passage for each in found]
            openings += await self._store.passages.of(item.id, _WHOLE)
        return best + sorted(openings, key=lambda passage: passage.position)
