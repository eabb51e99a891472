"""Markdown for chat: escaping people's text, and splitting long text into posts."""

import re
from collections.abc import Callable, Iterator

_SPECIAL = re.compile(r"(https?://[^\s<>\[\]()*`|]+)|[\\`*~|\[\]<>]|(?<![^\W_])_|_(?![^\W_])|^[#+-]|&(?=#?\w+;)")
_LIST_NUMBER = re.compile(r"\A\d{1,9}(?=[.)](?: |$))")
_FENCE = re.compile(r"\s*(?:[-*+]\s+|\d+[.)]\s+)?(`{3,20}(?=[^`]*$)|~{3,20})\s*([\w+#-]{0,20})")
_TABLE_RULE = re.compile(r"\s*+\|?(\s*+:?-++:?\s*+\|)++[\s:-]*")
_EMPHASIS = re.compile(r"(?<![\w*\\/])(\*{1,3})(?![\s.])([^*\n]++)(?<![\s/])\1(?![\w*])")
_CODE = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]+`)", re.DOTALL)
_WEB_LINK = re.compile(r"\[([^\[\]]{1,300})\]\((?:https?://|mailto:)[^()\[\]\s]{1,2000}\)")


def plain(text: str, limit: int = 400) -> str:
    """Return text on one line, shortened to `limit` and with its Markdown escaped."""
    line = " ".join(text.split())
    line = line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
    return _LIST_NUMBER.sub(r"\g<0>\\", _SPECIAL.sub(lambda found: found[1] or "\\" + found[0], line))


def without_links(text: str) -> str:
    """Replace each link to the web by its label."""
    return _WEB_LINK.sub(r"\1", text)


def said(text: str, limit: int = 400) -> str:
    """Return a message as `plain` does, without the asterisks that its readers saw as emphasis."""
    return plain(outside_code(text, lambda piece: _EMPHASIS.sub(r"\2", piece)), limit)


def bold(markdown: str) -> str:
    return f"**{markdown}**"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def outside_code(text: str, change: Callable[[str], str]) -> str:
    return "".join(piece if n % 2 else change(piece) for n, piece in enumerate(_CODE.split(text)))


def split(text: str, limit: int, *, close_last: bool = True) -> list[str]:
    """Cut text into parts of at most `limit` characters, at a blank line where one is near.

    A code block that is cut is closed and opened again, and a table gets its head again.
    """
    parts: list[str] = []
    part, fence, reopen, previous = "", "", "", ""
    paragraph = 0  # where in the part the last paragraph starts
    for line in _lines(text, limit // 2):
        marker = _FENCE.match(line) if not part or part.endswith("\n") else None
        closing = bool(fence and marker and marker[1].startswith(fence) and not marker[2])
        if len(part) + len(line) > limit - (0 if closing else 50):
            if paragraph > limit * 2 // 3:
                parts.append(part[:paragraph].rstrip())
                part = part[paragraph:]
            else:
                parts.append(_closed(part, fence))
                part = reopen if fence or "|" in line else ""
            paragraph = 0
        part += line
        if closing:
            fence = reopen = ""
        elif not fence and marker:
            fence, reopen = marker[1], f"{marker[1]}{marker[2]}\n"
        elif not fence and not line.strip():
            paragraph, reopen = len(part), ""
        elif not fence and len(previous + line) < limit // 4 and _TABLE_RULE.fullmatch(line):
            reopen = previous + line
        previous = line
    parts.append(_closed(part, fence if close_last else ""))
    return [part for part in parts if part.strip()]


def _closed(part: str, fence: str) -> str:
    return part.rstrip() + (f"\n{fence}" if fence else "")


def _lines(text: str, longest: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        start = 0
        while len(line) - start > longest:
            cut = line.rfind(" ", start + longest // 2, start + longest) + 1 or start + longest
            yield line[start:cut]
            start = cut
        yield line[start:]


def sql_block(sql: str) -> str:
    return "```sql\n{}\n```".format(sql.replace("```", "`\u200b``"))
