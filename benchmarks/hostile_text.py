"""Time the code that reads people's and the model's text, on inputs that are built to make it slow.

Each case runs at two sizes, and the ratio of processor times is printed. Time in step with size gives a ratio near 8,
and quadratic time one near 64. The exit status is 1 if any ratio is above 24.
"""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from adapters.discord import writing as discord_writing
from adapters.slack import writing as slack_writing
from adapters.slack.reading import Reader
from bot import router
from bot.agents import plan
from bot.answer.delivery.citations import without_marks
from bot.context.markup import as_data
from bot.datasets import statement
from bot.documents import names, passages
from bot.documents.blocks import Block
from bot.errors import InputError
from bot.llm import reasoning, tokens
from bot.llm.model import ToolSpec
from bot.text import dates, decoding, markdown
from bot.text.file_marks import without_file_marks
from memory_store.search import analyser

SMALL, LARGE = 2_400, 19_200  # characters; a query can have 20,000
WORST_RATIO = 24

_NOW = datetime(2026, 3, 4, tzinfo=UTC)
_STEP_TOOL = ToolSpec("search", "", {"properties": {"query": {"type": "string"}}})


class Case(NamedTuple):
    name: str
    read: Callable[[str], object]
    start: str
    repeated: str
    end: str = "x"


def _query(text: str) -> None:
    with suppress(InputError):
        statement.check(text, "sqlite")


def _wide_table(heading: str) -> None:
    discord_writing.layout(f"{heading}|b\n-|-\n" + "a|b\n" * (len(heading) // 40))


CASES = (
    Case("escaping: a bracket and spaces", as_data, "<", " "),
    Case("tokens: spaces", tokens.count, "<", " "),
    Case("routing: spaces", router.command_in, "", " "),
    Case("file marks: never closed", without_file_marks, "", "[file: "),
    Case("search terms: stacked marks", analyser.terms, "a", "\u0301\u0316"),
    Case("search terms: half-width marks", analyser.terms, "a", "\uff9e\u0301"),
    Case("tidying: stacked marks", decoding.tidy, "a", "\u0301\u0316"),
    Case("dates: annotating", lambda text: dates.annotate(text, _NOW.date()), "", "today "),
    Case("dates: spans", lambda text: dates.spans_in(text, _NOW, [2026]), "", "1 may "),
    Case("Markdown: escaping", lambda text: markdown.plain(text, len(text)), "", "_*["),
    Case("Markdown: splitting", lambda text: markdown.split(text, 8 * len(text)), "a\n", " "),
    Case("Slack: reading", Reader("", "C1", {}, {}).text, "", "<@U1|"),
    Case("Slack: writing", lambda text: slack_writing.layout(text, draft=False), "", "<!here|"),
    Case("Discord: a wide table", _wide_table, "", "a"),
    Case("citations: links never closed", without_marks, "", "[m1]("),
    Case("reasoning: tags", lambda text: reasoning.visible(text, finished=False), "", "`<think>"),
    Case("plans: quotes never closed", lambda text: plan.Step("", _STEP_TOOL, text).arguments(str), "", '\\"'),
    Case("SQL: brackets in prose", _query, "Here it is ", "( "),
    Case("SQL: blank lines in prose", _query, "Here it is: SELECT 1", "\n", "?!"),
    Case("sentences: blank lines", lambda text: passages.cut([Block(text)]), "a", "\n"),
    Case("names: capitals", names.names_in, "", "The "),
)  # fmt: skip


def seconds(case: Case, size: int) -> float:
    """Return the processor time of one call: the best of three rounds, each of at least 20 ms."""
    text = case.start + case.repeated * (size // len(case.repeated)) + case.end
    rounds = []
    for _ in range(3):
        start, calls = time.process_time(), 0
        while (spent := time.process_time() - start) < 0.02:
            case.read(text)
            calls += 1
        rounds.append(spent / calls)
    return min(rounds)


def main() -> int:
    print(f"{'Case':34}{f'ms at {SMALL:,}':>14}{f'ms at {LARGE:,}':>14}{'Ratio':>8}")
    ratios = []
    for case in CASES:
        small, large = seconds(case, SMALL), seconds(case, LARGE)
        ratios.append(large / small)
        print(f"{case.name:34}{small * 1000:14.2f}{large * 1000:14.2f}{large / small:8.1f}", flush=True)
    return int(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
