"""Removing a model's copies of what only code may write: sources, citation numbers, and notes on schedules and SQL.

Lines are compared as a reader sees them, without Markdown, case, invisible characters or look-alike letters.
"""

import html
import re
import unicodedata
from collections.abc import Iterator

from bot.text.markdown import outside_code
from memory_store.search import analyser

# A real citation's number stands between these private-use characters until the text has been cleaned.
OPEN, CLOSE = "\ue000", "\ue001"

_REAL = re.compile(rf"{OPEN}\d+{CLOSE}")
_FENCE = re.compile(r"( *(?:[-*+] +|\d{1,3}[.)] +)?)(`{3,})[^`]*")
_SENTENCE_START = re.compile(rf"(?<=[.!?。！？{CLOSE}])(?:[*_]{{0,3}} +|(?<=[。！？]))")
_UNSEEN = re.compile(r"</?[a-z]{1,8} ?/?>|(?<=\])\([^()\n]{0,2000}\)|[*_~`\\\u115f\u1160\u3164]")
_DRESSING = re.compile(r"(?:[\W_]|\d{1,3}[.)] |(?<=:)[a-z]{1,30}:)*+")  # bullets, headings, quotes and emoji
_LOOK_ALIKES = str.maketrans("аеорсухѕіјԁոтмнквοειντρυχϲꜱ∶꞉ː\u2800", "aeopcyxsijdntmhkboeintpuxcs::: ")

_LABEL = re.compile(r"(?:sources|related)\]? ?(?::|$)")
_FORGED = re.compile(
    r"next run\]? ?:(?:.*\d|$)|(?:reminder|question) #?\d+ ?, (?:once|every|on .{1,200} of each month)"
    r"|to cancel ?: /lore|erased [\d,]+ messages?\b|used \S+ with \{|source ?:.*\[\d"
)
_FORGED_LINE = re.compile(r"note ?:.*this replaced ?:|(?:reminder from|scheduled by) [^:]{1,80}:")
_ROW_COUNT = re.compile(r"(?:more than )?\d[\d,]* rows? from ")
_OPENINGS = ("sources:", "source:", "related:", "next run:", "note:", "reminder ", "question ", "scheduled by ")
_ATTRIBUTION = re.compile(rf"{OPEN}|https?://|\]\(|\[\W{{0,3}}\d|\d [a-z]{{3,9}} \d{{4}}|\d{{4}}-\d\d|page \d|: ?[“\"]")
_ITEM = re.compile(rf"[\s>]*+(?:[-*+•]\s|\d{{1,3}}[.)]\s|\\?\[|{OPEN})")

_IN_BRACKETS = r"[^\[\]\n]{0,40}"
_LINK = re.compile(rf"\[((?:\\?\[{_IN_BRACKETS}\]|[^\[\]\n]){{1,40}})\]\([^)\n]{{0,2000}}\)")
_BRACKETED = re.compile(r"(?<![A-Za-z0-9_)\]])(?:\\?[\[［【][^\[\]［］【】\n]{1,12}[\]］】])++")
_NUMBERS = re.compile(r"(?:[\[【]\^? ?[1-9]\d? ?[\]】])+")
_DEFINITION = re.compile(rf"(?:\[ ?\^?\d{{1,2}} ?\]|{OPEN}\d+{CLOSE}):(?: ?<?[a-z]+://| ?$)")


def without_forgeries(text: str, *, draft: bool = False) -> str:
    """Return a model's text without its copies of our lines. Real citations on such a line move to the line above."""
    kept: list[str] = []
    lines, moved = list(_lines(text)), False
    in_list = after_code = False
    if draft and lines and not lines[-1][1] and _may_become_forged(lines[-1][0]):
        lines.pop()
    for line, is_code in lines:
        if is_code or not line.strip():
            if is_code or not (moved and (not kept or not kept[-1].strip())):
                kept.append(line)
            after_code, in_list = after_code or is_code, in_list and not is_code
            continue
        in_list = in_list and bool(_ITEM.match(line) or _is_attribution(line))
        seen = _start(line)
        copied = (in_list and _is_attribution(line)) or ((after_code or in_list) and _ROW_COUNT.match(seen))
        if copied or _FORGED_LINE.match(seen) or _DEFINITION.match(_as_seen(line).lstrip("> -")):
            rest, labelled = "", False
        else:
            rest, labelled = _cut(line)
        in_list, after_code, moved = in_list or labelled, False, not rest
        if rest:
            kept.append(outside_code(rest, _without_numbers))
        if rest != line:
            _keep_citations(kept, [mark for mark in _REAL.findall(line) if mark not in rest])
    return "\n".join(kept).rstrip() if moved else "\n".join(kept)


