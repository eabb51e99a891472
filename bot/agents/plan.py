"""Reading a ReWOO plan as models write it: in lists, bold or fences, with remarks, and with brackets in its inputs."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.llm.model import ToolSpec

MAX_STEPS = 12

_FORM = "each step must be a line of the form #E1 = tool[input]."
_HEAD = re.compile(r"#E(\d{1,3})[*`]*[ \t]*([=:])[ \t*`]*([\w.-]*\w)[*`]*(?:[ \t]*(\[)|(\()|[ \t.\r]*$)", re.M)
_REFERENCE = re.compile(r"#E(\d{1,9})")  # all of the number, so #E1 is not found in #E10
_UNQUOTED = re.compile(r'("(?:\\.|[^"\\])*+"?)|#E\d+')


class BadPlan(Exception):
    """A plan that cannot be run. The message is sent back to the planner."""


@dataclass(frozen=True)
class Step:
    reason: str
    tool: ToolSpec
    input: str

    @property
    def needs(self) -> set[int]:
        return set(map(int, _REFERENCE.findall(self.input)))

    def arguments(self, evidence: Callable[[int], str]) -> str:
        """Return the arguments as JSON. Evidence fills only values, so it cannot add an argument or break the JSON."""

        def fill(value: object) -> object:
            if isinstance(value, dict):
                return {name: fill(each) for name, each in value.items()}
            if isinstance(value, list):
                return list(map(fill, value))
            return _REFERENCE.sub(lambda found: evidence(int(found[1])), value) if isinstance(value, str) else value

        return json.dumps(fill(_arguments(self.input, self.tool.parameters["properties"])), ensure_ascii=False)


def parse(written: str, specs: Sequence[ToolSpec]) -> dict[int, Step]:
    tools = {spec.name.lower(): spec for spec in specs} | {spec.name: spec for spec in specs}

    def tool_of(head: re.Match[str]) -> ToolSpec | None:
        return tools.get(head[3]) or tools.get(head[3].lower())

    heads = [head for head in _HEAD.finditer(written) if tool_of(head) or (head[2] == "=" and head[4])]
    plan: dict[int, Step] = {}
    end = 0
    for head, limit in zip(heads, [*(each.start() for each in heads[1:]), len(written)], strict=False):
        if (tool := tool_of(head)) is None:
            raise BadPlan(f"there is no tool {head[3]}.")
        reason = " ".join(written[end : head.start()].rpartition("Plan:")[2].split()).strip("*` ")
        given = _enclosed(written[head.end() : limit], "[]" if head[4] else "()") if head[4] or head[5] else ""
        number, step, end = int(head[1]), Step(reason[:200], tool, given.strip()), head.end() + len(given) + 1
        if number in plan or not step.needs <= plan.keys():
            raise BadPlan(f"#E{number} is defined twice, or uses a step that does not come before it.")
        plan[number] = step
    if len(plan) > MAX_STEPS:
        raise BadPlan(f"it has more than {MAX_STEPS} steps.")
    unread = set(map(int, re.findall(r"#E(\d{1,9})[*`]*\s*[=:]", written))) - plan.keys()
    if unread or not (plan or "NO STEPS" in written.upper()):
        raise BadPlan(_FORM)
    return plan


def _enclosed(text: str, brackets: str) -> str:
    """Return the text up to a step's closing bracket. Inner brackets need not pair up, and a remark may follow."""
    depth, lowest, end = 0, 0, None
    for at, character in enumerate(text):
        if character == "\n" and end is not None:
            break
        depth += (character == brackets[0]) - (character == brackets[1])
        if depth < lowest:
            lowest, end = depth, at
    if end is None and (last := re.search(rf"\{brackets[1]}[ \t\r.*`]*$", text, re.M)):
        end = last.start()
    if end is None:
        raise BadPlan(_FORM)
    return text[:end]


def _arguments(given: str, properties: Mapping[str, Mapping[str, object]]) -> dict[str, object]:
    """Parse a step's input as a JSON object, as `name=value` pairs, or as the first argument alone."""
    with suppress(ValueError, RecursionError):
        parsed = json.loads(_UNQUOTED.sub(lambda found: found[1] or f'"{found[0]}"', given), strict=False)
        if isinstance(parsed, dict):
            return parsed
    named: dict[str, re.Match[str]] = {}
    for found in re.finditer(r"(?:^|,)\s*(\w+)\s*=", given):
        if found[1] in properties and (named or not found.start()):
            named.setdefault(found[1], found)
    ends = [*(found.start() for found in named.values()), len(given)][1:]
    texts = {name: given[found.end() : end].strip() for (name, found), end in zip(named.items(), ends, strict=True)}
    texts = texts or dict.fromkeys(list(properties)[:1], given)
    return {name: _value(text, properties[name].get("type")) for name, text in texts.items() if text}


def _value(text: str, kind: object) -> object:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text, strict=False), str) or kind != "string":
            return parsed
    return text[1:-1] if re.fullmatch(r"'[^']*'", text) else text
