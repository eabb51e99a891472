"""Two tools for lorebot. The model is shown each function's name, docstring and types."""

from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import Field

ROTAS = {"backend": ["Ana", "Bo", "Chidi"], "support": ["Dana", "Emil"]}
FIRST_MONDAY = date(2026, 1, 5)


def on_call(team: Literal["backend", "support"], day: date) -> dict[str, object]:
    """Who is on call for a team on a day, and when that turn ends."""
    week = (day - FIRST_MONDAY).days // 7
    rota = ROTAS[team]
    return {"person": rota[week % len(rota)], "until": FIRST_MONDAY + timedelta(weeks=week, days=6)}


def working_days(first: date, last: Annotated[date, Field(description="Counted too")]) -> int:
    """The number of days from Monday to Friday in a period."""
    if last < first:
        raise ValueError("The last day comes before the first.")  # the model reads this, and can try again
    weeks, rest = divmod((last - first).days + 1, 7)
    return 5 * weeks + sum((first.weekday() + n) % 7 < 5 for n in range(rest))


TOOLS = [on_call, working_days]
