"""Checking that a model can do what the bot needs, with one small call for each ability."""

import io
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from openai import AsyncOpenAI
from PIL import Image

from bot.config.settings import Settings
from bot.errors import Finding, OperatorError
from bot.llm.connect import client_for, default_name, entry_for, listed_models, models_at
from bot.llm.model import (
    ImagesRefused,
    Model,
    ModelError,
    NamedModel,
    Request,
    ToolSpec,
    ToolsRefused,
    Turn,
    UnusableReply,
)
from bot.llm.part import Picture, unsourced
from bot.llm.text_tools import TextTools
from bot.memory.digest import summarise_sample

_BRIEF = Turn("system", unsourced("Answer briefly."))
_GREETING = Request((_BRIEF, Turn("user", unsourced("Say hi."))))
_TOOL = ToolSpec(
    "get_door_code",
    "The code that opens a door.",
    {"type": "object", "properties": {"door": {"type": "string"}}, "required": ["door"]},
)


async def choices(settings: Settings) -> tuple[list[str], str | None]:
    """Return the service's models, and the one that the bot would take if none were named."""
    async with client_for(settings) as client:
        listed = await _listed(client, settings)
    try:
        return list(listed), default_name(listed, settings)
    except OperatorError:
        return list(listed), None


async def check(settings: Settings, *, abilities: bool = True) -> AsyncIterator[Finding]:
    async with client_for(settings) as client:
        name = settings.model or default_name(await _listed(client, settings), settings)
        native = settings.model_copy(update={"model": name, "tool_calls": "native"})
        model, utility, others = await models_at(client.with_options(max_retries=0), native)
        try:
            await model.complete(_GREETING)
        except ModelError as error:
            raise OperatorError(_failure(error)) from None
        yield Finding("ok", f"{name} answers, by way of {settings.provider}.")
        if not abilities:
            return
        if not settings.model:
            yield Finding("warning", f"The model is not pinned, so it may change. Set LOREBOT_MODEL={name}.")
        if model.max_prompt_tokens < settings.context_tokens:
            yield Finding(
                "warning",
                f"{name} has room for {model.max_prompt_tokens:,} tokens, so it reads less than "
                f"LOREBOT_CONTEXT_TOKENS ({settings.context_tokens:,}) allows. "
                "Raise the server's context length or LOREBOT_MODEL_WINDOW.",
            )
        yield await _tools(model, name, settings)
        if settings.model_sees:
            yield await _images(model, name)
        yield await _summary(utility, settings.utility_model or name)
        listed = await _listed(client, settings) if others else {}
        for other in others.values():
            yield await _choice(other, listed)


async def _listed(client: AsyncOpenAI, settings: Settings) -> dict[str, dict[str, Any]]:
    return await listed_models(client.with_options(timeout=5, max_retries=0), settings)


def _failure(error: ModelError) -> str:
    detail = str(error).rstrip(". ")
    if "Check " in detail:
        return f"{detail}."
    return f"{detail}. Check that the service is up and has quota left, and then OPENAI_BASE_URL and LOREBOT_MODEL."


async def _choice(model: NamedModel, listed: dict[str, dict[str, Any]]) -> Finding:
    """Check a model of LOREBOT_MODELS. Only one that the service does not list costs a call."""
    if not entry_for(model.name, listed):
        remedy = "Correct its name in LOREBOT_MODELS, or take it out."
        try:
            await model.complete(_GREETING)
        except ModelError as error:
            return Finding(
                "failed", f"The service does not list {model.name}, and a call failed. {error.plain} {remedy}"
            )
        if listed:  # some servers answer to any name
            return Finding("warning", f"The service does not list {model.name}, so another may answer for it. {remedy}")
    return Finding("ok", f"{model.name} may be chosen.")


async def _tools(model: NamedModel, name: str, settings: Settings) -> Finding:
    """Check a whole round trip, since some services accept a tool and then refuse its result."""
    instructions = Turn("system", unsourced("Use the tool to answer."))
    request = Request((instructions, Turn("user", unsourced("What is the code of the red door?"))), tools=(_TOOL,))
    as_text = settings.tool_calls == "text"
    caller: Model = TextTools(model, fallback=False) if as_text else model
    try:
        try:
            turn = (await caller.complete(request)).turn
        except ToolsRefused:
            if settings.tool_calls == "native":
                raise
            caller, as_text = TextTools(model, fallback=False), True
            turn = (await caller.complete(request)).turn
        if any(call.name == _TOOL.name for call in turn.calls):
            results = [Turn("tool", unsourced("7319"), call_id=call.id) for call in turn.calls]
            await caller.complete(replace(request, turns=(*request.turns, turn, *results)))
            return Finding("ok", f"{name} calls tools{', as text' if as_text else ''}, and takes their results.")
    except ToolsRefused:
        return Finding("failed", f"The service refuses tools for {name}. Set LOREBOT_TOOL_CALLS=auto.")
    except UnusableReply:
        pass
    except ModelError as error:
        return Finding("failed", f"A request with a tool failed, so try LOREBOT_TOOL_CALLS=text. {_failure(error)}")
    remedy = "Choose a larger LOREBOT_MODEL" + ("." if as_text else ", or try LOREBOT_TOOL_CALLS=text.")
    return Finding("warning", f"{name} did not use a tool when told to, so it may not query data or search. {remedy}")


async def _images(model: Model, name: str) -> Finding:
    """Check that the model sees images. Some servers drop an image silently, so only the right answer counts."""
    picture, jpeg = Image.new("RGB", (256, 256), "green"), io.BytesIO()
    picture.paste("yellow", (0, 0, 128, 256))
    picture.save(jpeg, "JPEG")
    asked = unsourced("Name the two colours in this picture, in English.")
    question = Turn("user", replace(asked, pictures=(Picture("", jpeg.getvalue()),)))
    remedy = "Set LOREBOT_MODEL_SEES=false to give it only their text, or choose a LOREBOT_MODEL that sees."
    try:
        answer = (await model.complete(Request((_BRIEF, question)))).turn.text.lower()
    except ImagesRefused:
        return Finding("warning", f"{name} refuses images. {remedy}")
    except ModelError as error:
        return Finding("warning", f"{name} failed on an image. {error.plain} {remedy}")
    if "green" in answer and "yellow" in answer:
        return Finding("ok", f"{name} sees images.")
    return Finding("warning", f"{name} could not name the colours in an image, so it may ignore images. {remedy}")


async def _summary(model: Model, name: str) -> Finding:
    try:
        await summarise_sample(model)
    except UnusableReply:
        remedy = "Set LOREBOT_UTILITY_MODEL to one that does."
        return Finding("warning", f"{name} did not write the JSON that summaries and facts need. {remedy}")
    except ModelError as error:
        return Finding("failed", f"Summaries and facts would fail, so check LOREBOT_UTILITY_MODEL. {_failure(error)}")
    return Finding("ok", f"{name} writes the JSON for summaries and facts.")
