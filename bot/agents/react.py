"""ReAct (Yao et al., 2022): the model calls tools and reads their results until it can answer."""

from dataclasses import replace
from itertools import accumulate

from bot.agents.task import OVERFLOW_RETRIES, TRUNCATED, UNFINISHED, Result, Task
from bot.errors import ChatError, ToolError
from bot.llm.model import Completion, ContextOverflow, Request, ToolCall, Turn, UnusableReply, tokens_in
from bot.llm.part import Part, unsourced
from bot.translation import tr, tr_n

MAX_STEPS = 6
MAX_CALLS_PER_STEP = 8

RESULTS_READ = "I have read the results."  # Mistral refuses a user turn straight after a tool's result
LAST_STEP = "You may use no more tools. Answer the question now, from what you have gathered."
REPEATED = "You made this call before, and its result is above. Answer, or try something else."


async def react(task: Task) -> Result:
    return await _Loop(task).run()


class _Loop:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._steps: list[Turn] = []
        self._made: set[tuple[str, str]] = set()
        self._ceiling = task.model.max_prompt_tokens

    async def run(self) -> Result:
        for _ in range(MAX_STEPS):
            if self._steps and not self._task.context.budget.affords():
                break
            completion = await self._think(with_tools=True)
            if not completion.turn.calls:
                return Result(completion.turn.text, [tr(TRUNCATED)] if completion.truncated else [])
            await self._act(completion.turn)
        self._steps += [Turn("assistant", unsourced(RESULTS_READ)), Turn("user", unsourced(LAST_STEP))]
        completion = await self._think(with_tools=False)
        if not completion.turn.text:
            told = tr_n("I found no answer within {n} step.", "I found no answer within {n} steps.", MAX_STEPS)
            raise UnusableReply("The model kept calling tools", told)
        return Result(completion.turn.text, [tr(UNFINISHED)])

    async def _think(self, *, with_tools: bool) -> Completion:
        model, retries = self._task.model, OVERFLOW_RETRIES
        while True:
            request = self._request(with_tools)
            try:
                return await model.complete(request, self._task.context.progress.write)
            except ContextOverflow:
                if not retries:
                    raise
                retries -= 1
                self._ceiling = request.tokens * 2 // 3

    def _request(self, with_tools: bool) -> Request:
        """Build the next request, dropping tools from the end until the question fits the context window."""
        specs = self._task.tools.specs() if with_tools else []
        ceiling = min(self._ceiling, self._task.model.max_prompt_tokens)
        sizes = list(accumulate((spec.tokens for spec in specs), initial=0))
        while sizes[len(specs)] > ceiling // 2:
            specs.pop()
        while True:
            try:
                turns = self._turns(ceiling - sizes[len(specs)])
                offered = {spec.name for spec in self._task.tools.specs(turns)}
                return Request(turns, tuple(spec for spec in specs if spec.name in offered))
            except ChatError:
                if not (self._steps and specs):
                    raise
                specs.pop()

    def _turns(self, room: int) -> tuple[Turn, ...]:
        """Fit the turns into `room`, cutting old tool results first and then memory. A call keeps its result."""
        opening, steps = self._task.opening(room), list(self._steps)
        latest = max((n for n, turn in enumerate(steps) if turn.calls), default=0)
        for n, turn in enumerate(steps):
            if turn.role == "tool" and tokens_in([*opening, *steps]) > room:
                share = 20 if n < latest else room // (2 * (len(steps) - latest - 1))
                steps[n] = replace(turn, part=turn.part.clipped(share))
        if steps and tokens_in([*opening, *steps]) > room:
            opening = self._task.opening(room - tokens_in(steps))
        return (*opening, *steps)

    async def _act(self, turn: Turn) -> None:
        self._steps.append(turn)
        for n, call in enumerate(turn.calls):
            try:
                if n >= MAX_CALLS_PER_STEP:
                    raise ToolError("Too many calls at once.")
                observation = await self._observe(call)
            except ToolError as error:
                observation = unsourced(f"Error: {error}")
            self._steps.append(Turn("tool", observation, call_id=call.id))

    async def _observe(self, call: ToolCall) -> Part:
        signature = (call.name, "".join(call.arguments.split()))
        if signature in self._made:
            return unsourced(REPEATED)
        self._made.add(signature)
        return (await self._task.tools.use(call.name, unsourced(call.arguments))).part
