"""Gist memory (ReadAgent, Lee et al., 2024): cut a long text into pages, shorten each once, and look a few up."""

import itertools
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from bot.agents import long_text
from bot.agents.long_text import LongText, Part, citable, plain_text
from bot.agents.task import JSON_REPLY, Result, Task
from bot.context.sources import as_data, section
from bot.llm import tokens
from bot.llm.model import ContextOverflow, UnusableReply
from bot.llm.structured import Shape, ask_for
from bot.text.markdown import counted
from bot.tools.tool import ToolContext
from memory_store import analyser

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
    parts: Sequence[Part]
    gist: str | None  # None if it is too short to need one, or there was no call left for it

    @property
    def text(self) -> str:
        return "\n".join(map(plain_text, self.parts))

    @property
    def short(self) -> str:
        return self.gist or tokens.clip(self.text, _OPENING_TOKENS)


async def gist(task: Task) -> Result:
    return await task.conclude(*await read(task.context, task.text))


async def read(context: ToolContext, question: str, file: str = "") -> tuple[Callable[[int], str], list[str]]:
    """Read a long text for a question. Return a function that renders it within a token limit, and the caveats."""
    text = await long_text.choose(context, question, file)
    pages = await _pages(context, text)
    wanted = await _look_up(context, pages, question)
    wanted += [n for n, page in enumerate(pages) if not page.gist and tokens.count(page.text) < SHORTEST][-1:]
    heading = READING.format(extent=text.extent or "all", name=as_data(text.name))

    def within(room: int) -> str:
        room -= tokens.count(heading) + 10
        full: dict[int, str] = {}
        for n in dict.fromkeys(wanted):
            page = "\n".join(citable(part, context.sources) for part in pages[n].parts)
            page = page if full else tokens.clip(page, room * 2 // 3)
            if tokens.count(page) <= room - 12 * (len(pages) - len(full) - 1) or not full:
                full[n], room = page, room - tokens.count(page) - 5
        gists = _gists(pages, room, skip=full)
        lines = [f"Page {n + 1}, in full:\n{full[n]}" if n in full else gists[n] for n in range(len(pages))]
        return section("result", [heading, *filter(None, lines)] if pages else [])

    caveats = [f"I read only {text.extent}."] if text.extent else []
    if unread := sum(not page.gist and n not in wanted for n, page in enumerate(pages)):
        caveats.append(f"Of {counted(unread, 'page')} I saw only the start. Ask again, and I read on.")
    return within, caveats


async def _pages(context: ToolContext, text: LongText) -> list[Page]:
    """Split a text into pages with gists, reusing stored ones so that a second question pays only for new text."""
    known = await context.store.gists.of(text.kind, [part.id for part in text.parts])
    pages: list[Page] = []
    for stored, run in itertools.groupby(text.parts, lambda part: known.get(part.id)):
        parts = list(run)
        if stored:
            pages.append(Page(parts, stored[1]))
        while parts and not stored:
            context.progress.work_on(f"reading page {len(pages) + 1}", long=True)
            end = await _page_end(context, parts)
            page, parts = Page(parts[:end], None), parts[end:]
            # A thread's last page may yet grow.
            growing = not parts and page.parts[-1] is text.parts[-1] and tokens.count(page.text) < SHORTEST
            pages.append(page if growing else await _shortened(context, text, page))
    return pages


async def _page_end(context: ToolContext, parts: Sequence[Part]) -> int:
    """Return how many parts make the next page. The model picks among the breaks that give it a fair size."""
    totals = itertools.accumulate(tokens.count(plain_text(part)) for part in parts)
    sizes = list(itertools.takewhile(lambda size: size <= LONGEST, totals))
    breaks = [n for n, size in enumerate(sizes, 1) if size >= SHORTEST]
    if len(breaks) > 1 and len(sizes) < len(parts) and context.budget.affords(3):
        lines = (
            as_data(plain_text(part)) + (f"\n(break {n})" if n in breaks else "")
            for n, part in enumerate(parts[: len(sizes) + 1], 1)
        )
        with suppress(UnusableReply, ContextOverflow):
            if (label := (await ask_for(_Break, context.utility, PAGINATE, section("result", lines))).label) in breaks:
                return label
    return max(len(sizes), 1)


async def _shortened(context: ToolContext, text: LongText, page: Page) -> Page:
    if context.budget.affords(2):
        with suppress(UnusableReply, ContextOverflow):
            limit = min(2 * LONGEST, context.utility.max_prompt_tokens - 150)
            shown = section("result", [tokens.clip(as_data(page.text), limit)])
            short = tokens.clip((await ask_for(_Gist, context.utility, SHORTEN, shown)).gist, _GIST_TOKENS)
            await context.store.gists.add(text.kind, [part.id for part in page.parts], short)
            return Page(page.parts, short)
    return page


async def _look_up(context: ToolContext, pages: Sequence[Page], question: str) -> list[int]:
    """Ask the model which pages to read in full. If it names none, take those with most of the question's words."""
    if len(pages) > 2 and context.budget.affords():
        context.progress.work_on("choosing pages", long=True)
        asked = section("question", [as_data(question)])
        gists = _gists(pages, context.reading_tokens - tokens.count(LOOK_UP + asked))
        with suppress(UnusableReply, ContextOverflow):
            shown = section("result", filter(None, gists))
            reply = await ask_for(_Pages, context.model, LOOK_UP, f"{shown}\n\n{asked}")
            if named := [number - 1 for number in reply.pages if 0 < number <= len(pages)]:
                return named[:LOOKED_UP]
    words = set(analyser.terms(question))
    return sorted(range(len(pages)), key=lambda n: -len(words.intersection(analyser.terms(pages[n].text))))[:2]


def _gists(pages: Sequence[Page], room: int, skip: Container[int] = ()) -> list[str]:
    """Return a line for each page, in equal shares of `room`. It is empty if skipped or if the share is too small."""
    share = room // (sum(n not in skip for n in range(len(pages))) or 1) - 1
    lines = (f"Page {n + 1}: {as_data(page.short)}" for n, page in enumerate(pages))
    return [tokens.clip(line, share) if n not in skip and share > 6 else "" for n, line in enumerate(lines)]
