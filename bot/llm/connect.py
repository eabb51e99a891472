"""From settings to models: choosing the API, checking the key, and asking the server how much it can read."""

import logging
from contextlib import suppress
from typing import Any

import openai

from bot.config.settings import DEFAULT_MODEL, Settings
from bot.errors import OperatorError
from bot.llm.chat_completions import ChatCompletionsModel
from bot.llm.model import NamedModel
from bot.llm.responses import ResponsesModel
from bot.llm.text_tools import TextTools

log = logging.getLogger(__name__)

_OLLAMA_WINDOW = 4096  # its default, past which it silently truncates a prompt


def client_for(settings: Settings) -> openai.AsyncOpenAI:
    key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "unused"
    return openai.AsyncOpenAI(
        api_key=key, base_url=settings.openai_base_url, timeout=settings.model_timeout, max_retries=2
    )


async def models_at(client: openai.AsyncOpenAI, settings: Settings) -> tuple[NamedModel, NamedModel]:
    """Return the model that answers, and the one for background work."""
    brief = client.with_options(timeout=5, max_retries=0)
    listed = await listed_models(brief, settings)
    responses = settings.model_api == "responses" or (settings.model_api == "auto" and settings.uses_openai)

    async def model(name: str) -> NamedModel:
        stated = await _window(brief, name, listed, settings)
        window = min(filter(None, (settings.model_window, stated)), default=None)
        return (ResponsesModel if responses else ChatCompletionsModel)(client, name, window, settings)

    answering = await model(settings.model or default_name(listed, settings))
    utility = await model(settings.utility_model) if settings.utility_model else answering
    if settings.tool_calls != "native":
        answering = TextTools(answering, fallback=settings.tool_calls == "auto")
    return answering, utility


async def listed_models(client: openai.AsyncOpenAI, settings: Settings) -> dict[str, dict[str, Any]]:
    try:
        return {entry["id"]: entry for entry in (await _get(client, "/models"))["data"]}
    except openai.AuthenticationError as error:
        if "scope" not in error.message:  # a restricted key may answer questions and yet not list models
            problem = "was refused by" if settings.openai_api_key else "is needed for"
            raise OperatorError(f"OPENAI_API_KEY {problem} the model service. Put a current key in .env.") from None
    except openai.APIConnectionError:
        log.warning("Cannot reach the model service. Until it answers, I quote from memory. Check OPENAI_BASE_URL.")
    except (openai.APIError, LookupError, TypeError, ValueError):
        log.debug("The model service lists no models")
    return {}


def default_name(listed: dict[str, dict[str, Any]], settings: Settings) -> str:
    if settings.uses_openai or not listed or DEFAULT_MODEL in listed:
        return DEFAULT_MODEL
    if len(listed) > 1:
        choices = ", ".join(list(listed)[:8])
        raise OperatorError(f"LOREBOT_MODEL is not set. Set it to one of the service's models, such as: {choices}.")
    return next(iter(listed))


async def _window(
    client: openai.AsyncOpenAI, name: str, listed: dict[str, dict[str, Any]], settings: Settings
) -> int | None:
    root = str(client.base_url).rstrip("/").removesuffix("/v1")
    owners = {entry.get("owned_by") for entry in listed.values()}
    with suppress(openai.APIError, LookupError, TypeError, ValueError):
        if "llamacpp" in owners:
            return int((await _get(client, f"{root}/props"))["default_generation_settings"]["n_ctx"]) or None
        if "library" in owners:  # Ollama, which reports only the models that it has loaded
            loaded = {m["name"]: m.get("context_length") for m in (await _get(client, f"{root}/api/ps"))["models"]}
            return int(loaded.get(name) or loaded.get(f"{name}:latest") or settings.model_window or _OLLAMA_WINDOW)
        entry = listed[name]
        return int(entry.get("max_model_len") or entry.get("context_length") or entry["context_window"])
    return None


async def _get(client: openai.AsyncOpenAI, path: str) -> Any:
    return await client.get(path, cast_to=object)
