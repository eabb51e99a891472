"""A form as a modal, and the answers in a submitted one."""

from itertools import groupby

from adapters.slack.api import Json
from bot.config import forms
from bot.config.forms import Field, Form
from bot.messages import CommandReply
from bot.translation import tr

CALLBACK_ID = "form"
_ACTION_ID = "value"
_MOST_OPTIONS = 100
_LONGEST_OPTION = 150
_LONGEST_INPUT = 3000
_LONGEST_TITLE = 24  # also of a modal's two buttons


def modal(form: Form, metadata: str) -> Json:
    """Build a form's modal. Slack returns `metadata` with the answers."""
    blocks: list[Json] = []
    for advanced, fields in groupby(form.fields, lambda field: field.advanced):
        if advanced:
            blocks += [{"type": "divider"}, {"type": "header", "text": _text(tr("Advanced"))}]
        blocks += map(_input, fields)
    return {
        "type": "modal",
        "callback_id": CALLBACK_ID,
        "private_metadata": metadata,
        "title": _text(form.title[:_LONGEST_TITLE]),
        # Translators: a button, of at most 24 characters.
        "submit": _text(tr("Save")[:_LONGEST_TITLE]),
        # Translators: a button, of at most 24 characters.
        "close": _text(tr("Cancel")[:_LONGEST_TITLE]),
        "blocks": blocks,
    }


def answers_in(view: Json) -> dict[str, str]:
    """Return a submitted modal's answers by key. Slack sends an empty input as null."""
    states = {key: block[_ACTION_ID] for key, block in view["state"]["values"].items()}
    return {key: (state.get("selected_option") or state).get("value") or "" for key, state in states.items()}


def errors(answers: dict[str, str], reply: CommandReply) -> dict[str, str]:
    """Map errors to inputs. A modal shows them nowhere else, so a general one goes under a changed input."""
    named = {key: problem for key in answers if (problem := reply.problems.get(forms.name_in(key)))}
    return named or dict.fromkeys(forms.changed(answers) or list(answers)[:1], reply.text)


def _input(field: Field) -> Json:
    return {
        "type": "input",
        "block_id": field.key,
        "label": _text(field.label),
        "optional": field.kind == "text",
        "element": {"action_id": _ACTION_ID} | _element(field),
    } | ({"hint": _text(field.hint)} if field.hint else {})


def _element(field: Field) -> Json:
    if 0 < len(field.choices) <= _MOST_OPTIONS and max(map(len, field.choices)) <= _LONGEST_OPTION:
        options = [_option(choice) for choice in field.choices]
        return {"type": "static_select", "options": options, "initial_option": _option(field.value)}
    initial = {"initial_value": field.value} if field.value else {}
    if field.kind == "number":
        bounds = {"min_value": field.least, "max_value": field.most}
        given = {name: str(bound) for name, bound in bounds.items() if bound is not None}
        return {"type": "number_input", "is_decimal_allowed": False} | given | initial
    longest = min(field.most or _LONGEST_INPUT, _LONGEST_INPUT)
    return {"type": "plain_text_input", "multiline": field.multiline, "max_length": longest} | initial


def _option(choice: str) -> Json:
    return {"text": _text(choice[:75]), "value": choice}


def _text(text: str) -> Json:
    return {"type": "plain_text", "text": text}
