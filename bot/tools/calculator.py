"""Arithmetic, by walking a syntax tree. Nothing is executed, and no number grows without bound."""

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from pydantic import BaseModel, Field

from bot.errors import ToolError
from bot.llm.part import unsourced
from bot.tools.tool import Tool, ToolContext, ToolOutput
from bot.translation import tr_later

Number = Fraction | float  # fractions keep 0.1 + 0.2 exact

_MOST_BITS = 1000
_TOO_LARGE = "A number is too large."


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and exponent == int(exponent) and _bits(base) * abs(int(exponent)) <= 2 * _MOST_BITS:
        return base ** int(exponent)
    return math.pow(base, exponent)


def _round(number: Number, digits: Number = 0) -> Number:
    """Round halves away from zero, as people expect of money."""
    scale = Fraction(10) ** max(-50, min(int(digits), 50))
    return math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale * (1 if number >= 0 else -1)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FROM_MATH = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "floor", "ceil")
_FUNCTIONS: dict[str, Callable[..., Any]] = {name: getattr(math, name) for name in _FROM_MATH}
_FUNCTIONS.update(abs=abs, min=min, max=max, round=_round)
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SPELLINGS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-"})


def calculate(expression: str) -> str:
    try:
        result = _value(ast.parse(expression.translate(_SPELLINGS).strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise ToolError("That is not an arithmetic expression.") from None
    except ZeroDivisionError:
        raise ToolError("Division by zero.") from None
    except OverflowError:
        raise ToolError(_TOO_LARGE) from None
    except (TypeError, ValueError):
        raise ToolError("A function or a power is not defined for those values.") from None
    return str(result) if isinstance(result, Fraction) and result.denominator == 1 else f"{float(result):.15g}"


def _value(node: ast.expr) -> Number:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            result = Fraction(str(number)) if math.isfinite(number) else number
        case ast.Name(id=name) if name in _CONSTANTS:
            result = _CONSTANTS[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(left), _value(right))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*map(_value, args))
        case _:
            known = ", ".join([*_CONSTANTS, *_FUNCTIONS])
            raise ToolError(f"Use only numbers without separators or units, + - * / // % **, brackets and: {known}.")
    if not math.isfinite(result):
        raise ToolError(_TOO_LARGE)
    is_exact = not isinstance(result, float) and _bits(Fraction(result)) <= _MOST_BITS
    return Fraction(result) if is_exact else float(result)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


class _Arguments(BaseModel):
    expression: str = Field(max_length=500, description="For example (1200 - 75) * 1.2 / sqrt(16)")


async def _run(arguments: _Arguments, _: ToolContext) -> ToolOutput:
    return ToolOutput(unsourced(calculate(arguments.expression)))


CALCULATOR = Tool("calculator", "Works out an arithmetic expression.", tr_later("calculating"), _Arguments, _run)
