"""The tools of one question. Every agent calls them through here."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.errors import ToolError
from bot.execution.cancellation import Erased
from bot.llm.model import ModelError, ToolSpec, Turn
from bot.llm.part import Part
from bot.tools.tool import AnyTool, CallOffer, Offer, Tool, ToolContext, ToolOutput
from bot.translation import tr
from memory_store.answers.offers import NewCall
from memory_store.evidence import Evidence
from memory_store.secrets.setting import masks_secrets

log = logging.getLogger(__name__)

OBSERVATION_TOKENS = 1500
MOST_OFFERS = 8


class Toolset:
    def __init__(self, tools: Sequence[AnyTool], context: ToolContext, made: Mapping[NewCall, Part]) -> None:
        """`made` has the results of the calls that the asker has approved for this question, which never run again."""
        self._made = made
        self._all = tools
        self._context = context
        self.calls: list[tuple[str, str]] = []  # each name with its arguments
        self.notices: list[str] = []
        self.offers: list[Offer] = []

    def _tools(self, about_to_read: Evidence) -> dict[str, AnyTool]:
        """Return the tools on offer, by name. They depend on what the model has read."""
        context = replace(self._context, about_to_read=about_to_read)
        return {tool.spec.name: tool for tool in self._all if tool.offered(context)}

    def specs(self, turns: Sequence[Turn] = ()) -> list[ToolSpec]:
        """Return the tools to offer with some turns."""
        return [tool.spec for tool in self._tools(Evidence.union(turn.part.evidence for turn in turns)).values()]

    async def use(self, name: str, arguments: Part, step: tuple[int, int] | None = None) -> ToolOutput:
        """Call a tool, and raise ToolError however it fails. `step` is which of how many in a plan this is."""
        self._context.record.passed_on(arguments)
        tool = (tools := self._tools(Evidence())).get(name)
        if tool is None:
            raise ToolError(f"There is no such tool. There are: {', '.join(tools)}.")
        self.calls.append((name, arguments.text))
        activity = tool.activity
        if step:
            activity = tr("{activity} (step {step} of {steps})", activity=activity, step=step[0], steps=step[1])
        self._context.progress.work_on(activity, long=bool(step))
        try:
            output = await asyncio.wait_for(tool.call(arguments.text, self._context), tool.seconds)
        except (ToolError, Erased):
            raise
        except TimeoutError:
            raise ToolError(f"The tool took longer than {tool.seconds:g} s.") from None
        except ModelError as error:
            log.warning("The tool %s got no answer from the model. %s", name, error)
            raise ToolError("The tool got no answer from the model.") from None
        except Exception as error:
            log.exception("The tool %s failed", name)
            raise ToolError(f"The tool failed ({type(error).__name__}).") from error
        for offer in output.offers:
            if isinstance(offer, CallOffer) and (made := self._made.get(offer.call) or self._made.get(NewCall(name))):
                return ToolOutput(made.clipped(OBSERVATION_TOKENS))
        if len(offers := [*dict.fromkeys([*self.offers, *output.offers])]) > MOST_OFFERS:
            raise ToolError("That was not done, since too much waits for the asker's button already.")
        self.notices, self.offers = [*self.notices, *output.notices], offers
        if masks_secrets(self._context.question.channel):  # before clipping, which could leave half a key
            output = replace(output, part=output.part.masked())
        is_clipped = isinstance(tool, Tool) and tool.clips_itself
        return output if is_clipped else replace(output, part=output.part.clipped(OBSERVATION_TOKENS))
