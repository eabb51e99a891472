"""What both of OpenAI's APIs need: timeouts, limits, hidden reasoning, and errors that say what happened."""

import asyncio
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping, Set
from contextlib import aclosing
from dataclasses import replace
from typing import Any, ClassVar, cast

import openai

from bot.config.settings import Settings
from bot.llm import reasoning
from bot.llm.deltas import Json
from bot.llm.model import (
    Completion,
    ContextOverflow,
    ImagesRefused,
    ModelError,
    OnText,
    Request,
    ToolsRefused,
    Turn,
    UnusableReply,
)
from bot.llm.part import unsourced
from bot.llm.profiles import Api, Profile
from bot.llm.window import Window
from bot.translation import tr, tr_later

log = logging.getLogger(__name__)

CUT = tr_later("The model's answer was cut off.")
EXPLICIT = {"mode": "explicit"}  # otherwise OpenAI writes the whole prompt to its cache, and charges extra for that
_LONGEST_CALL = 10  # in timeouts; a stream that sends only keep-alives must end too
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|prompt is too long|too many tokens|maximum model length|n_ctx"
)
_NEVER_FITS = re.compile(r"too large|(?:reduce|lower|fewer) .{0,40}max.{0,12}tokens|max\w{1,12}tokens.{0,40}exceed")
_MAY_OBJECT = (400, 404, 422, 500, 501, None)  # gateways pass a refusal on as their own failure, or in mid-stream
_INVALID = (400, 422)
_STREAMING = re.compile(r"(?<!up)(?<!down)stream(?:ing|ed)?\b")
_NO_STREAMING = re.compile(r"(?:support|allow|verified).{0,40}\bstream|\bstream.{0,40}(?:support|allow|disabled)")
_BAD_TOOL = re.compile(
    r"schema for function '([\w-]+)'"
    r"|(?:tools|declarations)[.\[](\d{1,4})\]?\.(?:function\.|custom\.)?(?:parameters|input_schema)"
)
_NO_TOOLS = re.compile(r"(support|allow)\w* (tool|function)|tools?\b.{0,40}(support|requires)|--jinja|auto-tool-choice")
_NO_IMAGES = re.compile(
    r"(?:support|allow|accept).{0,60}(?:image|vision|multimodal)|(?:image|vision).{0,60}support|mmproj"
)


class Failure(Exception):
    """A failure that a service reports in a reply with status 200."""


def completed(turn: Turn, usage: Mapping[str, Any], output: str, details: str, *, truncated: bool) -> Completion:
    """Return a completion with its usage. `output` and `details` are the fields whose names differ between the APIs."""
    cache = usage.get(details) or {}
    return Completion(
        turn,
        tokens=usage.get("total_tokens") or 0,
        written=usage.get(output) or 0,
        cache_read=cache.get("cached_tokens") or 0,
        cache_written=cache.get("cache_write_tokens") or 0,
        truncated=truncated,
    )


def _bad_tool(complaint: str, request: Request) -> str | None:
    """Return the name of the tool whose schema a refusal points to, by name or by position."""
    if found := _BAD_TOOL.search(complaint):
        return next(
            (t.name for n, t in enumerate(request.tools) if found[1] == t.name.lower() or found[2] == str(n)), None
        )
    return None


