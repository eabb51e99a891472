"""Reading a page that a person linked to, or that a search returned."""

import asyncio
import codecs
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel, Field

from bot.errors import InputError, ToolError
from bot.execution.child_process import ChildProcess
from bot.llm import tokens
from bot.llm.part import Part
from bot.text.markdown import plain
from bot.tools.tool import AnyTool, Tool, ToolContext, ToolOutput
from bot.tools.web.allowed_urls import LONGEST_ADDRESS, AllowedUrls
from bot.tools.web.network import Network, Page
from bot.tools.web.outgoing import entry, from_the_web, web_is_on
from bot.translation import ENGLISH, speaking, tr, tr_later
from memory_store.records import NewPassage
from memory_store.search import analyser

_PART_TOKENS = 1200  # with its heading, within what an agent keeps of one result
_READING_SECONDS = 30
_NOT_ALLOWED = "Only an address that a person wrote here, or that a search for this question returned, can be opened."
_SUFFIXES = {"text/html": ".html", "application/xhtml+xml": ".html", "text/markdown": ".md", "application/pdf": ".pdf"}


class _Arguments(BaseModel):
    url: str = Field(max_length=LONGEST_ADDRESS)
    find: str = Field("", max_length=300, description="Words to look for in a long page")
    part: int = Field(1, ge=1)


def read_url(network: Network, allowed_urls: AllowedUrls) -> AnyTool:
    async def run(arguments: _Arguments, context: ToolContext) -> ToolOutput:
        from bot.tools.web.fetching import fetch  # aiohttp is too slow to import for every command

        disclose = context.progress.disclose
        if not (allowed := await allowed_urls.find(context, arguments.url.strip(" <>\n"))):
            # It is left out of the note, where a click would send what the bot has refused to.
            disclose(tr("Did not open an address that nobody here wrote and no search returned."))
            raise ToolError(_NOT_ALLOWED)
        url, written_in = allowed
        disclose(tr("Web address: {url}", url=plain(str(url.with_user(None)), 3 * LONGEST_ADDRESS)))
        page = await fetch(
            network, url, lambda to: disclose(tr("Redirected to: {url}", url=plain(str(to.with_user(None)))))
        )
        with speaking(ENGLISH):
            passages = await _passages(page, context.settings.file_memory_mb)
        parts = await asyncio.to_thread(_parts, passages, arguments.find)
        if arguments.part > len(parts):
            raise ToolError(f"The last part is {len(parts)}.")
        title = f"Part {arguments.part} of {len(parts)}"
        shown = from_the_web([entry(title, str(page.url)[:200], parts[arguments.part - 1], _PART_TOKENS)])
        return ToolOutput(Part(shown.text, written_in))

    description = "Reads a web page or PDF. Give the address exactly as a person wrote it or a search returned it."
    seconds = network.seconds + _READING_SECONDS + 5
    return Tool("read_url", description, tr_later("reading a web page"), _Arguments, run, web_is_on, seconds)


async def _passages(page: Page, megabytes: int) -> Sequence[NewPassage]:
    """Extract a page's passages in a child process, as for an uploaded file."""
    from bot.documents import adding, reading  # the readers' libraries are slow to import

    with TemporaryDirectory(prefix="lorebot-") as folder:
        path = Path(folder, f"page{_suffix(page)}")
        await asyncio.to_thread(_save, page, path)
        try:
            async with ChildProcess(megabytes) as child:
                read = await child.run(partial(reading.read, path, ""), _READING_SECONDS)
                return (await asyncio.to_thread(adding.masked, read, ""))[0].passages
        except InputError as error:
            raise ToolError(f"The page cannot be read. {error}") from None


def _suffix(page: Page) -> str:
    if page.body.startswith(b"%PDF-"):  # often sent as a mere download
        return ".pdf"
    if page.kind in _SUFFIXES:
        return _SUFFIXES[page.kind]
    if page.kind.startswith("text/") or page.kind.endswith(("json", "xml")):
        return ".txt"
    raise ToolError("It is not a web page, a text or a PDF.")


def _save(page: Page, path: Path) -> None:
    """Write a page to a file, as UTF-8 if the server stated a charset, since the readers would only guess it."""
    body = page.body
    if page.charset and path.suffix != ".pdf":
        with suppress(LookupError, ValueError):
            if codecs.lookup(page.charset).name not in ("punycode", "idna"):  # these take quadratic time
                body = body.decode(page.charset).encode()
    path.write_bytes(body)


def _parts(passages: Sequence[NewPassage], find: str) -> list[str]:
    """Group passages into parts that fit one result. Those with the rarest words of `find` come first."""
    wanted = set(analyser.terms(find))
    holding = Counter(term for passage in passages for term in wanted.intersection(passage.terms))

    def weight(passage: NewPassage) -> float:
        return sum(math.log(1 + len(passages) / holding[term]) for term in sorted(wanted.intersection(passage.terms)))

    parts: list[str] = []
    filled, title = _PART_TOKENS, ""
    for passage in sorted(passages, key=weight, reverse=True):
        size = tokens.count(f"# {passage.title}\n{passage.text}\n\n")
        if filled + size > _PART_TOKENS:
            parts.append("")
            filled, title = 0, ""
        heading = "" if passage.title in (title, "") else f"# {passage.title}\n"
        parts[-1] += f"{heading}{passage.text}\n"
        filled, title = filled + size, passage.title
    return parts
