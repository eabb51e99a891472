"""Estimating tokens without a tokenizer, since each model has its own. The estimate errs on the high side."""

import itertools
import json
import re
from collections.abc import Iterable

from bot.llm.model import Request, ToolSpec, Turn

_TOKEN = re.compile(r"[A-Za-z]{1,6}|[\u00c0-\u052f]{1,2}|\d{1,2}|\n|\S")
_PER_TURN = 6


def count(text: str) -> int:
    return len(_TOKEN.findall(text))


def clip(text: str, limit: int) -> str:
    """Cut a text to `limit` tokens."""
    if len(text) < limit:  # no token is shorter than a character
        return text
    tail = list(itertools.islice(_TOKEN.finditer(text), max(limit - 1, 0), max(limit, 1) + 1))
    return text if len(tail) < 2 else text[: tail[0].start()].rstrip() + "…"


def in_turns(turns: Iterable[Turn]) -> int:
    return sum(
        _PER_TURN + count(turn.text) + sum(_PER_TURN + count(call.name + call.arguments) for call in turn.calls)
        for turn in turns
    )


def in_tools(tools: Iterable[ToolSpec]) -> int:
    return sum(count(f"{tool.name} {tool.description}") + len(json.dumps(tool.parameters)) // 3 for tool in tools)


def in_request(request: Request) -> int:
    return in_turns(request.turns) + in_tools(request.tools)
