"""Where `lorebot` starts."""

import gc
import sys

from lorebot.cli.overview import print_help

_NEW_OBJECTS = 10_000  # between collections. Most of what an answer or a portion of an import makes is freed by then


def main() -> None:
    if sys.argv[1:] == ["--help"] and print_help():
        return
    gc.disable()  # what imports make lives to the end, so collecting among it, now or at exit, only takes time
    from bot.errors import OperatorError
    from lorebot.cli.parser import app_for
    from memory_store.records import StoreError

    app = app_for(sys.argv[1:])
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS)
    gc.enable()
    try:
        app()
    except (OperatorError, StoreError) as error:
        sys.exit(f"lorebot: {error}")
