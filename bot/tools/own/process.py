"""The child process's side of an operator's module: import it, describe its functions, and call one."""

import asyncio
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_json

from bot.errors import InputError
from bot.llm.model import ToolSpec

ENTRY_POINTS = "lorebot.tools"

_MOST_CHARACTERS = 40_000  # far more than the model is shown, so this cut cannot split a secret before redaction
_OUR_PACKAGES = ("lorebot", "adapters", "bot", "memory_store")
_operators_modules: dict[str, ModuleType] = {}  # those named like our packages, between two calls


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Origin:
    name: str
    module: str | None  # None for the entry point of that name
    folder: Path
    env: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class _Function:
    run: Callable[..., object]
    arguments: type[BaseModel]
    spec: ToolSpec


@contextmanager
def _our_names_freed() -> Iterator[None]:
    """Take our packages out of `sys.modules` while the operator's code runs, since it may have its own `bot`.

    They are put back afterwards, because requests and replies are pickled by our modules' names.
    """

    def swap_in(modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        removed = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in _OUR_PACKAGES}
        sys.modules.update(modules)
        return removed

    ours = swap_in(_operators_modules)
    try:
        yield
    finally:
        _operators_modules.update(swap_in(ours))


@_our_names_freed()
def describe(origin: Origin) -> dict[str, ToolSpec]:
    return {name: function.spec for name, function in _functions(origin).items()}


@_our_names_freed()
def call(origin: Origin, name: str, arguments: dict[str, Any]) -> tuple[ToolResult, str | None]:
    """Call a function. Return its result for the model and, if it raised, a trace for the log."""
    function = _functions(origin)[name]
    try:
        checked = function.arguments.model_validate(arguments)
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return ToolResult(f"Wrong arguments. {problems}", failed=True), None
    try:
        result = function.run(**{field.removeprefix("argument_"): value for field, value in checked})
        if inspect.iscoroutine(result):
            result = _runner().run(result)
        text = "" if result is None else result if isinstance(result, str) else to_json(result, fallback=str).decode()
    except BaseException as error:  # `sys.exit` included
        if type(error) is ValueError:
            return ToolResult(str(error)[:_MOST_CHARACTERS], failed=True), None
        # Only the type is given, since an error's message often holds a URL with a key, or people's text.
        return ToolResult(type(error).__name__, failed=True), _trace(error)
    return ToolResult(text[:_MOST_CHARACTERS]), None


@cache
def _runner() -> asyncio.Runner:
    """Return the event loop that all calls share, so that a module can keep its connections."""
    return asyncio.Runner()


@cache
def _functions(origin: Origin) -> dict[str, _Function]:
    listed = getattr(_imported(origin), "TOOLS", None)
    if not (isinstance(listed, list | tuple) and listed and all(map(inspect.isroutine, listed))):
        raise InputError("Its module must list its functions, as in TOOLS = [forecast].")
    functions = {function.__name__: _described(function) for function in listed}
    if len(functions) < len(listed):
        raise InputError("Two functions in its TOOLS have the same name. Rename one of them.")
    return functions


def _imported(origin: Origin) -> object:
    os.environ.update(origin.env)
    os.chdir(origin.folder)
    sys.path.insert(0, str(origin.folder))
    for name in _OUR_PACKAGES:
        spec = PathFinder.find_spec(name, [str(origin.folder)])
        if spec and spec.origin is None:  # a folder without __init__.py would lose to our package
            sys.modules[name] = module_from_spec(spec)
        elif not spec and origin.module and origin.module.split(".")[0] == name:
            raise InputError(f"There is no module {name} in {origin.folder}. Put it there.")
    points = entry_points(group=ENTRY_POINTS, name=origin.name)
    if origin.module is None and not points:
        raise InputError(f"Give it a module, command or url, or install the package that has it in {ENTRY_POINTS}.")
    try:
        return (
            importlib.import_module(origin.module.removesuffix(".py")) if origin.module else points[origin.name].load()
        )
    except ModuleNotFoundError as error:
        raise InputError(f"There is no module {error.name}. Install it, or put it in {origin.folder}.") from None
    except BaseException as error:
        raise InputError(f"Correct its module. Importing it raised {_trace(error)}") from None


def _described(function: Callable[..., object]) -> _Function:
    name = function.__name__
    if not (description := inspect.getdoc(function)):
        raise InputError(f"Give {name} a docstring, which tells the model when to use it.")
    try:
        fields: dict[str, Any] = {}
        for each in inspect.signature(function, eval_str=True).parameters.values():
            if each.annotation is each.empty or each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise InputError(f"The parameter {each.name} of {name} must have a type, and be passed by name.")
            # By alias, since pydantic keeps names such as `json`, `copy` and `model_config` for itself.
            default = ... if each.default is each.empty else each.default
            fields[f"argument_{each.name}"] = each.annotation, Field(default, alias=each.name)
        arguments = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = arguments.model_json_schema()
    except (NameError, TypeError, RuntimeError) as error:
        problem = f"The types of {name} cannot be described to a model ({type(error).__name__})."
        raise InputError(f"{problem} Use str, int, float, bool, date, Literal, lists or pydantic models.") from None
    for titled in (schema, *schema["properties"].values()):
        titled.pop("title", None)
    return _Function(function, arguments, ToolSpec(name, description, schema))


def _trace(error: BaseException) -> str:
    """Return an error's type and location, without its message or the lines of source."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)[1:]]
    if isinstance(error, SyntaxError):
        frames = [(error.filename or "", error.lineno)]
    places = [f"{file}:{line}" for file, line in frames if "importlib" not in file]
    return f"{type(error).__name__} at {' > '.join(places) or 'its start'}."
