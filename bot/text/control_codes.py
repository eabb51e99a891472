"""Text without control codes."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # and lone surrogates, which cannot be encoded


def printable(text: str) -> str:
    """Remove control codes, so that chat text cannot control the operator's terminal."""
    return _CONTROL.sub("", text)
