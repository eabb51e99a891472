"""Adapts an operator's function, or an MCP server's tool, to the agents' tool protocol."""

import json
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic_core import from_json

from bot.config.settings import Settings
from bot.context.markup import as_data, section
from bot.errors import ToolError
from bot.llm import tokens
from bot.llm.model import ToolSpec
from bot.llm.part import Part, unsourced
from bot.llm.schemas import as_object, portable
from bot.text.markdown import plain
from bot.tools.own.config import Entry
from bot.tools.own.process import ToolResult
from bot.tools.tool import CallOffer, ToolContext, ToolOutput
from bot.translation import tr, tr_later
from memory_store.answers.offers import NewCall
from memory_store.records import Channel, ReadAccess
from memory_store.secrets.masking import mask
from memory_store.secrets.setting import masks_secrets

START_SECONDS = 30  # for a module to be imported, or a server to answer

WAITS = "It has not run. The asker gets a button that runs it, and you then get its result. Say only that it waits."

# Translators: "it" is a tool.
NO_RESULT = tr_later("It ran, and returned nothing.")
_MOST_CHARACTERS = 20_000
_RESULT_TOKENS = 1400  # within what an agent keeps of one result, so that the closing tag stays
_DESCRIPTION_TOKENS = 300
_LONGEST_NAME = 64  # that the model services take


class Provider(Protocol):
    @property
    def specs(self) -> Mapping[str, ToolSpec]:
        """The tools that are available now, by their unprefixed names."""

    @property
    def read_only(self) -> Set[str]:
        """The tools that are declared to change nothing."""

    async def start(self) -> None: ...

    async def run(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        """Call a tool and return its own output, failed or not. Raise ToolError if it gave none."""

    async def close(self) -> None: ...


def as_result(text: str) -> Part:
    return section("result", [unsourced(as_data(text))]) or unsourced(NO_RESULT)


@dataclass(frozen=True)
class OwnTool:
    own_name: str
    entry: Entry
    provider: Provider
    settings: Settings

    @property
    def name(self) -> str:
        """The name that the model sees. A server's tools are prefixed, since the operator cannot rename them."""
        name = f"{self.entry.name}_{self.own_name}" if self.entry.is_server else self.own_name
        return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]

    @property
    def spec(self) -> ToolSpec:
        known = self.provider.specs.get(self.own_name) or ToolSpec(self.own_name, "", {})
        schema = json.loads(json.dumps(known.parameters), object_hook=self._redacted_values)
        description = tokens.clip(self._redacted(known.description), _DESCRIPTION_TOKENS)
        return ToolSpec(self.name, description, as_object(portable(schema, describe_limits=True)))

    @property
    def activity(self) -> str:
        return tr("using {tool}", tool=self.name)

    @property
    def seconds(self) -> float:
        return self.entry.seconds + START_SECONDS

    @property
    def asks(self) -> bool:
        """Whether a call waits for the asker's approval."""
        unattended = self.entry.unattended
        return not ("*" in unattended or self.own_name in unattended or self.own_name in self.provider.read_only)

    def offered(self, context: ToolContext, /) -> bool:
        return self.is_available(context.access, context.private_origins) and (context.can_ask or not self.asks)

    def is_available(self, access: ReadAccess, private_origins: Sequence[Channel]) -> bool:
        """Whether it is granted here, and in the channels whose text an argument could carry."""
        granted = all(map(self.entry.grants, [access.home, *private_origins])) and not access.outsider
        return granted and self.own_name in self.provider.specs

    async def call(self, arguments: str, context: ToolContext) -> ToolOutput:
        call = NewCall(self.name, json.dumps(self._parsed(arguments), ensure_ascii=False, sort_keys=self.asks))
        if self.asks:
            return ToolOutput(unsourced(WAITS), offers=(CallOffer(call, self._redacted(call.arguments)),))
        context.progress.disclose(self.receipt(call))
        return ToolOutput(as_result(await self.run(call, masks=masks_secrets(context.question.channel))))

    def receipt(self, call: NewCall) -> str:
        name = plain(self.name)
        if call.arguments == "{}":
            return tr("Used {tool}", tool=name)
        return tr("Used {tool} with {arguments}", tool=name, arguments=plain(self._redacted(call.arguments), 1000))

    async def run(self, call: NewCall, *, masks: bool = True) -> str:
        """Make a call that needs no approval, or has it. Raise ToolError if it fails."""
        outcome = await self.provider.run(self.own_name, json.loads(call.arguments))
        text = self._redacted(outcome.text)
        text = tokens.clip((mask(text) if masks else text)[:_MOST_CHARACTERS], _RESULT_TOKENS)
        if outcome.failed:
            raise ToolError(f"The tool failed.\n{as_result(text).text if text.strip() else ''}".strip())
        return text

    def _redacted(self, text: str) -> str:
        return self.settings.redact(self.entry.redact(text))

    def _redacted_values(self, node: dict[str, Any]) -> dict[str, Any]:
        return {key: self._redacted(value) if isinstance(value, str) else value for key, value in node.items()}

    def _parsed(self, arguments: str) -> dict[str, Any]:
        """Parse the arguments strictly, since the operator's tools may have side effects."""
        try:
            # Not with `json`, which allows lone surrogates.
            parsed = from_json(arguments.strip().encode() or b"{}", allow_inf_nan=False)
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict):
            raise ToolError("The arguments must be a JSON object.")
        required = self.spec.parameters.get("required") or ()
        return {name: value for name, value in parsed.items() if value is not None or name in required}
