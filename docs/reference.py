"""The parts of the manual and of `.env.example` that are generated from the code. `make docs` has cog insert them."""

import ast
import inspect
import itertools
import textwrap
from collections.abc import Iterator

import typer
from pydantic.fields import FieldInfo

from bot.agents.offered import READ_ONLY, TOOLS
from bot.commands import COMMANDS
from bot.config.channel_settings import ChannelSettings
from bot.config.settings import Settings, variable
from lorebot.cli import overview, parser

_SCOPE = {"--channel", "--workspace", "--all-channels"}


def chat_commands(*, for_moderators: bool) -> None:
    for command in COMMANDS:
        if command.for_moderators == for_moderators:
            argument = command.argument
            how = f" ({argument.description})" if argument and argument.name in ("change", "action", "number") else ""
            print(f"- `{command.usage}`: {command.description}{how}.")


def command_line() -> None:
    for name in overview.COMMANDS:
        for usage, summary in _usages(name, typer.main.get_command(parser.app_for([name])).commands[name]):
            print(f"- `{usage}`: {summary}")


def _usages(name: str, command) -> Iterator[tuple[str, str]]:
    if subcommands := getattr(command, "commands", None):
        for subname, subcommand in subcommands.items():
            yield from _usages(f"{name} {subname}", subcommand)
        return
    has_scope = _SCOPE.issubset(each.opts[0] for each in command.params)
    words = [_written(each) for each in command.params if not (has_scope and each.opts[0] in _SCOPE)]
    yield " ".join([name, *words, *["SCOPE"] * has_scope]), command.help


def _written(parameter) -> str:
    name = parameter.opts[0]
    if parameter.param_type_name == "argument":
        word = name.upper() + "..." * (parameter.nargs < 0)
    else:
        word = name if parameter.is_flag else f"{name} {name[2].upper()}"
    return word if parameter.required else f"[{word}]"


def settings(first: str, last: str) -> None:
    """Print a run of the operator's settings."""
    names = list(_described())
    for name in names[names.index(first) : names.index(last) + 1]:
        default = _default(Settings.model_fields[name])
        print(f"- `{variable(name)}{default and f'={default}'}`: {_described()[name]}")


def env_example() -> None:
    for name, description in _described().items():
        default = _default(Settings.model_fields[name])
        comment = textwrap.fill(description.replace("`", ""), 120, initial_indent="# ", subsequent_indent="# ")
        print(f"\n{comment}\n{default and '# '}{variable(name)}={default}")
    print()


def channel_settings() -> None:
    for name, field in ChannelSettings.model_fields.items():
        default = {"true": "on", "false": "off"}.get(written := _default(field), written)
        print(f"- `{name}`{default and f' ({default})'}: {field.description}.{_allowed(name)}")


def _allowed(name: str) -> str:
    schema = ChannelSettings.model_json_schema()["properties"][name]
    if most := schema.get("maximum"):
        return f" {schema['minimum']} to {most:,}."
    return f" Up to {most} characters." if (most := schema.get("maxLength")) else ""


def tools() -> None:
    for tool in {tool.name: tool for tool in TOOLS}.values():
        arguments = ", ".join(tool.spec.parameters["properties"]) if tool in READ_ONLY else ""
        print(f"- `{tool.name}{arguments and f'({arguments})'}`: {tool.description.partition('. ')[0].rstrip('.')}.")


def _described() -> dict[str, str]:
    """Return each setting's docstring. pydantic could, but would parse the source at every start."""
    body = ast.parse(inspect.getsource(Settings)).body[0].body
    pairs = itertools.pairwise(body)
    return {field.target.id: after.value.value for field, after in pairs if isinstance(field, ast.AnnAssign)}


def _default(field: FieldInfo) -> str:
    value = field.default
    return str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, str | int) else ""
