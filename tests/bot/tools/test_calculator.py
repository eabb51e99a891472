from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import ToolError
from bot.tools.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2^64", "18446744073709551616"),
        ("(1200 - 75) × 1.2 / sqrt(16)", "337.5"),
        ("round(2.675, 2)", "2.68"),
        ("-7 // 2 + max(1, 2) % 2", "-4"),
        ("1000 * 1.005 ** 360", "6022.57521226298"),
    ],
)
def test_arithmetic(expression, result):
    assert calculate(expression)[:13] == result[:13]


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os')",
        "().__class__",
        "'a' * 9",
        "9**9**9**9",
        "1e999",
        "sqrt(-1)",
        "(-8) ** 0.5",
        "1,000",
        "(" * 300,
        "min()",
    ],
)
def test_anything_else_is_refused(expression):
    with pytest.raises(ToolError):
        calculate(expression)


@given(st.lists(st.sampled_from([*"()+-*/%^.,09e", "99999", "round(", "exp(", "\0"]), max_size=12).map("".join))
def test_any_input_gives_a_number_or_a_tool_error(expression):
    with suppress(ToolError):
        assert float(calculate(expression)) is not None