def with_code_closed(text: str) -> str:
    """Close a code block that was left open, which would swallow the lines that we add."""
    *lines, (_, is_open) = _lines(f"{text}\n")
    fence = next((found for line, _ in reversed(lines) if (found := _FENCE.fullmatch(line))), None)
    return f"{text}\n{' ' * len(fence[1])}{fence[2]}" if is_open and fence else text


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it is in a code block both for CommonMark and for Discord, which counts fences."""
    fence, indent, fences = "", 0, 0
    for line in re.split("\r\n|[\n\r\u2028\u2029]", text):
        found = _FENCE.fullmatch(line)
        if fence and line[:indent].strip():  # the list item or indented block has ended
            fence = ""
        if found and not fence:
            fence, indent = found[2], len(found[1]) if len(found[1]) > 1 else 0
        elif found and line.strip().startswith(fence) and not line.strip(" `"):
            fence = ""
        yield line, bool(found and (fence or not line.strip(" `"))) or bool(fence and fences % 2 and "```" not in line)
        fences += line.count("```")


def _as_seen(text: str) -> str:
    letters = unicodedata.normalize("NFKD", html.unescape(text))
    visible = "".join(
        each for each in letters if unicodedata.category(each) not in ("Cf", "Mn", "Me", "Cc") or each == "\t"
    )
    return " ".join(_UNSEEN.sub("", analyser.fold(visible)).translate(_LOOK_ALIKES).split())


def _start(text: str) -> str:
    """Return a line or sentence as it is seen, from its first word on."""
    seen = _as_seen(_REAL.sub("", text))
    dressing = _DRESSING.match(seen)
    return seen[dressing.end() if dressing else 0 :]


def _is_attribution(text: str) -> bool:
    return bool(_ATTRIBUTION.search(text) or _ATTRIBUTION.search(_as_seen(text)))


def _cut(line: str) -> tuple[str, bool]:
    """Cut a line at its first forged sentence. Also return whether that was the label of a list of sources."""
    starts = [0, *(found.end() for found in _SENTENCE_START.finditer(line))]
    for start, end in zip(starts, [*starts[1:], len(line)], strict=True):
        seen, before = _start(line[start:end]), line[:start]
        label = _LABEL.match(seen) and (":" in seen or not start)
        if label or _FORGED.match(seen):
            # "Sources: coal and wind" names no message or document, so it loses only its label.
            rest = line[start:].partition(":")[2].lstrip("*_` ") if label and not _is_attribution(line[start:]) else ""
            left = (before if _start(before).strip("0123456789.") else "") + ("" if _has_label(rest) else rest)
            return left.rstrip(), bool(label)
    return line, False


def _has_label(text: str) -> bool:
    seen = _as_seen(text)
    return any(opening in seen for opening in _OPENINGS)


def _may_become_forged(line: str) -> bool:
    """Whether the unfinished last line of a draft has to wait for its end."""
    whole, last = _start(line), _start(_SENTENCE_START.split(line)[-1])
    begun = bool(whole) and any(opening.startswith(whole) for opening in _OPENINGS)
    return begun or whole.startswith(_OPENINGS) or last.startswith(_OPENINGS)


def _keep_citations(kept: list[str], marks: list[str]) -> None:
    last = next((n for n in reversed(range(len(kept))) if kept[n].strip()), None) if marks else None
    if last is not None and (new := "".join(mark for mark in dict.fromkeys(marks) if mark not in kept[last])):
        kept[last] += f"\n{new}" if "```" in kept[last] else f" {new}"


def _without_numbers(prose: str) -> str:
    """Remove links that look like citations, and turn a made-up [1] into (1). An index, as in rows[1], stays."""

    def unlinked(link: re.Match[str]) -> str:
        label = _as_seen(_REAL.sub("1", link[1]))
        is_citation = _NUMBERS.fullmatch(label) or _NUMBERS.fullmatch(f"[{label}]")
        return "".join(_REAL.findall(link[1])) if is_citation else link[0]

    def in_parentheses(found: re.Match[str]) -> str:
        seen = _as_seen(found[0])
        return "(" + ", ".join(re.findall(r"\d+", seen)) + ")" if _NUMBERS.fullmatch(seen) else found[0]

    cleaned = _BRACKETED.sub(in_parentheses, _LINK.sub(unlinked, prose))
    return cleaned.replace(f"{CLOSE}(", f"{CLOSE} (")  # or a real citation would become a link
