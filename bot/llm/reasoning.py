"""Hiding the reasoning with which some models open a reply. Anywhere else, such a tag is part of the answer."""

import re

from bot.text.markdown import outside_code

_NAMES = ("think", "thinking", "reasoning")
_OPENING_THOUGHTS = re.compile(rf"(?:\s*+<({'|'.join(_NAMES)})>.*?(?:</\1>|\Z))++", re.DOTALL)
# A tag that is spoken of follows a space or a quotation mark, and one that ends a thought does not.
_END = re.compile(rf"(?<![ \"'“‘(])</(?:{'|'.join(_NAMES)})>")


def visible(text: str, *, finished: bool) -> str:
    """Strip the reasoning from a text. An unfinished one shows nothing while it could become an opening tag."""
    if "<" not in text:
        return text.strip()
    if thoughts := _OPENING_THOUGHTS.match(text):
        text = text[thoughts.end() :]
    else:  # where the chat template opens the thought, only its end is in the reply
        end = outside_code(text, lambda prose: _END.sub(lambda tag: "\0" * len(tag[0]), prose)).find("\0")
        if end >= 0 and (tag := _END.match(text, end)) and tag[0].replace("/", "") not in text[:end]:
            text = text[tag.end() :]
    text = text.strip()
    return "" if not finished and any(f"<{name}>".startswith(text) for name in _NAMES) else text
