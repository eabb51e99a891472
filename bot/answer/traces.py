"""Putting an answer's trace into words."""

from itertools import zip_longest

from bot.translation import tr, tr_later, tr_n, with_label
from memory_store.records import Trace

_ROUTES = {
    # Translators: how the bot gave an answer.
    "direct": tr_later("directly, with no tool"),
    # Translators: how the bot gave an answer.
    "tool": tr_later("with one tool"),
    # Translators: how the bot gave an answer.
    "react": tr_later("step by step, with tools"),
    # Translators: how the bot gave an answer.
    "quote": tr_later("by quoting, with no answer from the model"),
    # Translators: how the bot gave an answer.
    "command": tr_later("with a report on its files"),
    # Translators: how the bot gave an answer.
    "refused": tr_later("with a refusal"),
}


def how_answered(trace: Trace) -> str:
    # Translators: how the bot gave an answer. {mode} is a name such as rewoo.
    how = tr(_ROUTES[trace.route]) if trace.route in _ROUTES else tr("in the mode {mode}", mode=trace.route)
    calls = tr_n("{n} model call", "{n} model calls", trace.model_calls)
    tokens = tr_n("{n} token", "{n} tokens", trace.tokens)
    return with_label(how, f"{calls}, {tokens}")


def tool_calls(trace: Trace) -> list[tuple[str, str]]:
    """Return each call's tool, and its arguments if they are still kept."""
    return list(zip_longest(trace.tools, trace.arguments[: len(trace.tools)], fillvalue=""))
