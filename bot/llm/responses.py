"""The Responses API, used without state: the service is told to store nothing."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import Any

import openai

from bot.llm.model import Completion, ModelError, OnText, Request, ToolCall, Turn
from bot.llm.part import unsourced
from bot.llm.service import CUT, ServiceModel

_SIGNS = {
    "include": re.compile(r"encrypted|['\"`]include['\"`]|parameter: include"),
    "format": re.compile(r"json.schema|text\.format|structured output"),
    "reasoning": re.compile(
        r"reasoning.effort|'reasoning'|parameter: reasoning|reasoning is not|support (?:thinking|reasoning)"
    ),
}


class ResponsesModel(ServiceModel):
    async def _stream(self, request: Request, refused: Set[str], on_text: OnText) -> Completion:
        call = self._client.responses.create(stream=True, **self._parameters(request, refused))
        texts, ending = _Texts(), None
        items: list[dict[str, Any]] = []
        async with await self._started(call) as stream:
            async for event in stream:
                if event.type == "response.output_text.delta" or event.type == "response.refusal.delta":
                    texts.by_item[event.output_index] += event.delta
                    on_text(texts.answer)
                elif event.type == "response.output_item.added" or event.type == "response.output_item.done":
                    if getattr(event.item, "phase", None) == "commentary":
                        texts.commentary.add(event.output_index)
                    if event.type == "response.output_item.done":
                        items.append(event.item.to_dict())
                elif event.type == "response.completed" or event.type == "response.incomplete":
                    ending = event.response
                elif event.type == "error" or event.type == "response.failed":
                    error = event if event.type == "error" else event.response.error
                    message = f"{error.code}: {error.message}" if error else "no reason given"
                    raise openai.APIError(message, stream.response.request, body=None)
        stopped = ending and ending.incomplete_details and ending.incomplete_details.reason
        if ending is None or stopped == "content_filter":
            raise ModelError(f"The stream from {self.name} ended early: {stopped or 'no reason given'}", CUT)
        calls = tuple(ToolCall(i["call_id"], i["name"], i["arguments"]) for i in items if i["type"] == "function_call")
        turn = Turn("assistant", unsourced(texts.answer or texts.whole), calls, replay=tuple(items))
        spent, written = (ending.usage.total_tokens, ending.usage.output_tokens or 0) if ending.usage else (0, 0)
        return Completion(turn, spent, bool(stopped), written)

    def _parameters(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        parameters: dict[str, Any] = {
            "model": self.name,
            "input": [item for turn in request.turns for item in _items(turn)],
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


def _items(turn: Turn) -> Sequence[Mapping[str, Any]]:
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.call_id, "output": turn.text}]
    if turn.replay:  # the service kept nothing, so the model's reasoning goes back with its calls
        return [item for item in turn.replay if item["type"] != "reasoning" or item.get("encrypted_content")]
    if turn.part.pictures:
        images = [{"type": "input_image", "image_url": each.url, "detail": "auto"} for each in turn.part.pictures]
        return [{"role": turn.role, "content": [{"type": "input_text", "text": turn.text}, *images]}]
    return [{"role": turn.role, "content": turn.text}]
