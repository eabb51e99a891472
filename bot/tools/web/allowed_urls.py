"""Which addresses may be opened: those that a person wrote, and those that a search returned.

The model cannot make one up, so an instruction planted in a page cannot have it put the channel's words into one.
"""

import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from yarl import URL

from bot.context.recording import Record
from bot.tools.tool import ToolContext
from memory_store.evidence import Evidence
from memory_store.search import analyser

LONGEST_ADDRESS = 2000

_MESSAGES = 200  # of those that hold all of an address's words, the newest
_REST = r"[^\s<>\"`|，。、；！？（）「」]"
_WRITTEN = re.compile(
    rf"https?://{_REST}+|(?<![\w@./-])(?:[a-z\d-]{{1,63}}\.){{1,8}}[a-z]{{2,24}}\b(?!@)(?:[:/?]{_REST}*)?", re.I
)
_SCHEME = re.compile(r"\A[a-z][a-z\d+.-]*://", re.I)
_PUNCTUATION = ".,;:!?)]}*_~'’”»"


def address(text: str) -> URL | None:
    """Parse a web address into the form that would be requested. Return None if the text is not one."""
    try:
        url = URL(text if _SCHEME.match(text) else f"https://{text}")
        usable = url.scheme in ("http", "https") and url.host and url.port and len(text) <= LONGEST_ADDRESS
    except ValueError:
        return None
    return url.with_fragment(None) if usable else None


class AllowedUrls:
    def __init__(self) -> None:
        # Each answer has one `Record`, so what its searches returned goes when the answer does.
        self._returned: WeakKeyDictionary[Record, list[URL]] = WeakKeyDictionary()

    def add(self, context: ToolContext, url: URL) -> None:
        self._returned.setdefault(context.record, []).append(url)

    async def find(self, context: ToolContext, wanted: str) -> tuple[URL, Evidence] | None:
        """Return the allowed address that matches `wanted`, with any message that has it. `wanted` is never sent."""
        if not (url := address(wanted)):
            return None
        asked = "" if context.question.run else context.question.text  # a model wrote a scheduled question
        for known in (*self._returned.get(context.record, ()), *_addresses_in(asked or "")):
            if _alike(known, url):
                return known, Evidence()
        terms = analyser.terms(_SCHEME.sub("", wanted).partition("#")[0])
        for channel in context.access.channels if terms else ():
            for message in await context.reader.holding_all(channel.id, terms, None, _MESSAGES):
                for known in _addresses_in(message.text) if message.author else ():
                    if _alike(known, url):
                        return known, Evidence.of(message)
        return None


def _alike(one: URL, other: URL) -> bool:
    def key(url: URL) -> tuple[object, ...]:
        return url.raw_host, url.is_default_port() or url.port, url.raw_path.rstrip("/"), url.raw_query_string

    return key(one) == key(other)


def _addresses_in(text: str) -> Iterator[URL]:
    """Yield the addresses in a text, with and without trailing punctuation, which may belong to the sentence."""
    for written in _WRITTEN.findall(text.replace("](", " ")):
        bare = len(written.rstrip(_PUNCTUATION))
        yield from filter(None, (address(written[:end]) for end in range(bare, min(len(written), bare + 3) + 1)))
