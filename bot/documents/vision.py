"""Sending images to a model. One without vision gets their OCR text, and the asker is told."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from bot.config.settings import Settings
from bot.context.markup import as_data, section
from bot.documents.formats import images
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.llm.model import Completion, ImagesRefused, Model, OnText, Request, Turn
from bot.llm.part import Part, Picture, joined, unsourced
from bot.translation import tr, tr_later

MOST_PICTURES = 4

BLIND = tr_later("I cannot see images, so I read only their text. Tell me what else they show.")

_TOKENS = 1200  # for each; services differ


class VisionModel:
    """Wraps a model for one question. `pictures` are all that its requests may hold, and can grow between calls."""

    def __init__(self, model: Model, pictures: list[Picture], settings: Settings) -> None:
        self._model = model
        self._pictures = pictures
        self._settings = settings
        self._sees = settings.model_sees
        self.caveat: str | None = None

    @property
    def max_prompt_tokens(self) -> int:
        return self._model.max_prompt_tokens - self._share * len(self._pictures)

    @property
    def _share(self) -> int:
        return min(_TOKENS, self._model.max_prompt_tokens // (3 * len(self._pictures) or 1))

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        if not request.has_pictures:
            return await self._model.complete(request, on_text)
        turns = _with_the_users(request.turns)
        if self._sees:
            try:
                return await self._model.complete(replace(request, turns=tuple(map(_labelled, turns))), on_text)
            except ImagesRefused:
                self._sees = False
        await self._recognise([picture for turn in turns for picture in turn.part.pictures if picture.text is None])
        if new := turns[_question_in(turns)].part.pictures:  # of earlier ones the asker has been told
            self.caveat = _caveat(unread=sum(not picture.text for picture in new))
        return await self._model.complete(replace(request, turns=tuple(map(self._as_text, turns))), on_text)

    async def _recognise(self, pictures: Sequence[Picture]) -> None:
        async with ChildProcess(self._settings.file_memory_mb) as child:
            for picture in pictures:
                try:
                    picture.text = await child.run(partial(images.text_in, picture.jpeg), self._settings.file_seconds)
                except InputError:
                    picture.text = ""

    def _as_text(self, turn: Turn) -> Turn:
        lines = (
            f"You cannot see {each.label}. Its text, by OCR: {each.text or '(none)'}" for each in turn.part.pictures
        )
        read = section("image", (Part(as_data(line), turn.part.evidence).clipped(self._share) for line in lines))
        return replace(turn, part=joined([read, replace(turn.part, pictures=())], "\n\n"))


def _caveat(*, unread: int) -> str:
    if unread > 1:
        return tr("I cannot see images, and could read no text from them. Describe it, or paste the text.")
    if unread:
        return tr("I cannot see images, and could read no text from the image. Describe it, or paste the text.")
    return tr(BLIND)


def _question_in(turns: Sequence[Turn]) -> int:
    """Return the place of the question's turn, which is the last before any call of a tool."""
    return next((n for n, turn in enumerate(turns) if turn.calls), len(turns)) - 1


def _with_the_users(turns: Sequence[Turn]) -> list[Turn]:
    """Move the pictures of tools' results to the question's turn, since services take them only from a user."""

    def holding(turn: Turn, pictures: Iterable[Picture]) -> Turn:
        return replace(turn, part=replace(turn.part, pictures=tuple(pictures)))

    at = _question_in(turns)
    question = holding(turns[at], (picture for turn in turns[at:] for picture in turn.part.pictures))
    return [*turns[:at], question, *(holding(turn, ()) for turn in turns[at + 1 :])]


def _labelled(turn: Turn) -> Turn:
    labels = (unsourced(as_data(f"Image {n} is {each.label}.")) for n, each in enumerate(turn.part.pictures, 1))
    return replace(turn, part=joined([joined(labels), turn.part], "\n\n")) if turn.part.pictures else turn
