"""What is known of a data source. It is stored as JSON, and made anew at each refresh."""

from dataclasses import dataclass, field
from typing import Literal

from bot.datasets.results import Value

Dialect = Literal["sqlite", "postgres", "mysql"]

SMALL = 60  # values; such a column is listed whole


@dataclass
class Column:
    name: str
    written: str  # in SQL, with quotation marks if it needs them
    type: str
    is_key: bool = False
    refers_to: tuple[str, str] | None = None  # a table and its column
    span: tuple[str, str] | None = None  # the least and the greatest, of numbers and dates
    values: list[str] = field(default_factory=list)  # the commonest first
    complete: bool = False  # it has no other value
    description: str = ""


@dataclass
class Table:
    name: str
    written: str
    rows: int | None  # None if counting took too long
    columns: list[Column]
    samples: list[list[Value]]
    description: str = ""


@dataclass
class Example:
    question: str
    sql: str


@dataclass
class Profile:
    dialect: Dialect
    tables: list[Table]
    schema: str | None = None  # a server's, of the tables that are named without one
    description: str = ""
    guidance: str = ""
    examples: list[Example] = field(default_factory=list)
