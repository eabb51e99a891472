"""The documents that one question may read, and the passages of them that the model is shown."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import PurePosixPath

from bot.config.settings import Settings
from bot.context.fit import Section, those_that_fit
from bot.context.render import Renderer
from bot.documents import reading
from bot.documents.finder import Finder
from bot.documents.reranking import rerank
from bot.documents.vision import MOST_PICTURES
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.llm.model import Model
from bot.llm.part import Citable, Part, Picture
from bot.text.file_marks import without_file_marks
from bot.translation import ENGLISH, speaking
from memory_store.reader import Reader
from memory_store.records import Item, Passage
from memory_store.secrets.setting import unmasked_for

log = logging.getLogger(__name__)

INSTRUCTIONS = """\
The team has files. <documents> has any passages that bear on the question, and search_documents finds others. One \
that was posted in chat may be just one member's own file. After each claim from a file, put its mark and a few of \
its exact words, like [d2 "up to five days"]. If the question is about the documents and they do not answer it, say \
that they are silent on it."""

PASSAGES = 6
_RERANKED = 10
_WHOLE = 12  # passages; an attached document of no more is shown in order
_FIGURES_AMONG, _FIGURES = 3, 2  # of so many best passages, so many pages are shown as images
_PICTURE_SECONDS = 20
_IN_PASSAGES = "(it is in the passages)"


class DocumentSession:
    """Searches the documents for one question. `judge` is the model that reranks, if the channel wants that."""

    def __init__(
        self,
        reader: Reader,
        finder: Finder,
        settings: Settings,
        render: Renderer,
        judge: Model | None,
        pictures: list[Picture],
    ) -> None:
        self._reader = reader
        self._search = partial(finder.search, render.access.scopes, unmasked=unmasked_for(render.access))
        self._settings = settings
        self._render = render
        self._judge = judge
        self._attached: Sequence[Item] = ()
        self._pictures = pictures  # all that the model may be shown; pages with figures are added
        self._pages: dict[Passage, Picture] = {}
        self.count = 0

    async def passages_for(self, asked: Part, texts: Sequence[str], attached: Sequence[Item]) -> list[Passage]:
        """Return the attached files' passages and then those that are relevant to one of some texts, the best first."""
        self.count = await self._reader.count("document")
        if not self.count:
            return []
        self._attached = attached
        most = _RERANKED if self._judge else PASSAGES
        searches = [await self._search(text, most) for text in dict.fromkeys(texts)]
        relevant = [found for found in searches if any(each.relevant for each in found)]
        in_turn = (each for rank in zip_longest(*relevant) for each in rank if each and (each.relevant or self._judge))
        found = await self._best(asked, [*dict.fromkeys(each.passage for each in in_turn)][:most])
        passages = [*dict.fromkeys([*await self._of_attached(texts[0], attached), *found])]
        await self.add_page_images(passages)
        return passages

    def section(self, passages: Sequence[Passage], share: float | None = None) -> Section:
        share = share or (0.7 if self._attached else 0.5)
        return Section(name="documents", lines=partial(self.fitted, passages), share=share, instructions=INSTRUCTIONS)

    def fitted(self, passages: Sequence[Passage], room: int, shown: Collection[Citable] = ()) -> list[Part]:
        """Return the passages that fit in `room` tokens, in document order. The best is clipped if need be."""
        lines = {passage: self._render.passage(passage) for passage in passages if passage not in shown}
        for n, (passage, line) in enumerate(lines.items()):
            pictures = (self._pages[passage],) if passage in self._pages else ()
            lines[passage] = replace(line if n else line.clipped(room - 1), pictures=pictures)
        taken = set(map(id, those_that_fit(lines.values(), room)))
        documents = [passage.item_id for passage in lines]
        ordered = sorted(lines, key=lambda passage: (documents.index(passage.item_id), passage.position))
        return [lines[passage] for passage in ordered if id(lines[passage]) in taken]

    async def search(self, text: str, asked: Part | None = None, within: Sequence[int] = ()) -> list[Passage]:
        """Return the best passages for a text. They are reranked only for a question that is `asked`."""
        found = await self._search(text, _RERANKED if self._judge else PASSAGES, within)
        return await self._best(asked, [each.passage for each in found])

    async def named(self, name: str) -> list[Item]:
        items = await self._reader.items("document")
        return [item for item in items if name.lower() in item.name.lower()]

    async def meant_by(self, text: str) -> list[Item]:
        """Return the documents that a question names in full, or else those that were attached last."""
        items = await self._reader.items("document")
        named = [item for item in items if PurePosixPath(item.name).name.lower() in without_file_marks(text).lower()]
        return named or list(self._attached)

    async def nearest_passages(self, text: str, limit: int) -> list[Passage]:
        """Return the best passages, relevant or not, and those of any attached file."""
        found = [each.passage for each in await self._search(text, limit // 2)]
        return list(dict.fromkeys(found + await self._of_attached(text, self._attached)))[:limit]

    async def add_page_images(self, passages: Sequence[Passage]) -> None:
        """Draw the pages of the best passages that have a figure. Each then goes with its passage."""
        pages = {(p.document, p.page or 1): p for p in reversed(passages[:_FIGURES_AMONG]) if p.figure}
        for (name, page), passage in list(pages.items())[::-1][:_FIGURES]:
            label = f"page {page} of {name}"
            if len(self._pictures) >= MOST_PICTURES or {label, name} & {picture.label for picture in self._pictures}:
                continue
            for item in await self._reader.items("document", name):
                if item.id == passage.item_id and "content" in item.files:
                    await self._reader.fetch(item)
                    job = partial(reading.picture, item.files["content"], PurePosixPath(name).suffix.lower(), page)
                    try:
                        with speaking(ENGLISH):  # for the log
                            async with ChildProcess(self._settings.file_memory_mb) as child:
                                jpeg = await child.run(job, _PICTURE_SECONDS)
                        self._pages[passage] = Picture(label, jpeg, _IN_PASSAGES)
                        self._pictures.append(self._pages[passage])
                    except InputError as error:
                        log.warning("Page %d of document %d has no picture. %s", page, item.id, error)

    async def _best(self, asked: Part | None, passages: Sequence[Passage]) -> list[Passage]:
        """Rerank passages if the channel wants that, and put those last whose file has a newer one of its name."""
        if self._judge and asked:
            passages = (await rerank(self._judge, asked, passages, self._settings.memory_tokens))[:PASSAGES]
        return sorted(passages, key=lambda passage: bool(passage.posting and passage.posting.is_superseded))

    async def _of_attached(self, text: str, attached: Sequence[Item]) -> list[Passage]:
        """Return each attached file's best passages, then its first ones, for a question such as "what is this?"."""
        best, openings = [], []
        for item in attached:
            found = await self._search(text, PASSAGES // len(attached) + 1, [item.id])
            best += [each.passage for each in found]
            openings += await self._reader.passages_of(item.id, _WHOLE)
        return best + sorted(openings, key=lambda passage: passage.position)
