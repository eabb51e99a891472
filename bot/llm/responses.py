"""The Responses API, used without state: the service is told to store nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import openai

from bot.llm.model import Completion, ModelError, OnText, Request, ToolCall, Turn
from bot.llm.service import CUT, ServiceModel


class ResponsesModel(ServiceModel):
    async def _stream(self, request: Request, on_text: OnText) -> Completion:
        call = self._client.responses.create(stream=True, **self._parameters(request))
        text, ending = "", None
        items: list[dict[str, Any]] = []
        async with await self._started(call) as stream:
            async for event in stream:
                if event.type == "response.output_text.delta" or event.type == "response.refusal.delta":
                    on_text(text := text + event.delta)
                elif event.type == "response.output_item.done":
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
        turn = Turn("assistant", text, calls, replay=tuple(items))
        spent, written = (ending.usage.total_tokens, ending.usage.output_tokens or 0) if ending.usage else (0, 0)
        return Completion(turn, spent, bool(stopped), written)

    def _parameters(self, request: Request) -> dict[str, Any]:
        parameters: dict[str, Any] = {
            "model": self.name,
            "input": [item for turn in request.turns for item in _items(turn)],
            "max_output_tokens": self._output_limit,
            "store": False,
        }
        if self._settings.reasoning_effort:
            parameters["reasoning"] = {"effort": self._settings.reasoning_effort}
        if request.tools:
            parameters["tools"] = [{"type": "function", "strict": False, **vars(tool)} for tool in request.tools]
            if "include" not in self._refused:
                parameters["include"] = ["reasoning.encrypted_content"]
        if request.schema and "format" not in self._refused:
            schema = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": True}
            parameters["text"] = {"format": schema}
        return parameters

    def _rejected_parameters(self, complaint: str) -> set[str]:
        return {name for name, sign in (("include", "encrypted"), ("format", "json_schema")) if sign in complaint}


def _items(turn: Turn) -> Sequence[Mapping[str, Any]]:
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.call_id, "output": turn.text}]
    if turn.replay:  # the service kept nothing, so the model's reasoning goes back with its calls
        return [item for item in turn.replay if item["type"] != "reasoning" or item.get("encrypted_content")]
    if turn.images:
        images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in turn.images]
        return [{"role": turn.role, "content": [{"type": "input_text", "text": turn.text}, *images]}]
    return [{"role": turn.role, "content": turn.text}]
