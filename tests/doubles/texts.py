"""Generated text for property tests."""

from hypothesis import strategies as st

_ODD = ("a", "x1", " ", "  ", "\n", "\n\n", "\r", "\t", "\u2028", "é", "\u0301", "語", "😀")


def made_of(*pieces, most=20):
    """Return a strategy for text that mixes a parser's own syntax, which random letters would seldom spell."""
    return st.lists(st.sampled_from([*pieces, *_ODD]), max_size=most).map("".join)
