"""The tools of one question. Every agent calls them through here."""

import asyncio
import logging
from collections.abc import Sequence

from bot.errors import ToolError
from bot.execution.cancellation import Erased
from bot.llm import tokens
from bot.llm.model import ModelError, ToolSpec
from bot.tools.tool import AnyTool, Tool, ToolContext

log = logging.getLogger(__name__)

OBSERVATION_TOKENS = 1500


class Toolset:
    def __init__(self, tools: Sequence[AnyTool], context: ToolContext) -> None:
        self._all = tools
        self._context = context
        self.calls: list[tuple[str, str]] = []  # each name with its arguments

    @property
    def _tools(self) -> dict[str, AnyTool]:
        """Return the tools on offer, by name. They depend on what the answer has read so far."""
        return {tool.spec.name: tool for tool in self._all if tool.offered(self._context)}

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self._tools.values())

    async def use(self, name: str, arguments: str, step: str = "") -> str:
        """Call a tool, and raise ToolError however it fails. `step` is added to the progress line."""
        tool = self._tools.get(name)
        if tool is None:
            raise ToolError(f"There is no such tool. There are: {', '.join(self._tools)}.")
        self.calls.append((name, arguments))
        self._context.progress.work_on(tool.activity + step, long=bool(step))
        try:
            result = await asyncio.wait_for(tool.call(arguments, self._context), tool.seconds)
        except (ToolError, Erased):
            raise
        except TimeoutError:
            raise ToolError(f"The tool took longer than {tool.seconds:g} s.") from None
        except ModelError as error:
            log.warning("The tool %s got no answer from the model. %s", name, error)
            raise ToolError(error.plain) from None
        except Exception as error:
            log.exception("The tool %s failed", name)
            raise ToolError(f"The tool failed ({type(error).__name__}).") from error
        return result if isinstance(tool, Tool) and tool.clips_itself else tokens.clip(result, OBSERVATION_TOKENS)
