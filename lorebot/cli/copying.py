"""`lorebot copy`: from SQLite to PostgreSQL."""

import json
import sys
from dataclasses import asdict, astuple
from importlib.util import find_spec
from pathlib import Path

from bot.config.settings import Settings
from bot.errors import OperatorError, needs_extra
from bot.text.markdown import counted
from lorebot.cli.printing import print_table, progress
from memory_store.records import PostgresUrl


def copy(settings: Settings, path: Path, as_json: bool) -> None:
    if not isinstance(url := settings.database, PostgresUrl):
        raise OperatorError(f"Set LOREBOT_DATABASE to the empty database to copy into, as {PostgresUrl.FORM}.")
    if not (find_spec("psycopg") and find_spec("procrastinate")):
        raise OperatorError(needs_extra("Copying", "postgres"))
    from memory_store.postgres import copying

    with progress() as bar:
        task = bar.add_task("Opening", total=None)
        counts = copying.copy(
            path.expanduser(),
            url,
            lambda table, done, total: bar.update(task, description=f"Copying {table}", completed=done, total=total),
        )
    if as_json:
        print(json.dumps(list(map(asdict, counts))))
    else:
        print_table(("Table", "SQLite", "PostgreSQL"), list(map(astuple, counts)))
    print(
        f"Copied {counted(sum(count.postgresql for count in counts), 'row')} to {url}, and all counts agree. Erasure "
        f"no longer reaches {path} or its folders, so delete them once the bot runs well.",
        file=sys.stderr,
    )
