"""Splitting text into sentences, in linear time whatever the text. It knows no abbreviations."""

import re

# A line break ends a sentence only before an empty line, an item of a list or a row of a table.
END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\n|\n(?=[^\S\n]*(?:(?:[-*•]|\d+\.) |\|))")


def split(text: str) -> list[str]:
    """Return a text's sentences, each with the space that follows it."""
    ends = [found.end() for found in END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]
