"""The Chat Completions API, of OpenAI and of compatible servers."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from bot.llm.model import Completion, ModelError, OnText, Request, ToolCall, Turn
from bot.llm.service import CUT, ServiceModel


class ChatCompletionsModel(ServiceModel):
    async def _stream(self, request: Request, on_text: OnText) -> Completion:
        call = self._client.chat.completions.create(stream=True, **self._parameters(request))
        text, calls, finish, spent, written = "", _Calls(), None, 0, 0
        async with await self._started(call) as stream:
            async for chunk in stream:
                if chunk.usage:
                    spent, written = chunk.usage.total_tokens or 0, chunk.usage.completion_tokens or 0
                for choice in chunk.choices or []:
                    finish = choice.finish_reason or finish
                    if choice.delta is None:
                        continue
                    if piece := choice.delta.content or choice.delta.refusal:
                        on_text(text := text + piece)
                    for delta in choice.delta.tool_calls or []:
                        calls.add(delta.to_dict(warnings=False))
        if finish in (None, "error", "content_filter"):
            raise ModelError(f"The stream from {self.name} ended with finish_reason {finish}", CUT)
        return Completion(Turn("assistant", text, calls.finished()), spent, finish == "length", written)

    def _parameters(self, request: Request) -> dict[str, Any]:
        # OpenAI's models want the new name for the limit, and Ollama reads only the old one.
        modern = self._settings.uses_openai or "max_tokens" in self._refused
        parameters: dict[str, Any] = {
            "model": self.name,
            "messages": [_message(turn) for turn in request.turns],
            "max_completion_tokens" if modern else "max_tokens": self._output_limit,
        }
        if "stream_options" not in self._refused:
            parameters["stream_options"] = {"include_usage": True}
        if self._settings.reasoning_effort:
            parameters["reasoning_effort"] = self._settings.reasoning_effort
        if request.tools:
            parameters["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
            if "reasoning_effort" in self._refused:  # some models take tools here only if they do not reason
                parameters["reasoning_effort"] = "none"
        if request.schema and "response_format" not in self._refused:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        return parameters

    def _rejected_parameters(self, complaint: str) -> set[str]:
        complaint = complaint.replace("json_schema", "response_format")
        optional = ("max_tokens", "stream_options", "reasoning_effort", "response_format")
        return {name for name in optional if name in complaint}


def _message(turn: Turn) -> dict[str, Any]:
    message: dict[str, Any] = {"role": turn.role, "content": turn.text}
    if turn.images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in turn.images]
        message["content"] = [{"type": "text", "text": turn.text}, *images]
    if turn.role == "tool":
        message["tool_call_id"] = turn.call_id
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in turn.calls
        ]
    return message


@dataclass
class _Call:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""


class _Calls:
    """Assembles tool calls from deltas, in which servers may omit `index` or `id`, or give every call index 0."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def add(self, delta: dict[str, Any]) -> None:
        index, id_, function = delta.get("index"), delta.get("id"), delta.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments")
        call = next((call for call in reversed(self._calls) if index in (None, call.index)), None)
        if call is None or (name and call.name and not (id_ and id_ == call.id and name == call.name)):
            self._calls.append(call := _Call(index, id_))
        call.name = name or call.name
        if arguments is not None:
            call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def finished(self) -> tuple[ToolCall, ...]:
        ids = [call.id for call in self._calls]
        unique = [id_ if id_ and ids.count(id_) == 1 else f"call_{secrets.token_hex(6)}" for id_ in ids]
        return tuple(ToolCall(id_, c.name, c.arguments or "{}") for id_, c in zip(unique, self._calls, strict=True))
