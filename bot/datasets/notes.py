"""The TOML file in which a source's owner describes its tables and columns."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.datasets.profile import Example, Profile
from bot.errors import InputError
from bot.text.decoding import text_of


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class _Table(_Strict):
    description: str = ""
    columns: dict[str, str] = {}


class _Example(_Strict):
    question: str
    sql: str


class Notes(_Strict):
    description: str = ""
    guidance: str = Field(default="", max_length=4000)
    columns: dict[str, str] = {}  # of any table
    tables: dict[str, _Table] = {}
    examples: list[_Example] = []

    @classmethod
    def read(cls, path: Path) -> "Notes":
        try:
            return cls.model_validate(tomllib.loads(text_of(path)))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{path} is wrong at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
        except ValueError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None

    def apply(self, profile: Profile) -> list[str]:
        """Copy the notes into a profile. Return a remark on any names that the source does not have."""
        profile.description, profile.guidance = self.description, self.guidance
        profile.examples = [Example(example.question, example.sql) for example in self.examples]
        tables = {name.lower(): table for name, table in self.tables.items()}
        unknown = _unknown(self.tables, (table.name for table in profile.tables))
        unknown += _unknown(self.columns, (column.name for table in profile.tables for column in table.columns))
        for table in profile.tables:
            own = tables.get(table.name.lower(), _Table())
            table.description = own.description
            unknown += _unknown(own.columns, (column.name for column in table.columns))
            described = {name.lower(): text for name, text in (self.columns | own.columns).items()}
            for column in table.columns:
                column.description = described.get(column.name.lower(), column.description)
        return [f"The notes describe what the source does not have: {', '.join(unknown)}."] if unknown else []


def _unknown(names: Iterable[str], known: Iterable[str]) -> list[str]:
    lowered = {name.lower() for name in known}
    near = {name: difflib.get_close_matches(name.lower(), lowered, 1, 0.85) for name in names}
    return [name + "".join(f" ({hint}?)" for hint in near[name]) for name in near if name.lower() not in lowered]
