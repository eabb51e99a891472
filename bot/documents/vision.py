"""Sending images to a model. One without vision gets their OCR text, and the asker is told."""

import base64
from dataclasses import dataclass, replace
from functools import partial

from bot.config.settings import Settings
from bot.context.sources import as_data, section
from bot.documents.formats import images
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.llm import tokens
from bot.llm.model import Completion, ImagesRefused, Model, OnText, Request

MOST_PICTURES = 4

BLIND = "The model cannot see images, so it had only the text in them."
BLIND_AND_UNREAD = "The model cannot see images, and I could read no text from {}."

_TOKENS = 1200  # for each; services differ


@dataclass(frozen=True)
class Picture:
    label: str
    jpeg: bytes
    is_read: bool  # its text is in the prompt already


class VisionModel:
    """Wraps a model for one question. `pictures` may grow between calls."""

    def __init__(self, model: Model, pictures: list[Picture], settings: Settings) -> None:
        self._model = model
        self._pictures = pictures
        self._settings = settings
        self._sees = settings.model_sees
        self._texts: dict[Picture, str] = {}
        self.caveat: str | None = None

    @property
    def max_prompt_tokens(self) -> int:
        return self._model.max_prompt_tokens - self._share * len(self._pictures)

    @property
    def _share(self) -> int:
        return min(_TOKENS, self._model.max_prompt_tokens // (3 * len(self._pictures) or 1))

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        if not self._pictures:
            return await self._model.complete(request, on_text)
        if self._sees:
            labels = [as_data(f"Image {n} is {picture.label}.") for n, picture in enumerate(self._pictures, 1)]
            urls = tuple(f"data:image/jpeg;base64,{base64.b64encode(p.jpeg).decode()}" for p in self._pictures)
            try:
                return await self._model.complete(_with_images(request, "\n".join(labels), urls), on_text)
            except ImagesRefused:
                self._sees = False
        return await self._model.complete(_with_images(request, await self._ocr_section(), ()), on_text)

    async def _ocr_section(self) -> str:
        async with ChildProcess(self._settings.file_memory_mb) as child:
            for picture in (each for each in self._pictures if not each.is_read and each not in self._texts):
                try:
                    job = partial(images.text_in, picture.jpeg)
                    self._texts[picture] = await child.run(job, self._settings.file_seconds)
                except InputError:
                    self._texts[picture] = ""
        unread = [picture.label for picture, text in self._texts.items() if not text]
        self.caveat = BLIND_AND_UNREAD.format("the image" if len(unread) == 1 else "them") if unread else BLIND
        lines = (
            f"You cannot see {picture.label}. Its text, by OCR: {text or '(none)'}"
            for picture, text in self._texts.items()
        )
        return section("image", (tokens.clip(as_data(line), self._share) for line in lines))


def _with_images(request: Request, text: str, urls: tuple[str, ...]) -> Request:
    system, opening, *rest = request.turns
    opening = replace(opening, text=f"{text}\n\n{opening.text}".strip(), images=urls)
    return replace(request, turns=(system, opening, *rest))
