"""Tool calls as plain text, for models and servers that have no native ones."""

import json
import logging
import re
import secrets
from dataclasses import replace

from bot.llm.model import (
    Completion,
    NamedModel,
    OnText,
    Request,
    ToolCall,
    ToolSpec,
    ToolsRefused,
    Turn,
    UnusableReply,
    alternating,
)
from bot.llm.part import NOTHING, unsourced

log = logging.getLogger(__name__)

PROTOCOL = """\
Tools:
{tools}

To use a tool, write exactly these three lines and then stop. Its result follows as an Observation.
Thought: why you need it
Action: the tool's name
Action Input: its arguments, as a JSON object

When you need no tool, or no more, write:
Final Answer: your answer"""

_LABELS = ("thought:", "action:", "action input:", "observation:", "final answer:")
_LABEL = re.compile(r"^[ \t*#]*(thought|action|action input|observation|final answer)\**:\**[ \t]*", re.I | re.M)


class TextTools:
    """Wraps a model so that callers see native tool calls. With `fallback`, native ones are tried first."""

    def __init__(self, model: NamedModel, *, fallback: bool) -> None:
        self._model = model
        self._native = fallback

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def max_prompt_tokens(self) -> int:
        return self._model.max_prompt_tokens

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        if self._native or request.schema:
            try:
                return await self._model.complete(request, on_text)
            except ToolsRefused as error:
                log.info("Using the text protocol for tools from now on. %s", error)
                self._native = False

        def show(text: str) -> None:
            if on_text:
                on_text(_shown(text))

        completion = await self._model.complete(_as_text(request), show)
        turn = _read(completion.turn.text)
        if not turn.text and not turn.calls:
            raise UnusableReply("The model wrote neither an action nor an answer")
        return replace(completion, turn=turn)


def _as_text(request: Request) -> Request:
    turns: list[Turn] = []
    for turn in request.turns:
        text, role = turn.text, turn.role
        if role == "system" and request.tools:
            text += "\n\n" + PROTOCOL.format(tools="\n".join(map(described, request.tools)))
        elif role == "tool":
            text, role = f"Observation: {text}", "user"
        elif turn.calls:
            text = "\n".join(f"Action: {call.name}\nAction Input: {call.arguments}" for call in turn.calls)
        turns.append(Turn(role, turn.part.saying(text)))
    return Request(tuple(alternating(turns)))


def described(tool: ToolSpec) -> str:
    arguments = {name: p.get("description", p.get("type")) for name, p in tool.parameters["properties"].items()}
    return f"- {tool.name}: {tool.description} Arguments: {json.dumps(arguments)}"


def _shown(draft: str) -> str:
    """Return a draft's visible text. The last line is held back while it could become a label or an action."""
    head, _, last = draft.rpartition("\n")
    start = last.replace("*", "").lstrip(" #").lower()
    undecided = start.startswith("action") or any(label.startswith(start) for label in _LABELS)
    return _read(head if undecided else draft).text


def _read(text: str) -> Turn:
    """Parse a reply. An action wins over a final answer, which was then written without the tool's result."""
    labels = list(_LABEL.finditer(text))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    fields: dict[str, str] = {}
    for label, end in zip(labels, ends, strict=False):
        if (name := label[1].lower()) not in fields:
            fields[name] = text[label.end() : None if name == "final answer" else end].strip()
    action = re.fullmatch(r"[`*]*([\w.-]+)[`*]*(?:\((.*)\))?", fields.get("action", ""), re.DOTALL)
    if action and action[1].lower() != "none":
        arguments = _json_in(fields.get("action input") or action[2] or "{}")
        return Turn("assistant", NOTHING, (ToolCall(f"call_{secrets.token_hex(6)}", action[1], arguments),))
    if "final answer" in fields:
        return Turn("assistant", unsourced(fields["final answer"]))
    thinking = labels and (labels[0][1].lower() == "thought" or fields.get("action") == "")
    return Turn("assistant", unsourced(text[: labels[0].start()].strip() if thinking else text))


def _json_in(text: str) -> str:
    """Extract a JSON object from the fences and prose around it."""
    try:
        return json.dumps(json.JSONDecoder().raw_decode(text, text.index("{"))[0], ensure_ascii=False)
    except (ValueError, RecursionError):
        return text
