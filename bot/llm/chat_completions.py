"""The Chat Completions API, of OpenAI and of compatible servers."""

import re
from collections.abc import AsyncGenerator, Collection, Iterator, Mapping, Set
from typing import Any

from bot.llm.deltas import CALL_FIELDS, MESSAGE_FIELDS, Json, StreamedMessage
from bot.llm.model import Completion, ModelError, OnText, Request, Turn
from bot.llm.service import CUT, EXPLICIT, Failure, ServiceModel, completed
from bot.translation import tr

_REASONING_WITH_TOOLS = "reasoning with tools"
_UNNAMED = re.compile(r"(?:extra|unknown|unrecognized|unexpected|additional) (?:input|field|param|propert|key)")
_SIGNS = {
    "max_tokens": re.compile("max_tokens"),
    "stream_options": re.compile("stream.?options|include.?usage"),
    "response_format": re.compile(r"response.?format|json.schema|json mode|structured output"),
    "reasoning_effort": re.compile(r"reasoning.?effort|support (?:thinking|reasoning)|(?:thinking|reasoning) is not"),
}


class ChatCompletionsModel(ServiceModel):
    api = "chat"
    path = "/chat/completions"

    async def _read(self, events: AsyncGenerator[Json, None], on_text: OnText) -> Completion:
        message, finish = StreamedMessage(), None
        usage: Json = {}
        async for chunk in events:
            usage = chunk.get("usage") or usage
            for choice in chunk.get("choices") or []:
                finish, before = choice.get("finish_reason") or finish, len(message.text)
                message.add(choice.get("delta") or {})
                if len(message.text) > before:
                    on_text(message.text)
        if finish in (None, "error", "content_filter"):
            raise ModelError(f"The stream from {self.name} ended with finish_reason {finish}", tr(CUT))
        truncated = finish == "length"
        return completed(message.turn(), usage, "completion_tokens", "prompt_tokens_details", truncated=truncated)

    def _as_events(self, reply: Json) -> Iterator[Json]:
        if reply.get("error"):
            raise Failure(str(reply["error"]))
        choice = reply["choices"][0]
        calls = [call | {"index": n} for n, call in enumerate(choice["message"].get("tool_calls") or [])]
        whole = {
            "delta": choice["message"] | {"tool_calls": calls},
            "finish_reason": choice.get("finish_reason") or "stop",
        }
        yield reply | {"choices": [whole]}

    def _parameters(self, request: Request, refused: Set[str], breakpoints: list[int]) -> Json:
        parameters: Json = {
            "model": self.name,
            "messages": [_message(turn, refused, n in breakpoints) for n, turn in enumerate(request.turns)],
            "max_completion_tokens" if "max_tokens" in refused else self._profile.output_limit: self._window.output,
        }
        if refused.isdisjoint({"stream", "stream_options"}):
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


def _message(turn: Turn, refused: Collection[str], is_breakpoint: bool) -> dict[str, Any]:
    if turn.replay:  # such as the signature of its reasoning, without which some services refuse a tool's result
        message = _without(turn.replay[0], refused)
        if turn.calls:
            message["tool_calls"] = [_without(call, refused) for call in message["tool_calls"]]
        return message
    message = {"role": turn.role, "content": turn.text}
    if turn.part.pictures or is_breakpoint:
        images = [{"type": "image_url", "image_url": {"url": picture.url}} for picture in turn.part.pictures]
        message["content"] = [{"type": "text", "text": turn.text}, *images]
    if is_breakpoint:
        message["content"][-1]["prompt_cache_breakpoint"] = EXPLICIT
    if turn.role == "tool":
        message["tool_call_id"] = turn.call_id
    return message


def _without(fields: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}
