"""Saying why a job failed, or a part of a file was skipped. Only a reader can know that a file is damaged."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bot.errors import InputError
from bot.translation import number, tr


def cause_of(error: Exception) -> str:
    match error:
        case InputError():
            return str(error)
        case RecursionError():
            return tr(
                "It is nested too deeply: the limit is just under {most} levels. Flatten it.",
                most=number(sys.getrecursionlimit()),
            )
        case ValueError() if "integer string conversion" in str(error):
            return tr(
                "It has a number of more than {most} digits. Put it in quotation marks.",
                most=number(sys.get_int_max_str_digits()),
            )
        case OSError(strerror=str(reason)):
            return tr("It cannot be read ({reason}).", reason=reason)
    named = f"{type(error).__name__}: {str(error)[:120]}"
    return tr("lorebot failed on it ({error}). Please report this.", error=named)


@contextmanager
def skipping(unread: str, remarks: list[str]) -> Iterator[None]:
    """Turn a failure to read a part of a file into a remark that starts with `unread`, so that the rest is read."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        remarks.append(f"{unread} {cause_of(error)}")
