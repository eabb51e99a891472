"""The Responses API, used without state: the service is told to store nothing."""

import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence, Set
from typing import Any

from bot.llm.deltas import Json
from bot.llm.model import Completion, ModelError, OnText, Request, ToolCall, Turn
from bot.llm.part import unsourced
from bot.llm.service import CUT, EXPLICIT, Failure, ServiceModel, completed
from bot.translation import tr

_SIGNS = {
    "include": re.compile(r"encrypted|['\"`]include['\"`]|parameter: include"),
    "format": re.compile(r"json.schema|text\.format|structured output"),
    "reasoning": re.compile(
        r"reasoning.effort|'reasoning'|parameter: reasoning|reasoning is not|support (?:thinking|reasoning)"
    ),
}


class ResponsesModel(ServiceModel):
    api = "responses"
    path = "/responses"

    async def _read(self, events: AsyncGenerator[Json, None], on_text: OnText) -> Completion:
        texts, ending = _Texts(), None
        items: list[Json] = []
        async for event in events:
            match kind := event.get("type"):
                case "response.output_text.delta" | "response.refusal.delta":
                    texts.by_item[event.get("output_index", 0)] += event["delta"]
                    on_text(texts.answer)
                case "response.output_item.added" | "response.output_item.done":
                    if (event.get("item") or {}).get("phase") == "commentary":
                        texts.commentary.add(event.get("output_index", 0))
                    if kind == "response.output_item.done":
                        items.append(event["item"])
                case "response.completed" | "response.incomplete":
                    ending = event["response"]
                case "error" | "response.failed":
                    error = event if kind == "error" else event["response"].get("error")
                    raise Failure(f"{error.get('code')}: {error.get('message')}" if error else "no reason given")
        stopped = ((ending or {}).get("incomplete_details") or {}).get("reason")
        if ending is None or stopped == "content_filter":
            raise ModelError(f"The stream from {self.name} ended early: {stopped or 'no reason given'}", tr(CUT))
        calls = tuple(ToolCall(i["call_id"], i["name"], i["arguments"]) for i in items if i["type"] == "function_call")
        turn = Turn("assistant", unsourced(texts.answer or texts.whole), calls, replay=tuple(items))
        usage = ending.get("usage") or {}
        return completed(turn, usage, "output_tokens", "input_tokens_details", truncated=bool(stopped))

    def _as_events(self, reply: Json) -> Iterator[Json]:
        for n, item in enumerate(reply.get("output") or []):
            yield {"type": "response.output_item.done", "output_index": n, "item": item}
            if item["type"] == "message":
                text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
                yield {"type": "response.output_text.delta", "output_index": n, "delta": text}
        yield {"type": "response.failed" if reply.get("error") else "response.completed", "response": reply}

    def _parameters(self, request: Request, refused: Set[str], breakpoints: list[int]) -> Json:
        parameters: Json = {
            "model": self.name,
            "input": [item for n, turn in enumerate(request.turns) for item in _items(turn, n in breakpoints)],
            "max_output_tokens": self._window.output,
            "store": False,
        }
        if self._settings.reasoning_effort and "reasoning" not in refused:
            parameters["reasoning"] = {"effort": self._settings.reasoning_effort}
        if request.tools:
            parameters["tools"] = [{"type": "function", "strict": False, **tool.definition} for tool in request.tools]
            if "include" not in refused:
                parameters["include"] = ["reasoning.encrypted_content"]
        if request.schema and "format" not in refused:
            schema = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": True}
            parameters["text"] = {"format": schema}
        return parameters

    def _objected_to(self, complaint: str, request: Request, refused: Set[str]) -> set[str]:
        return {name for name, sign in _SIGNS.items() if sign.search(complaint)}


class _Texts:
    """The text of each message in a response. Commentary is what the model says on its way to the answer."""

    def __init__(self) -> None:
        self.by_item: defaultdict[int, str] = defaultdict(str)
        self.commentary: set[int] = set()

    @property
    def answer(self) -> str:
        return "\n\n".join(dict.fromkeys(text for item, text in self.by_item.items() if item not in self.commentary))

    @property
    def whole(self) -> str:
        return "\n\n".join(self.by_item.values())


def _items(turn: Turn, is_breakpoint: bool) -> Sequence[Mapping[str, Any]]:
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.call_id, "output": turn.text}]
    if turn.replay:  # the service kept nothing, so the model's reasoning goes back with its calls
        return [item for item in turn.replay if item["type"] != "reasoning" or item.get("encrypted_content")]
    if not (turn.part.pictures or is_breakpoint):
        return [{"role": turn.role, "content": turn.text}]
    content: list[Json] = [{"type": "input_text", "text": turn.text}]
    content += [{"type": "input_image", "image_url": each.url, "detail": "auto"} for each in turn.part.pictures]
    if is_breakpoint:
        content[-1]["prompt_cache_breakpoint"] = EXPLICIT
    return [{"role": turn.role, "content": content}]
