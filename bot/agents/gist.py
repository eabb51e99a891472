"""Gist memory (ReadAgent, Lee et al., 2024): cut a long text into pages, shorten each once, and look a few up."""

import itertools
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from bot.agents import long_text
from bot.agents.long_text import LongText, citable, plain_text
from bot.agents.task import JSON_REPLY, Result, Task
from bot.context.markup import as_data, section
from bot.llm import tokens
from bot.llm.model import ContextOverflow, UnusableReply
from bot.llm.part import NOTHING, Citable, Part, joined, unsourced
from bot.llm.structured import Shape, ask_for
from bot.tools.tool import ToolContext
from bot.translation import tr, tr_n
from memory_store.evidence import Evidence
from memory_store.search import analyser

SHORTEST, LONGEST = 380, 820  # tokens to a page, which is about 280 to 600 words
LOOKED_UP = 5

PAGINATE = f"""\
The <result> has numbered points, such as (break 2), at which a page could end. Choose the most natural one: where a \
scene, a topic or an argument ends. {JSON_REPLY}{{"label": 2}}."""
SHORTEN = f"""\
Shorten the page in <result> to about a fifth, in its own language. Keep its course, its names and its numbers, and \
add nothing. {JSON_REPLY}{{"gist": "..."}}."""
LOOK_UP = f"""\
The <result> has a gist of each page of a long text. Which pages must be read in full to answer the <question>? Choose \
as few as will do, and at most {LOOKED_UP}. {JSON_REPLY}{{"pages": [3, 7]}}."""
READING = "This is {extent} of {name}. Some pages are in full, and the others are shortened to their gist."

_GIST_TOKENS, _OPENING_TOKENS = 200, 50


class _Break(Shape):
    label: int


class _Gist(Shape):
    gist: str = Field(min_length=1)


class _Pages(Shape):
    pages: list[int]


@dataclass(frozen=True)
class Page:
    pieces: Sequence[Citable]
    gist: str | None  # None if it is too short to need one, or there was no call left for it

    @property
    def text(self) -> str:
        return "\n".join(map(plain_text, self.pieces))

    def saying(self, text: str) -> Part:
        return Part(text, self._evidence)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(*self.pieces)

    @property
    def short(self) -> str:
        return self.gist or tokens.clip(self.text, _OPENING_TOKENS)


async def gist(task: Task) -> Result:
    return await task.conclude(*await read(task.context, task.text, task.asked))


