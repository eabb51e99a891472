"""Forms, derived from a pydantic model and drawn by adapters.

A submitted form runs as a command, so it grants no rights and needs no state that a restart could lose.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

from bot.translation import number, tr, tr_n

ADVANCED: dict[str, JsonValue] = {"advanced": True}  # as `json_schema_extra`, it puts a field after the everyday ones

_LONGEST_SINGLE_LINE = 100


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    hint: str
    kind: Literal["choice", "number", "text"]
    value: str
    advanced: bool = False
    choices: tuple[str, ...] = ()
    least: int | None = None
    most: int | None = None  # for text, the most characters

    @property
    def key(self) -> str:
        """An id for the input, which tells on submission whether the value is still the one that was shown."""
        return _key(self.name, self.value)

    @property
    def multiline(self) -> bool:
        return self.kind == "text" and (self.most is None or self.most > _LONGEST_SINGLE_LINE)

    @property
    def wanted(self) -> str:
        """What the field takes, in words."""
        if self.kind == "choice":
            # Translators: fills "Give {wanted}".
            return tr("one of {choices}", choices=", ".join(self.choices))
        if self.kind == "text":
            return (
                # Translators: fills "Give {wanted}".
                tr("text") if self.most is None else tr_n("at most {n} character", "at most {n} characters", self.most)
            )
        if self.least is not None and self.most is not None:
            return tr("a whole number from {least} to {most}", least=number(self.least), most=number(self.most))
        if self.least is not None:
            return tr("a whole number from {least}", least=number(self.least))
        return tr("a whole number") if self.most is None else tr("a whole number up to {most}", most=number(self.most))


@dataclass(frozen=True)
class Form:
    title: str
    command: str  # shows this form, or with `submission` as its argument saves the answers
    fields: tuple[Field, ...]


def fields_of(model: BaseModel) -> dict[str, Field]:
    """Return a model's fields by name, with the advanced ones last, and their titles and descriptions translated."""
    schemas = model.model_json_schema()["properties"]
    fields = [_field(name, schema, getattr(model, name)) for name, schema in schemas.items()]
    return {field.name: field for field in sorted(fields, key=lambda field: field.advanced)}


def _field(name: str, schema: Mapping[str, Any], value: object) -> Field:
    choices = _choices(schema)
    return Field(
        name,
        label=tr(schema.get("title", name)),
        hint=tr(schema["description"]) if "description" in schema else "",
        kind="choice" if choices else "number" if schema.get("type") == "integer" else "text",
        value=("on" if value else "off") if isinstance(value, bool) else "" if value is None else str(value),
        advanced=schema.get("advanced", False),
        choices=choices,
        least=schema.get("minimum"),
        most=schema.get("maximum", schema.get("maxLength")),
    )


def _choices(schema: Mapping[str, Any]) -> tuple[str, ...]:
    if "anyOf" in schema:
        return tuple(choice for each in schema["anyOf"] for choice in _choices(each))
    if schema.get("type") == "boolean":
        return ("on", "off")
    return tuple(map(str, [schema["const"]] if "const" in schema else schema.get("enum", ())))


def _key(name: str, value: str) -> str:
    return f"{name}:{zlib.crc32(value.strip().encode(errors='replace')):x}"


def name_in(key: str) -> str:
    return key.partition(":")[0]


def changed(answers: Mapping[str, str]) -> dict[str, str]:
    """Keep the answers that differ from what was shown. The rest could undo somebody's later change."""
    return {key: value for key, value in answers.items() if key != _key(name_in(key), value)}


def submission(answers: Mapping[str, str]) -> str:
    """Encode the changed answers, given by key or by name, as the argument of the form's command."""
    values = {name_in(key): value for key, value in changed(answers).items()}
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))


def answers_in(argument: str) -> dict[str, str] | None:
    """Decode what `submission` encoded. None if the argument is something else."""
    try:
        values = json.loads(argument)
    except (ValueError, RecursionError):
        return None
    return values if isinstance(values, dict) and all(isinstance(each, str) for each in values.values()) else None
