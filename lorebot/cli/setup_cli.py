"""The commands that set lorebot up, and check it."""

import asyncio

import typer

from lorebot.cli.options import AsJson

app = typer.Typer()


@app.command()
def init() -> None:
    """Ask for a model and tokens, check each, and write them to .env. Also reads piped lines."""
    from lorebot.setup import init

    init.init()


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings, database, model and platforms, and name the remedy for each fault."""
    from lorebot.setup import doctor

    asyncio.run(doctor.doctor(as_json))
