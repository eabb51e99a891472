"""What both of OpenAI's APIs need: timeouts, limits, hidden reasoning, and errors that say what happened."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Set
from dataclasses import replace
from typing import TypeVar

import openai

from bot.config.settings import Settings
from bot.llm import reasoning
from bot.llm.model import (
    Completion,
    ContextOverflow,
    ImagesRefused,
    ModelError,
    OnText,
    Request,
    ToolsRefused,
    UnusableReply,
)
from bot.llm.part import unsourced
from bot.llm.window import Window

T = TypeVar("T")

CUT = "The model's answer was cut off."
_LONGEST_CALL = 10  # in timeouts; a stream that sends only keep-alives must end too
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|prompt is too long|too many tokens|maximum model length|n_ctx"
)
_NEVER_FITS = re.compile(r"too large|(?:reduce|lower|fewer) .{0,40}max.{0,12}tokens|max\w{1,12}tokens.{0,40}exceed")
_MAY_OBJECT = (400, 404, 422, 500, 501, None)  # gateways pass a refusal on as their own failure, or in mid-stream
_NO_TOOLS = re.compile(r"(support|allow)\w* (tool|function)|tools?\b.{0,40}(support|requires)|--jinja|auto-tool-choice")
_NO_IMAGES = re.compile(
    r"(?:support|allow|accept).{0,60}(?:image|vision|multimodal)|(?:image|vision).{0,60}support|mmproj"
)


class ServiceModel(ABC):
    def __init__(self, client: openai.AsyncOpenAI, name: str, window: Window, settings: Settings) -> None:
        self._client = client
        self.name = name
        self._window = window
        self._settings = settings
        self._refused: set[str] = set()  # optional parameters and fields that this service turned down

    @property
    def max_prompt_tokens(self) -> int:
        return self._window.prompt

    @abstractmethod
    async def _stream(self, request: Request, refused: Set[str], on_text: OnText) -> Completion: ...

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

    async def _started(self, call: Awaitable[T]) -> T:
        """Wait for a stream to start. One timeout covers all of the SDK's retries together."""
        return await asyncio.wait_for(call, self._settings.model_timeout)

    async def _call(self, request: Request, on_text: OnText) -> Completion:
        """Make a call, again without what the service objects to. That is remembered if the call then succeeds."""
        refused, guessed = set(self._refused), False
        while True:
            asked_for = self._window.output
            try:
                async with asyncio.timeout(self._settings.model_timeout * _LONGEST_CALL):
                    completion = await self._stream(request, refused, on_text)
                self._refused |= refused
                if guessed:
                    self._window.settle_guess(helped=True)
                return completion
            except (TimeoutError, openai.APITimeoutError) as error:
                detail = f"{self.name} did not answer within LOREBOT_MODEL_TIMEOUT"
                raise ModelError(detail, "The model took too long to answer.") from error
            except openai.APIConnectionError as error:
                detail = f"Cannot reach OPENAI_BASE_URL: {error.__cause__!r}"
                raise ModelError(detail, "I could not reach the model service.") from error
            except openai.APIError as error:
                complaint = f"{error.message} {error.body}".lower()
                status = getattr(error, "status_code", None)
                if status != 429 or _NEVER_FITS.search(complaint):  # any other 429 passes by itself
                    self._window.learn(complaint)
                    if self._window.output == asked_for and self._window.guess(complaint):
                        guessed = True
                if self._window.output < asked_for and request.tokens <= self._window.prompt:
                    continue
                malformed = status in _MAY_OBJECT and not _OVERFLOW.search(complaint)
                if not malformed or (objections := self._objected_to(complaint, request, refused)) <= refused:
                    if guessed:
                        self._window.settle_guess(helped=False)
                    raise self._explained(error, complaint, request) from None
                refused |= objections
            except ModelError:
                raise
            except Exception as error:  # the SDK lets transport and parsing errors out once the stream has begun
                raise ModelError(f"The stream from {self.name} broke: {type(error).__name__}", CUT) from None

    def _explained(self, error: openai.APIError, complaint: str, request: Request) -> ModelError:
        status = getattr(error, "status_code", None)
        reason = error.message if isinstance(error.body, dict | None) else str(error.body)  # Gemini's is in a list
        detail = f"{self.name} failed ({status or 'in mid-stream'}): {self._without_echo(reason, request)}"
        if (status == 413 and re.search("rate.limit|per min", complaint)) or (
            status == 429 and "too large" in complaint
        ):
            return ContextOverflow(detail, "The bot's plan at the model service allows too few tokens a minute.")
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
            return ModelError(f"{detail} Check OPENAI_API_KEY.", "The model service did not accept the bot's key.")
        if status == 404:
            return ModelError(f"{detail} Check LOREBOT_MODEL and OPENAI_BASE_URL.", "The model was not found.")
        if "content_filter" in complaint:
            return ModelError(detail, "The model service's content filter refused the request.")
        if status in (402, 429):
            return ModelError(detail, "The model service is busy, or the bot's quota there is used up.")
        return ModelError(detail)

    def _without_echo(self, message: str, request: Request) -> str:
        """Remove people's words from an error for the log, since some services quote the request."""
        written = set(re.findall(r"\w{4,}", " ".join(turn.text for turn in request.turns if turn.role != "system")))
        unescaped = self._settings.redact(message).replace("\\n", " ")
        return re.sub(r"\w{4,}", lambda word: "…" if word[0] in written else word[0], unescaped)[:300]
