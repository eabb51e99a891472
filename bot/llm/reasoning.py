"""Hiding the reasoning that some models write inline."""

import re

from bot.text.markdown import outside_code

_TAG = "(?:think|thinking|reasoning)"
_THOUGHT = re.compile(rf"(?<!`)<{_TAG}>.*?(?:</{_TAG}>|\Z)", re.DOTALL)
_END = re.compile(rf"</{_TAG}>")
_TAGS = ("<think>", "<thinking>", "<reasoning>", "</think>", "</thinking>", "</reasoning>")


def visible(text: str, *, finished: bool) -> str:
    """Strip the reasoning from a text. From an unfinished one, also strip an ending that could become a tag."""
    if "<" not in text:
        return text.strip()
    text = _THOUGHT.sub("", text)
    # Where the chat template opens the thought, only its end is in the reply.
    text = outside_code(text, lambda prose: _END.sub("\0", prose)).rpartition("\0")[2]
    start = text.rfind("<")
    if not finished and start >= 0 and any(tag.startswith(text[start:]) for tag in _TAGS):
        text = text[:start]
    return text.strip()
