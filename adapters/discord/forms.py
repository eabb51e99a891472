"""A form as pages of selects and buttons under a message, with a modal for each field that must be typed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import discord

from bot.config.forms import Field, Form
from bot.translation import tr

# A message has five rows. A select fills one, and the last holds five buttons, two of which may turn the page.
_SELECTS = 4
_TYPED = 3
_MOST_OPTIONS = 25
_LONGEST_OPTION = 100
_LONGEST_INPUT = 4000
_MARK = "form"
LONGEST_LABEL = 80  # of a button


@dataclass(frozen=True)
class Control:
    """The contents of a component's id, which suffice to handle it after a restart."""

    owner: str
    command: str
    page: int = 0
    field: str = ""  # none for a button that turns the page

    @property
    def id(self) -> str:
        return f"{self.owner} {_MARK} {self.page} {self.field} {self.command}"

    @classmethod
    def of(cls, custom_id: str) -> "Control | None":
        match custom_id.split(" ", 4):
            case [owner, mark, page, field, command] if mark == _MARK:
                return cls(owner, command, int(page), field)
        return None


def view(form: Form, owner: str, page: int = 0) -> discord.ui.View:
    pages = _pages(form.fields)
    page = min(page, len(pages) - 1)  # an upgrade may have taken one away
    here = Control(owner, form.command, page)
    shown = discord.ui.View(timeout=None)
    for field in sorted(pages[page], key=_is_chosen, reverse=True):
        id_ = replace(here, field=field.name).id
        button: discord.ui.Button[discord.ui.View]
        if _is_chosen(field):
            shown.add_item(discord.ui.Select(custom_id=id_, options=[_option(field, each) for each in field.choices]))
        else:
            button = discord.ui.Button(
                label=f"{field.label[: LONGEST_LABEL - 1]}…", style=discord.ButtonStyle.primary, custom_id=id_
            )
            shown.add_item(button)
    # Translators: buttons that turn a form's page.
    for other, label in ((page - 1, tr("Back")), (page + 1, tr("More"))):
        if 0 <= other < len(pages):
            into_advanced = pages[other][0].advanced and not pages[page][0].advanced
            id_ = replace(here, page=other).id
            shown.add_item(
                discord.ui.Button(label=(tr("Advanced") if into_advanced else label)[:LONGEST_LABEL], custom_id=id_)
            )
    shown.stop()  # its components are handled by their ids alone, so the library need not keep it
    return shown


def modal(field: Field, control: Control) -> discord.ui.Modal:
    """Build a modal for one field. Discord closes it on submission, so a bad value would lose any others."""
    entry: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
        custom_id=field.key,
        style=discord.TextStyle.paragraph if field.multiline else discord.TextStyle.short,
        default=field.value or None,
        # Translators: in an empty input, of at most 100 characters. {wanted} is such as "a whole number from 1 to 9".
        placeholder=tr("Give {wanted}", wanted=field.wanted)[:100],
        required=field.kind != "text",
        max_length=min(field.most or _LONGEST_INPUT, _LONGEST_INPUT) if field.kind == "text" else None,
    )
    shown = discord.ui.Modal(title=field.label[:45], custom_id=control.id)
    shown.add_item(discord.ui.Label(text=field.label[:45], description=field.hint[:100] or None, component=entry))
    shown.stop()
    return shown


def answers_in(data: Mapping[str, Any], control: Control) -> dict[str, str]:
    """Return the values that a select or a modal sent. Empty for a button."""
    if "values" in data:
        return {control.field: data["values"][0]}
    entries = [label["component"] for label in data.get("components", ())]
    return {entry["custom_id"]: entry.get("value") or "" for entry in entries}


def _is_chosen(field: Field) -> bool:
    return 0 < len(field.choices) <= _MOST_OPTIONS and max(map(len, field.choices)) <= _LONGEST_OPTION


def _pages(fields: Iterable[Field]) -> list[list[Field]]:
    pages: list[list[Field]] = []
    for field in fields:
        last = pages[-1] if pages and pages[-1][0].advanced == field.advanced else []
        alike = sum(_is_chosen(each) == _is_chosen(field) for each in last)
        if last and alike < (_SELECTS if _is_chosen(field) else _TYPED):
            last.append(field)
        else:
            pages.append([field])
    return pages


def _option(field: Field, choice: str) -> discord.SelectOption:
    """Build an option that names its field, since a select has no label of its own."""
    return discord.SelectOption(label=f"{field.label}: {choice}"[:100], value=choice, default=choice == field.value)
