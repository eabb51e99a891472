"""Reading the settings from the environment and `.env`, as people write and save it."""

import difflib
import io
import logging
import os
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import ValidationError

from bot.config.settings import Settings, variable
from bot.errors import InputError, OperatorError
from bot.text.decoding import UNICODE, encoding_of

log = logging.getLogger(__name__)


def load_settings(env_file: Path = Path(".env")) -> Settings:
    encoding, names = inspect_env(env_file) if env_file.is_file() else (None, [])
    try:
        settings = Settings(_env_file=env_file, _env_file_encoding=encoding)  # type: ignore[call-arg]
    except ValidationError as error:
        problems = (f"{e['loc'][0]} is not valid: {e['msg'].removeprefix('Value error, ')}." for e in error.errors())
        raise OperatorError(f"{' '.join(problems)} Correct it in .env or the environment.") from None
    known = [variable(field) for field in Settings.model_fields]
    for name in {*names, *os.environ}.difference(known):
        if near := difflib.get_close_matches(name, known, n=1, cutoff=0.9):
            log.warning("%s is not a setting, and is ignored. Did you mean %s?", name, near[0])
    return settings


def environment_value(name: str, env_file: Path = Path(".env")) -> str | None:
    """Read a variable that is not a setting, such as a database's password."""
    written = dotenv_values(env_file, encoding=inspect_env(env_file)[0]) if env_file.is_file() else {}
    return os.environ.get(name) or written.get(name)


def inspect_env(env_file: Path) -> tuple[str, list[str]]:
    """Return a `.env` file's encoding and names. A line that dotenv would silently skip is an error."""
    try:
        raw = env_file.read_bytes()
        encoding = encoding_of(raw, among=(*UNICODE, "latin-1"))
    except OSError as error:
        raise OperatorError(f"Cannot read {env_file}: {error.strerror}. Check its owner and permissions.") from error
    except InputError:
        raise OperatorError(f"{env_file} is not a text file. Save it as UTF-8.") from None
    lines = list(parse_stream(io.StringIO(raw.decode(encoding, "replace"))))
    for line in lines:
        if line.error or (line.key and line.value is None):
            source = line.original.string
            number = line.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            raise OperatorError(
                f"Line {number} of {env_file} is not of the form NAME=value. Check its = and its quotes."
            )
    return encoding, [line.key.upper() for line in lines if line.key]
