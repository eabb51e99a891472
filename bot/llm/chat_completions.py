"""The Chat Completions API, of OpenAI and of compatible servers."""

import re
from collections.abc import AsyncIterator, Collection, Mapping, Set
from typing import Any, cast

import openai

from bot.llm.deltas import CALL_FIELDS, MESSAGE_FIELDS, Json, StreamedMessage
from bot.llm.model import Completion, ModelError, OnText, Request, Turn
from bot.llm.service import CUT, ServiceModel

_REASONING_WITH_TOOLS = "reasoning with tools"
_UNNAMED = re.compile(r"(?:extra|unknown|unrecognized|unexpected|additional) (?:input|field|param|propert|key)")
_SIGNS = {
    "max_tokens": re.compile("max_tokens"),
    "stream_options": re.compile("stream.?options|include.?usage"),
    "response_format": re.compile(r"response.?format|json.schema|json mode|structured output"),
    "reasoning_effort": re.compile(r"reasoning.?effort|support (?:thinking|reasoning)|(?:thinking|reasoning) is not"),
}


class ChatCompletionsModel(ServiceModel):
    async def _stream(self, request: Request, refused: Set[str], on_text: OnText) -> Completion:
        # As plain JSON, since the SDK's typed objects would cost more time than all else that is done with a chunk.
        call = self._client.post(
            "/chat/completions",
            body=self._parameters(request, refused),
            options={"security": {"bearer_auth": True}},
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        message, finish, spent, written = StreamedMessage(), None, 0, 0
        async with await self._started(call) as stream:
            async for chunk in cast("AsyncIterator[Json]", stream):
                if usage := chunk.get("usage"):
                    spent, written = usage.get("total_tokens") or 0, usage.get("completion_tokens") or 0
                for choice in chunk.get("choices") or []:
                    finish, before = choice.get("finish_reason") or finish, len(message.text)
                    message.add(choice.get("delta") or {})
                    if len(message.text) > before:
                        on_text(message.text)
        if finish in (None, "error", "content_filter"):
            raise ModelError(f"The stream from {self.name} ended with finish_reason {finish}", CUT)
        return Completion(message.turn(), spent, finish == "length", written)

    def _parameters(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        # OpenAI's models want the new name for the limit, and Ollama reads only the old one.
        modern = self._settings.uses_openai or "max_tokens" in refused
        parameters: dict[str, Any] = {
            "model": self.name,
            "stream": True,
            "messages": [_message(turn, refused) for turn in request.turns],
            "max_completion_tokens" if modern else "max_tokens": self._window.output,
        }
        if "stream_options" not in refused:
            parameters["stream_options"] = {"include_usage": True}
        # Some models take tools here only if they do not reason.
        effort = "none" if request.tools and _REASONING_WITH_TOOLS in refused else self._settings.reasoning_effort
        if effort and "reasoning_effort" not in refused:
            parameters["reasoning_effort"] = effort
        if request.tools:
            parameters["tools"] = [{"type": "function", "function": tool.definition} for tool in request.tools]
        if request.schema and "response_format" not in refused:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        return parameters

    def _objected_to(self, complaint: str, request: Request, refused: Set[str]) -> set[str]:
        names = {name for name, sign in _SIGNS.items() if sign.search(complaint)}
        if (
            "reasoning_effort" in names
            and request.tools
            and "tool" in complaint
            and _REASONING_WITH_TOOLS not in refused
        ):
            return {_REASONING_WITH_TOOLS}
        messages = [message for turn in request.turns for message in turn.replay]
        extras = {name for message in messages for name in message.keys() - MESSAGE_FIELDS}
        extras.update(name for m in messages for call in m.get("tool_calls", ()) for name in call.keys() - CALL_FIELDS)
        names |= {name for name in extras if re.search(rf"\b{re.escape(name.lower())}\b", complaint)}
        if not names and _UNNAMED.search(complaint):  # what is missed least goes first
            return extras - set(refused) or {"stream_options"}
        return names


def _message(turn: Turn, refused: Collection[str]) -> dict[str, Any]:
    if turn.replay:  # such as the signature of its reasoning, without which some services refuse a tool's result
        message = _without(turn.replay[0], refused)
        if turn.calls:
            message["tool_calls"] = [_without(call, refused) for call in message["tool_calls"]]
        return message
    message = {"role": turn.role, "content": turn.text}
    if turn.part.pictures:
        images = [{"type": "image_url", "image_url": {"url": picture.url}} for picture in turn.part.pictures]
        message["content"] = [{"type": "text", "text": turn.text}, *images]
    if turn.role == "tool":
        message["tool_call_id"] = turn.call_id
    return message


def _without(fields: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}
