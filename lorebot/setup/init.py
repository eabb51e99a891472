"""`lorebot init`: ask for a model and tokens, check each, and write them to `.env`."""

import asyncio
import json
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import typer
from pydantic import ValidationError

from adapters.slack.manifest import manifest
from adapters.terminal.platform import printable
from bot.config.environment import environment_value, inspect_env
from bot.config.settings import OPENAI_URL, Settings
from bot.errors import Finding, OperatorError
from bot.translation import language_named
from lorebot import logs
from lorebot.setup import env_file
from lorebot.setup.answers import QUESTIONS, Answers, say
from lorebot.setup.findings import Check, line, platform_check, quieten, results

_ENV = Path(".env")
_MODELS_SHOWN = 12

Values = dict[str, str]  # by variable; an empty one is unset


def init() -> None:
    env_file.check_writable(_ENV)
    logs.set_up(_settings({}), serving=False)
    quieten()
    answers = Answers()
    say(f"Answers go into {_ENV.absolute()}. Enter keeps what is in brackets, - clears it, and secrets are not shown.")
    steps = {"model": _model, "slack": _slack, "discord": _discord, "language": _language}
    unsaved = [subject for subject, step in steps.items() if not _run(subject, step, answers)]
    if unsaved:
        raise OperatorError(f"Not saved: {', '.join(unsaved)}. Run `lorebot init` again, which keeps all the rest.")
    say("\nDone. `lorebot doctor` checks the whole installation, and `lorebot run` starts the bot.")
    if _current("SLACK_BOT_TOKEN") or _current("DISCORD_TOKEN"):
        say("`lorebot rollout` brings in all public channels with their history. It shows its plan and cost first.")
        with suppress(typer.Abort):  # the setup has succeeded all the same
            if answers.agrees("See that plan now?", default=False):
                _roll_out()


def _roll_out() -> None:
    from lorebot.cli.rollout import rollout

    try:
        rollout()
    except OperatorError as error:
        say(f"{error} You can run `lorebot rollout` at any time.")


def _run(subject: str, step: Callable[[Answers], tuple[Values, Check | None]], answers: Answers) -> bool:
    """Run one step and return whether it was saved. Saving each at once means that Ctrl-C loses little."""
    while True:
        say("")
        try:
            values, check = step(answers)
        except OperatorError as error:
            say(line(subject, Finding("failed", str(error))))
        else:
            passed = check is None or asyncio.run(_passes(subject, check, _settings(values)))
            if passed or answers.agrees("Save it all the same?", default=False):
                _save(values)
                return True
        if not answers.agrees("Try again?", default=True):
            return False


async def _passes(subject: str, check: Check, settings: Settings) -> bool:
    found = [finding async for finding in results(check, settings)]
    for finding in found:
        print(line(subject, finding), file=sys.stderr if finding.status == "failed" else sys.stdout, flush=True)
    return all(finding.status != "failed" for finding in found)


def _save(values: Values) -> None:
    """Write only the changed values, so that a secret from the environment stays out of the file."""
    changed = {name: value for name, value in values.items() if value != _current(name)}
    env_file.update(_ENV, changed)
    if changed:
        say(f"Saved {', '.join(changed)}.")
    for name in filter(os.environ.get, changed):
        say(f"{name} is also set in the environment, which goes before .env. Unset it there.")


