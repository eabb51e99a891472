"""Recognising a request to forget, by a few rules, when there is no model to read it."""

import re

from memory_store.search import analyser

_LONGEST = 300  # characters of a request that are read
_REQUEST = re.compile(
    r"(?:(?:hey|hi|ok|okay|oops|sorry|actually|please|pls|just|now|bitte|por favor|(?:can|could|would|will) you"
    r"|i (?:want|need) you to)[ ,!.]+){0,4}"
    r"(?:forget|vergiss|oubliez?|olvida|esquece|esqueca|dimentica|vergeet|забудь(?:те)?"
    r"|(?:erase|delete|remove)(?= what (?:i|we) |.* from (?:your )?memory))\b(.*)"
)
_CLAUSE_END = re.compile(r"[,;:.!?](?: |$)| [-–—(]")
_FILLER = re.compile(
    r"\b(?:everything|anything|please|thanks|bitte|from (?:your )?memory"
    r"|(?:i|we|you) (?:just )?(?:said|told|wrote|posted|pasted|mentioned|shared|know))\b"
)
_NEVER_MIND = ("it", "about it")


def asked_to_forget(text: str) -> str | None:
    """Return the words for what a message asks to have forgotten, or None if it does not open with such a request."""
    found = _REQUEST.match(" ".join(analyser.fold(text[:_LONGEST]).split()))
    if not found:
        return None
    clause = _CLAUSE_END.split(found[1].lstrip(" :,"))[0].strip()
    return None if clause in _NEVER_MIND else _FILLER.sub("", clause)