async def read(
    context: ToolContext, question: str, asked: Part, file: str = ""
) -> tuple[Callable[[int], Part], list[str]]:
    """Read a long text for a question. Return a function that renders it within a token limit, and the caveats."""
    text = await long_text.choose(context, question, file)
    pages = await _pages(context, text)
    wanted = await _look_up(context, pages, question, asked)
    wanted += [n for n, page in enumerate(pages) if not page.gist and tokens.count(page.text) < SHORTEST][-1:]
    heading = READING.format(extent=text.extent or "all", name=as_data(text.name))

    def within(room: int) -> Part:
        room -= tokens.count(heading) + 10
        full: dict[int, Part] = {}
        for n in dict.fromkeys(wanted):
            page = joined(
                [unsourced(f"Page {n + 1}, in full:"), *(citable(each, context.render) for each in pages[n].pieces)]
            )
            page = page if full else page.clipped(room * 2 // 3)
            if page.tokens <= room - 12 * (len(pages) - len(full) - 1) or not full:
                full[n], room = page, room - page.tokens - 1
        lines = [full.get(n, gist) for n, gist in enumerate(_gists(pages, room, skip=full))]
        return section("result", [pages[0].saying(heading), *lines] if pages else [])

    caveats = [text.caveat] if text.caveat else []
    if unread := sum(not page.gist and n not in wanted for n, page in enumerate(pages)):
        caveats.append(
            tr_n(
                "I only skimmed {n} page. Ask again, and I will read on.",
                "I only skimmed {n} pages. Ask again, and I will read on.",
                unread,
            )
        )
    return within, caveats


async def _pages(context: ToolContext, text: LongText) -> list[Page]:
    """Split a text into pages with gists, reusing stored ones so that a second question pays only for new text."""
    known = await context.reader.gists(text.kind, text.pieces)
    pages: list[Page] = []
    for stored, run in itertools.groupby(text.pieces, lambda piece: known.get(piece.id)):
        pieces = list(run)
        if stored:
            pages.append(Page(pieces, stored[1]))
        while pieces and not stored:
            context.progress.work_on(tr("reading page {page}", page=len(pages) + 1), long=True)
            end = await _page_end(context, pieces)
            page, pieces = Page(pieces[:end], None), pieces[end:]
            # A thread's last page may yet grow.
            growing = not pieces and page.pieces[-1] is text.pieces[-1] and tokens.count(page.text) < SHORTEST
            pages.append(page if growing else await _shortened(context, text, page))
    return pages


async def _page_end(context: ToolContext, pieces: Sequence[Citable]) -> int:
    """Return how many pieces make the next page. The model picks among the breaks that give it a fair size."""
    totals = itertools.accumulate(tokens.count(plain_text(piece)) for piece in pieces)
    sizes = list(itertools.takewhile(lambda size: size <= LONGEST, totals))
    breaks = [n for n, size in enumerate(sizes, 1) if size >= SHORTEST]
    if len(breaks) > 1 and len(sizes) < len(pieces) and context.budget.affords(3):
        lines = (
            Part(as_data(plain_text(piece)) + (f"\n(break {n})" if n in breaks else ""), Evidence.of(piece))
            for n, piece in enumerate(pieces[: len(sizes) + 1], 1)
        )
        with suppress(UnusableReply, ContextOverflow):
            if (label := (await ask_for(_Break, context.utility, PAGINATE, section("result", lines))).label) in breaks:
                return label
    return max(len(sizes), 1)


async def _shortened(context: ToolContext, text: LongText, page: Page) -> Page:
    if context.budget.affords(2):
        with suppress(UnusableReply, ContextOverflow):
            limit = min(2 * LONGEST, context.utility.max_prompt_tokens - 150)
            shown = section("result", [page.saying(as_data(page.text)).clipped(limit)])
            short = tokens.clip((await ask_for(_Gist, context.utility, SHORTEN, shown)).gist, _GIST_TOKENS)
            await context.keep_gist(text.kind, [piece.id for piece in page.pieces], short)
            return Page(page.pieces, short)
    return page


async def _look_up(context: ToolContext, pages: Sequence[Page], question: str, asked: Part) -> list[int]:
    """Ask the model which pages to read in full. If it names none, take those with most of the question's words."""
    if len(pages) > 2 and context.budget.affords():
        context.progress.work_on(tr("choosing pages"), long=True)
        gists = _gists(pages, context.reading_tokens - tokens.count(LOOK_UP) - asked.tokens)
        with suppress(UnusableReply, ContextOverflow):
            shown = section("result", gists)
            reply = await ask_for(_Pages, context.model, LOOK_UP, joined([shown, asked], "\n\n"))
            if named := [number - 1 for number in reply.pages if 0 < number <= len(pages)]:
                return named[:LOOKED_UP]
    words = set(analyser.terms(question))
    return sorted(range(len(pages)), key=lambda n: -len(words.intersection(analyser.terms(pages[n].text))))[:2]


def _gists(pages: Sequence[Page], room: int, skip: Container[int] = ()) -> list[Part]:
    """Return a line for each page, in equal shares of `room`. It is empty if skipped or if the share is too small."""
    share = room // (sum(n not in skip for n in range(len(pages))) or 1) - 1
    lines = (page.saying(f"Page {n + 1}: {as_data(page.short)}") for n, page in enumerate(pages))
    return [line.clipped(share) if n not in skip and share > 6 else NOTHING for n, line in enumerate(lines)]