class ServiceModel(ABC):
    api: ClassVar[Api]
    path: ClassVar[str]

    def __init__(
        self, client: openai.AsyncOpenAI, name: str, window: Window, settings: Settings, profile: Profile
    ) -> None:
        self._client = client
        self.name = name
        self._window = window
        self._settings = settings
        self._profile = profile
        # The optional parameters, fields and tools that this service turned down.
        self._refused: set[str] = set() if self.api in profile.cache_breakpoints else {"prompt_cache"}

    @property
    def max_prompt_tokens(self) -> int:
        return self._window.prompt

    @abstractmethod
    def _parameters(self, request: Request, refused: Set[str], breakpoints: list[int]) -> Json: ...

    @abstractmethod
    async def _read(self, events: AsyncGenerator[Json, None], on_text: OnText) -> Completion: ...

    @abstractmethod
    def _as_events(self, reply: Json) -> Iterator[Json]:
        """Yield a reply that came whole as the events of a stream."""

    @abstractmethod
    def _objected_to(self, complaint: str, request: Request, refused: Set[str]) -> set[str]:
        """Return the optional parameters and fields that an error message objects to."""

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        def show(text: str) -> None:
            if on_text:
                on_text(reasoning.visible(text, finished=False))

        if "images" in self._refused and request.has_pictures:
            raise ImagesRefused(f"{self.name} has refused images before")
        completion = await self._call(request, show)
        if await self._window.ask_again() and completion.truncated:  # it was cut off by a guess at its window
            completion = await self._call(request, show)
        turn = replace(completion.turn, part=unsourced(reasoning.visible(completion.turn.text, finished=True)))
        if not turn.text and not turn.calls:
            limit = f" within {self._window.output_cap}" if completion.truncated else ""
            raise UnusableReply(f"{self.name} wrote no answer{limit}", truncated=completion.truncated)
        written = completion.written or completion.turn.tokens
        spent = completion.tokens or request.tokens + written
        return replace(completion, turn=turn, tokens=spent, written=min(written, spent))

    async def _events(self, request: Request, refused: Set[str]) -> AsyncGenerator[Json, None]:
        """Yield a reply's events as plain JSON. The SDK's typed objects would cost more time than all else."""
        if "prompt_cache" in refused:
            body = self._parameters(request, refused, [])
        else:
            body = self._parameters(request, refused, request.breakpoints) | {"prompt_cache_options": EXPLICIT}
        options: openai.RequestOptions = {"security": {"bearer_auth": True}}
        if "stream" in refused:
            options["timeout"] = self._settings.model_timeout * _LONGEST_CALL  # nothing comes until all is written
            reply = await self._client.post(self.path, body=body, options=options, cast_to=object)
            for event in self._as_events(cast("Json", reply)):
                yield event
            return
        call = self._client.post(
            self.path,
            body=body | {"stream": True},
            options=options,
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        is_empty = True
        async with await asyncio.wait_for(call, self._settings.model_timeout) as stream:  # for all retries together
            async for chunk in stream:
                is_empty = False
                yield cast("Json", chunk)
        if is_empty and "json" in stream.response.headers.get("Content-Type", ""):
            raise Failure("Streaming is not supported: the reply came whole")

    async def _call(self, request: Request, on_text: OnText) -> Completion:
        """Make a call, again without what the service objects to. That is remembered if the call then succeeds."""
        refused, guessed = set(self._refused), False
        while True:
            asked_for = self._window.output
            request = replace(request, tools=tuple(t for t in request.tools if f"tool {t.name}" not in refused))
            try:
                async with asyncio.timeout(self._settings.model_timeout * _LONGEST_CALL):
                    async with aclosing(self._events(request, refused)) as events:
                        completion = await self._read(events, on_text)
                self._refused |= refused
                if guessed:
                    self._window.settle_guess(helped=True)
                return completion
            except (TimeoutError, openai.APITimeoutError) as error:
                detail = f"{self.name} did not answer within LOREBOT_MODEL_TIMEOUT"
                raise ModelError(detail, tr("The model took too long to answer.")) from error
            except openai.APIConnectionError as error:
                detail = f"Cannot reach OPENAI_BASE_URL: {error.__cause__!r}"
                raise ModelError(detail, tr("I could not reach the model service.")) from error
            except (openai.APIError, Failure) as error:
                complaint = f"{error} {getattr(error, 'body', '')}".lower()
                status = getattr(error, "status_code", None)
                if status != 429 or _NEVER_FITS.search(complaint):  # any other 429 passes by itself
                    self._window.learn(complaint)
                    if self._window.output == asked_for and self._window.guess(complaint):
                        guessed = True
                if self._window.output < asked_for and request.tokens <= self._window.prompt:
                    continue
                if not (objections := self._objections(status, complaint, request, refused)):
                    if guessed:
                        self._window.settle_guess(helped=False)
                    raise self._explained(error, complaint, request) from None
                refused |= objections
            except ModelError:
                raise
            except Exception as error:  # the SDK lets transport and parsing errors out once the stream has begun
                raise ModelError(f"The stream from {self.name} broke: {type(error).__name__}", tr(CUT)) from None

    def _objections(self, status: int | None, complaint: str, request: Request, refused: Set[str]) -> set[str]:
        """Return what to leave out of the next try, which is nothing if no try could help."""
        if _OVERFLOW.search(complaint):
            return set()
        if status in _MAY_OBJECT:
            if tool := _bad_tool(complaint, request):
                message = "%s refuses the schema of the tool %s, so it is left out. Mend the tool, and restart. %s"
                log.warning(message, self.name, tool, self._without_echo(complaint, request))
                return {f"tool {tool}"}
            named = {"prompt_cache"} if "prompt_cache" in complaint else set()
            if named := named - refused or self._objected_to(complaint, request, refused) - refused:
                return named
        # Once a stream has begun, an error that speaks of it mostly says that it broke, and the next may not.
        sign = _STREAMING if status else _NO_STREAMING
        if status in (*_MAY_OBJECT, 403) and "stream" not in refused and sign.search(complaint):
            return {"stream"}
        return {"prompt_cache"} - refused if status in _INVALID else set()  # not every service names what it refuses

    def _explained(self, error: Exception, complaint: str, request: Request) -> ModelError:
        status = getattr(error, "status_code", None)
        body = getattr(error, "body", None)
        reason = str(error if isinstance(body, dict | None) else body)  # Gemini's is in a list
        detail = f"{self.name} failed ({status or 'in mid-stream'}): {self._without_echo(reason, request)}"
        if (status == 413 and re.search("rate.limit|per min", complaint)) or (
            status == 429 and "too large" in complaint
        ):
            return ContextOverflow(detail, tr("The bot's plan at the model service allows too few tokens a minute."))
        if status == 413 or (status not in (402, 429) and _OVERFLOW.search(complaint)):
            return ContextOverflow(detail)
        if request.has_pictures and not _NO_TOOLS.search(complaint):
            if status in (400, 404, 415, 422, 500) and _NO_IMAGES.search(complaint):
                self._refused.add("images")
            if "images" in self._refused or status in (400, 415, 422):
                return ImagesRefused(detail)
        if request.tools and _NO_TOOLS.search(complaint):
            return ToolsRefused(detail)
        if status in (401, 403):
            return ModelError(f"{detail} Check OPENAI_API_KEY.", tr("The model service did not accept the bot's key."))
        if status == 404:
            return ModelError(f"{detail} Check LOREBOT_MODEL and OPENAI_BASE_URL.", tr("The model was not found."))
        if "content_filter" in complaint:
            return ModelError(detail, tr("The model service's content filter refused the request."))
        if status in (402, 429):
            return ModelError(detail, tr("The model service is busy, or the bot's quota there is used up."))
        return ModelError(detail)

    def _without_echo(self, message: str, request: Request) -> str:
        """Remove people's words from an error for the log, since some services quote the request."""
        written = set(re.findall(r"\w{4,}", " ".join(turn.text for turn in request.turns if turn.role != "system")))
        unescaped = self._settings.redact(message).replace("\\n", " ")
        return re.sub(r"\w{4,}", lambda word: "…" if word[0] in written else word[0], unescaped)[:300]
