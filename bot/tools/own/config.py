"""The file that LOREBOT_TOOLS_FILE names: a TOML table for each module or server. Its format is public."""

import logging
import re
import tomllib
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.config.environment import environment_value
from bot.errors import OperatorError
from memory_store.records import Channel

log = logging.getLogger(__name__)

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,29}")
_SHORTEST_SECRET = 6  # hiding a value such as "1" would garble every result


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    module: str | None = None
    command: list[str] | None = Field(None, min_length=1, repr=False)
    url: str | None = Field(None, repr=False)
    env: dict[str, str] = Field({}, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    tools: list[str] = []
    unattended: list[str] | Literal["*"] = []
    channels: list[str] = []
    seconds: float = Field(30, gt=0, le=3600)


class Entry(_Table):
    """One table of the file. With no module, command or url, its name is that of an entry point."""

    name: str
    folder: Path
    secrets: list[str] = Field(repr=False)

    @property
    def is_server(self) -> bool:
        return self.command is not None or self.url is not None

    def grants(self, channel: Channel) -> bool:
        """Return whether the channel may use these tools. Only ids match, since people can rename channels."""
        ids = ("*", channel.external_id, f"{channel.platform}/{channel.workspace}/{channel.external_id}")
        return any(id_ in self.channels for id_ in ids)

    def redact(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "[secret]")
        return text

    def fault(self, problem: str) -> OperatorError:
        return _fault(self.name, self.redact(problem))


def read_entries(path: Path) -> list[Entry]:
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise OperatorError(f"Cannot read LOREBOT_TOOLS_FILE: {error}. It must name a TOML file in UTF-8.") from None
    entries = [_entry(name, table, path.absolute().parent) for name, table in tables.items()]
    for entry in entries:
        _check(entry)
        if not entry.channels:
            log.warning("[%s] in LOREBOT_TOOLS_FILE has no `channels`, so it is offered nowhere.", entry.name)
    return entries


def _fault(name: str, problem: str) -> OperatorError:
    return OperatorError(f"[{name}] in LOREBOT_TOOLS_FILE cannot be used. {problem}")


def _entry(name: str, written: object, folder: Path) -> Entry:
    if not isinstance(written, dict):
        raise _fault(name, "Put it under a heading, such as [weather].")
    if not _NAME.fullmatch(name):
        raise _fault(name, "Name it with up to 30 letters, digits, - and _, starting with a letter.")
    try:
        table = _Table.model_validate(written).model_dump()
    except ValidationError as error:
        problems = " ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors())
        raise _fault(name, f"{problems} The keys are {', '.join(_Table.model_fields)}; see docs/tools.md.") from None
    secrets: list[str] = []

    def value_of(variable: re.Match[str]) -> str:
        if not (value := environment_value(variable[1])):
            raise _fault(name, f"Set {variable[1]} in .env or the environment.")
        secrets.append(value)
        return value

    def filled(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: filled(each) for key, each in node.items()}
        if isinstance(node, list):
            return [filled(each) for each in node]
        return node and _VARIABLE.sub(value_of, node)

    table |= {key: filled(table[key]) for key in ("command", "url", "env", "headers")}
    secrets += [value.split()[-1] for key, value in table["headers"].items() if _is_credential(key) and value.strip()]
    secrets += [value for key, value in table["env"].items() if _is_credential(key)]
    return Entry(**table, name=name, folder=folder, secrets=[s for s in secrets if len(s) >= _SHORTEST_SECRET])


def _is_credential(key: str) -> bool:
    """Return whether a key's name suggests a secret, which may be written in the file without ${NAME}."""
    return bool(re.search("auth|token|key|secret|password", key, re.IGNORECASE))


def _check(entry: Entry) -> None:
    if sum(each is not None for each in (entry.module, entry.command, entry.url)) > 1:
        raise entry.fault("Give only one of module, command and url.")
    if entry.url is not None and not _is_url(entry.url):
        raise entry.fault("Its url must be a full address that starts with https:// or http://.")
    if entry.env if entry.url else entry.headers:
        raise entry.fault("Give `headers` with a url, and `env` with anything else.")
    if any(channel.startswith("#") for channel in entry.channels):
        raise entry.fault("Give `channels` by id, not by name. `lorebot channels` lists the ids.")


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
