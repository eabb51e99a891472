"""ReAct (Yao et al., 2022): the model calls tools and reads their results until it can answer."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bot.errors import ToolError
from bot.llm import tokens
from bot.llm.model import Completion, ContextOverflow, Model, Request, ToolCall, Turn, UnusableReply
from bot.tools.tool import AnyTool, ToolContext

log = logging.getLogger(__name__)

MAX_STEPS = 6
MAX_CALLS_PER_STEP = 8
OBSERVATION_TOKENS = 1500
OVERFLOW_RETRIES = 3

LAST_STEP = "You may use no more tools. Answer the question now, from what you have gathered."
REPEATED = "You made this call before, and its result is above. Answer, or try something else."


class Progress(Protocol):
    def write(self, text: str) -> None:
        """The answer so far."""

    def work_on(self, activity: str) -> None: ...


@dataclass(frozen=True)
class Result:
    text: str
    tool_calls: int
    caveat: str | None  # why the answer may be incomplete


class ReAct:
    """One run. `opening` gives the instructions, memory and question within a number of tokens."""

    def __init__(
        self,
        model: Model,
        tools: Sequence[AnyTool],
        context: ToolContext,
        opening: Callable[[int], Sequence[Turn]],
        progress: Progress,
    ) -> None:
        self._model = model
        self._tools = {tool.spec.name: tool for tool in tools if tool.offered(context)}
        self._context = context
        self._opening = opening
        self._progress = progress
        self._steps: list[Turn] = []
        self._made: set[tuple[str, str]] = set()
        self._ceiling = model.room

    async def run(self) -> Result:
        for _ in range(MAX_STEPS):
            completion = await self._think(with_tools=True)
            if not completion.turn.calls:
                return self._result(
                    completion, "The answer reached its length limit." if completion.truncated else None
                )
            await self._act(completion.turn)
        self._steps.append(Turn("user", LAST_STEP))
        completion = await self._think(with_tools=False)
        if not completion.turn.text:
            raise UnusableReply("The model kept calling tools", f"I found no answer within {MAX_STEPS} steps.")
        return self._result(completion, f"I stopped after {MAX_STEPS} steps, so this may be incomplete.")

    def _result(self, completion: Completion, caveat: str | None) -> Result:
        return Result(completion.turn.text, sum(turn.role == "tool" for turn in self._steps), caveat)

    async def _think(self, *, with_tools: bool) -> Completion:
        retries = OVERFLOW_RETRIES
        while True:
            request = self._request(with_tools)
            try:
                return await self._model.complete(request, self._progress.write)
            except ContextOverflow:
                if not retries:
                    raise
                retries -= 1
                self._ceiling = min(self._model.room, tokens.in_request(request) * 2 // 3)

    def _request(self, with_tools: bool) -> Request:
        """Old observations give way first, then memory. A call is never parted from its result."""
        specs = tuple(tool.spec for tool in self._tools.values()) if with_tools else ()
        room = self._ceiling - tokens.in_tools(specs)
        opening, steps = self._opening(room), list(self._steps)
        latest = max((n for n, turn in enumerate(steps) if turn.calls), default=0)
        for n, turn in enumerate(steps):
            if turn.role == "tool" and tokens.in_turns([*opening, *steps]) > room:
                share = 20 if n < latest else room // (2 * (len(steps) - latest - 1))
                steps[n] = replace(turn, text=tokens.clip(turn.text, share))
        if tokens.in_turns([*opening, *steps]) > room:
            opening = self._opening(room - tokens.in_turns(steps))
        return Request((*opening, *steps), specs)

    async def _act(self, turn: Turn) -> None:
        self._steps.append(turn)
        for n, call in enumerate(turn.calls):
            try:
                if n >= MAX_CALLS_PER_STEP:
                    raise ToolError("Too many calls at once.")
                observation = await self._observe(call)
            except ToolError as error:
                observation = f"Error: {error}"
            self._steps.append(Turn("tool", tokens.clip(observation, OBSERVATION_TOKENS), call_id=call.id))

    async def _observe(self, call: ToolCall) -> str:
        tool = self._tools.get(call.name)
        if tool is None:
            raise ToolError(f"There is no such tool. There are: {', '.join(self._tools)}.")
        signature = (call.name, "".join(call.arguments.split()))
        if signature in self._made:
            return REPEATED
        self._made.add(signature)
        self._progress.work_on(tool.activity)
        try:
            return await asyncio.wait_for(tool.call(call.arguments, self._context), tool.seconds)
        except ToolError:
            raise
        except Exception as error:
            log.exception("The tool %s failed", call.name)
            raise ToolError(f"The tool failed ({type(error).__name__}).") from error
