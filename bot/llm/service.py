"""What both of OpenAI's APIs need: timeouts, limits, hidden reasoning, and errors that say what happened."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from dataclasses import replace
from typing import TypeVar

import openai

from bot.config.settings import Settings
from bot.llm import reasoning, tokens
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

T = TypeVar("T")

CUT = "The model's answer was cut off."
_UNKNOWN_WINDOW = 128_000
_LONGEST_CALL = 10  # in timeouts; a stream that sends only keep-alives must end too
_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long|too many tokens|maximum model length")
_STATED_WINDOW = re.compile(r"(?:'n_ctx': |maximum context length is (?:only )?)(\d+)")
_NO_TOOLS = re.compile(r"(support|allow)\w* (tool|function)|tools?\b.{0,40}(support|requires)|--jinja|auto-tool-choice")
_NO_IMAGES = re.compile(
    r"(?:support|allow|accept).{0,60}(?:image|vision|multimodal)|(?:image|vision).{0,60}support|mmproj"
)


class ServiceModel(ABC):
    def __init__(self, client: openai.AsyncOpenAI, name: str, window: int | None, settings: Settings) -> None:
        self._client = client
        self.name = name
        self._window = window or _UNKNOWN_WINDOW
        self._settings = settings
        self._refused: set[str] = set()  # optional parameters that this service turned down

    @property
    def max_prompt_tokens(self) -> int:
        return self._window - self._output_limit

    @property
    def _output_limit(self) -> int:
        return min(self._settings.answer_tokens, self._window // 4)

    @abstractmethod
    async def _stream(self, request: Request, on_text: OnText) -> Completion: ...

    @abstractmethod
    def _rejected_parameters(self, complaint: str) -> set[str]:
        """Return the optional parameters that an error message objects to."""

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        def show(text: str) -> None:
            if on_text:
                on_text(reasoning.visible(text, finished=False))

        if "images" in self._refused and any(turn.images for turn in request.turns):
            raise ImagesRefused(f"{self.name} has refused images before")
        completion = await self._call(request, show)
        turn = replace(completion.turn, text=reasoning.visible(completion.turn.text, finished=True))
        if not turn.text and not turn.calls:
            limit = " within LOREBOT_ANSWER_TOKENS" if completion.truncated else ""
            raise UnusableReply(f"{self.name} wrote no answer{limit}", truncated=completion.truncated)
        written = completion.written or tokens.in_turns([completion.turn])
        spent = completion.tokens or tokens.in_request(request) + written
        return replace(completion, turn=turn, tokens=spent, written=min(written, spent))

    async def _started(self, call: Awaitable[T]) -> T:
        """Wait for a stream to start. One timeout covers all of the SDK's retries together."""
        return await asyncio.wait_for(call, self._settings.model_timeout)

    async def _call(self, request: Request, on_text: OnText) -> Completion:
        while True:
            refused = set(self._refused)
            try:
                async with asyncio.timeout(self._settings.model_timeout * _LONGEST_CALL):
                    return await self._stream(request, on_text)
            except (TimeoutError, openai.APITimeoutError) as error:
                detail = f"{self.name} did not answer within LOREBOT_MODEL_TIMEOUT"
                raise ModelError(detail, "The model took too long to answer.") from error
            except openai.APIConnectionError as error:
                detail = f"Cannot reach OPENAI_BASE_URL: {error.__cause__!r}"
                raise ModelError(detail, "I could not reach the model service.") from error
            except openai.APIError as error:
                complaint = f"{error.message} {error.body}".lower()
                malformed = getattr(error, "status_code", None) in (400, 422)
                if not malformed or _OVERFLOW.search(complaint) or self._rejected_parameters(complaint) <= refused:
                    raise self._explained(error, complaint, request) from None
                self._refused |= self._rejected_parameters(complaint)
            except ModelError:
                raise
            except Exception as error:  # the SDK lets transport and parsing errors out once the stream has begun
                raise ModelError(f"The stream from {self.name} broke: {type(error).__name__}", CUT) from None

    def _explained(self, error: openai.APIError, complaint: str, request: Request) -> ModelError:
        status = getattr(error, "status_code", None)
        detail = f"{self.name} failed ({status or 'in mid-stream'}): {self._without_echo(error.message, request)}"
        if status == 413 or (status != 429 and _OVERFLOW.search(complaint)):
            if stated := _STATED_WINDOW.search(complaint):
                self._window = min(self._window, int(stated[1]))
            return ContextOverflow(detail)
        if any(turn.images for turn in request.turns) and not _NO_TOOLS.search(complaint):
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
        if status == 429:
            return ModelError(detail, "The model service is busy, or the bot's quota there is used up.")
        return ModelError(detail)

    def _without_echo(self, message: str, request: Request) -> str:
        """Remove people's words from an error for the log, since some services quote the request."""
        written = set(re.findall(r"\w{4,}", " ".join(turn.text for turn in request.turns if turn.role != "system")))
        unescaped = self._settings.redact(message).replace("\\n", " ")
        return re.sub(r"\w{4,}", lambda word: "…" if word[0] in written else word[0], unescaped)[:300]