def _model(answers: Answers) -> tuple[Values, Check | None]:
    from lorebot.setup import model_checkup

    say(
        "The model. Give OpenAI's key, or the address of another service, such as http://localhost:11434/v1 for Ollama."
    )
    old_url, old_key = _current("OPENAI_BASE_URL"), _current("OPENAI_API_KEY")
    url = answers.to("OPENAI_BASE_URL", old_url or OPENAI_URL)
    values = {"OPENAI_BASE_URL": "" if url == OPENAI_URL and not old_url else url}
    _settings(values)
    moved = _host(url) != _host(old_url)
    key = answers.to("OPENAI_API_KEY", "" if moved else old_key)
    if moved and old_key and not answers.gave("OPENAI_API_KEY"):
        raise OperatorError("The old OPENAI_API_KEY is not sent to a new service. Give its key, or - for none.")
    values["OPENAI_API_KEY"] = key
    if not (settings := _settings(values)).has_model:
        say("With no model, the bot answers by quoting what it remembers.")
        return values, None
    listed, default = asyncio.run(model_checkup.choices(settings))
    if listed and not settings.uses_openai:
        more = ", …" if len(listed) > _MODELS_SHOWN else ""
        say(printable(f"The service has: {', '.join(listed[:_MODELS_SHOWN])}{more}"))
    kept = "" if moved else _current("LOREBOT_MODEL")
    if not (name := answers.to("LOREBOT_MODEL", kept or default or "") or default):
        raise OperatorError("The service has several models. Name one of them.")
    values["LOREBOT_MODEL"] = name
    return values, model_checkup.check(_settings(values), abilities=False)


def _slack(answers: Answers) -> tuple[Values, Check | None]:
    if answers.at_terminal and not answers.agrees("Set up Slack?", default=True):
        return {}, None
    if not _current("SLACK_BOT_TOKEN") and not _current("SLACK_SIGNING_SECRET"):
        say("Slack. At https://api.slack.com/apps choose Create New App, then From a manifest, and paste this:")
        print(json.dumps(manifest(), indent=2), flush=True)
    say("Install the app, and copy its Bot User OAuth Token from OAuth & Permissions.")
    values = {"SLACK_BOT_TOKEN": answers.to("SLACK_BOT_TOKEN", _current("SLACK_BOT_TOKEN"))}
    _settings(values)
    say("Under Basic Information, make an app-level token with the scope connections:write.")
    values["SLACK_APP_TOKEN"] = answers.to("SLACK_APP_TOKEN", _current("SLACK_APP_TOKEN"))
    return values, platform_check("slack", _settings(values)) if any(values.values()) else None


def _discord(answers: Answers) -> tuple[Values, Check | None]:
    if answers.at_terminal and not answers.agrees("Set up Discord?", default=True):
        return {}, None
    say("Discord. Make an application at https://discord.com/developers/applications.")
    say("On its Bot page, turn on Message Content Intent and choose Reset Token.")
    values = {"DISCORD_TOKEN": answers.to("DISCORD_TOKEN", _current("DISCORD_TOKEN"))}
    return values, platform_check("discord", _settings(values)) if any(values.values()) else None


def _language(answers: Answers) -> tuple[Values, Check | None]:
    """Set the default of the channel setting. The database is opened only for a change."""
    from lorebot.cli.settings import settings

    say("The language of answers and notices, such as German. Without one, each question is answered in its own.")
    name = answers.to("language", "unchanged")
    if answers.gave("language"):
        settings("language", name or "default", all_channels=True)
        if name and not language_named(name):
            say(
                printable(f"Answers will be in {name}. The bot's own words have no such translation, and stay English.")
            )
    return {}, None


def _current(name: str) -> str:
    return (environment_value(name, _ENV) or "").strip().strip("\"'“”‘’")


def _host(url: str) -> str:
    try:
        return urlsplit(url or OPENAI_URL).netloc.rpartition("@")[2].lower()
    except ValueError:
        return ""


def _settings(values: Mapping[str, str]) -> Settings:
    """Validate one step's values. Other steps' are left out, so that a bad one can be corrected in its turn."""
    given = dict.fromkeys(QUESTIONS, "") | dict(values)
    encoding = inspect_env(_ENV)[0] if _ENV.is_file() else None
    try:
        return Settings(_env_file=_ENV, _env_file_encoding=encoding, **given)  # type: ignore[call-arg, arg-type]
    except ValidationError as error:
        problems = (f"{e['loc'][0]} is not valid: {e['msg'].removeprefix('Value error, ')}." for e in error.errors())
        remedy = "" if values else " Correct it in .env or the environment."
        raise OperatorError(" ".join(problems) + remedy) from None
