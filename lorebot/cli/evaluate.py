"""`lorebot eval`."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from bot.config.modes import Mode
from bot.errors import OperatorError
from lorebot.cli.options import AsJson, Yes, start
from lorebot.evaluation.running import Options, evaluate

_MODES: dict[str, Mode] = {mode: mode for mode in get_args(Mode)}


def eval_(
    path: Annotated[Path, typer.Argument(help='JSON Lines of {"question", "answer"}, or LoCoMo\'s JSON.')],
    channel: Annotated[str | None, typer.Option(help="Ask in this channel, which remembers none of it.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Ask about the history of `lorebot demo`.")] = False,
    mode: Annotated[
        list[str] | None,
        typer.Option(help=f"Repeat it to compare modes: {', '.join(_MODES)}.", show_default="the channel's"),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Ask only so many, spread over the file.")] = None,
    judge: Annotated[bool, typer.Option("--judge", help="Have the utility model mark the answers.")] = False,
    summarise: Annotated[
        bool, typer.Option("--summarise", help="Draw summaries and facts from LoCoMo or the demo first.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    try:
        modes = [_MODES[name] for name in mode or ()]
    except KeyError as error:
        raise OperatorError(f"There is no mode {error}. Give --mode one of: {', '.join(_MODES)}.") from None
    options = Options(channel=channel, demo=demo, modes=modes, limit=limit, judge=judge, summarise=summarise, yes=yes)
    evaluate(start(), path, options, as_json)
