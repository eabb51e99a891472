"""The conversation under way, as the turns that open a prompt. They stay the same from one question to the next.

When they no longer fit, the oldest give way to their summary. A turn that no summary covers is shortened.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from bot.context.fit import in_equal_shares
from bot.context.markup import as_data, fenced, section
from bot.context.render import Renderer
from bot.llm import tokens
from bot.llm.model import TOKENS_PER_TURN, Turn, tokens_in
from bot.llm.part import NOTHING, Part, Picture, joined, unsourced
from bot.text.markdown import counted
from memory_store.chat.dialogues import Dialogue
from memory_store.derived.turn_summaries import Block, TurnSummary
from memory_store.evidence import Evidence
from memory_store.records import Member, Message, Passage

NO_REPLY = "(Your reply to this is not shown.)"
WITHDRAWN = "(Your reply to this was withdrawn, since something that it was written from was erased or changed.)"
CUT = "This conversation has more old messages than are shown or counted above. search_memory finds them."

_READ = "read_message has each in full."
_SHORT = 50  # tokens of a shortened turn
_NOTE = 30  # tokens for saying what is left out
_AHEAD, _AFTER = 0.75, 0.4  # of the room: a summary is asked for above the first, and leaves the second


@dataclass(frozen=True)
class TextFile:
    """A posted file of text or code, as it was written."""

    text: str
    passages: Sequence[Passage]


@dataclass
class Files:
    """What is shown of one message's attachments."""

    texts: list[TextFile] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


@dataclass(frozen=True)
class Fitted:
    turns: Sequence[Turn]
    is_whole: bool = False  # every turn is there, as it was written

    @property
    def tokens(self) -> int:
        return tokens_in(self.turns)


def file_part(render: Renderer, file: TextFile) -> Part:
    """Return a file whole. It is cited as one passage, and stands for all that it was cut into."""
    whole = replace(file.passages[0], title="", text=file.text)
    part = render.showing(whole, f"The attached {as_data(whole.document)}:\n{fenced(file.text)}")
    return replace(part, evidence=Evidence.of(*file.passages), shown=frozenset(file.passages))


class Turns:
    """`limit` is the most tokens for the turns beside their summary, if somebody has set that."""

    def __init__(
        self, render: Renderer, dialogue: Dialogue, files: Mapping[str, Files], asker: Member | None, limit: int | None
    ) -> None:
        self._render = render
        self.limit = limit or sys.maxsize
        self._messages = messages = dialogue.messages
        self._summaries = dialogue.summaries
        self._files = files
        self._is_cut = dialogue.is_cut
        self._asker = asker
        self._is_shared = any(m.author and not (asker and m.author.id == asker.id) for m in messages)
        self._by_id = {message.external_id: message for message in messages}
        replies = [message for message in messages if not message.author]
        self._unanswered = dialogue.asked - {reply.reply_to for reply in replies}
        self._withdrawn = dialogue.withdrawn
        self._last_exchange = [m for r in replies[-1:] for m in messages if m == r or m.external_id == r.reply_to]
        self._whole, self._short = cache(self._as_written), cache(self._shortened)
        for message in messages:  # in order, so that each has the same mark in every prompt
            render.name_of(message)
            for file in files.get(message.external_id, Files()).texts:
                render.name_of(file.passages[0])

    @property
    def notes(self) -> Part:
        """What the model is told of the turns after them."""
        return joined([unsourced(CUT if self._is_cut else ""), self._reactions])

    @property
    def _reactions(self) -> Part:
        """The reactions to the last reply. Within its turn, the model would take them for its own words."""
        for reply in self._last_exchange[-1:]:
            if lines := self._render.extras(reply):
                return Part(f"To your last reply: {lines[0]}", Evidence.of(reply))
        return NOTHING

    def whole(self, room: int) -> Fitted | None:
        """Return all the turns as they were written, if they fit into `room` tokens."""
        turns = self._fits(map(self._whole, reversed(self._messages)), room)
        return None if turns is None else Fitted(turns[::-1], is_whole=True)

    def shortened(self, room: int, spare: int = 0) -> Fitted:
        """Fit the turns into `room` tokens after a summary, or failing that shorten them into `spare` more.

        Which summary is used does not depend on what is spare, so that it stays the same from question to question.
        """
        for each in self._summaries:
            rest = self._uncovered(each)
            written = (self._short(m) if self._is_passed(m, each) else self._whole(m) for m in reversed(rest))
            opening = Turn("user", self._summary(each, room // 4))
            if (turns := self._fits(written, room - opening.tokens)) is not None:
                return Fitted([opening, *reversed(turns)])
        return Fitted(self._squeezed(room + spare))

    def due(self, room: int, coming: int) -> Block | None:
        """Return the turns to summarise now, if the next `coming` tokens bring the conversation near `room`."""
        latest = self._summaries[-1] if self._summaries else None
        rest = [m for m in self._uncovered(latest) if not self._is_passed(m, latest)]
        longest = room // 4
        room = min(room - (self._summary(latest, room // 4).tokens if latest else 0), self.limit)
        if not rest or self._fits(map(self._whole, reversed(rest)), int(room * _AHEAD) - coming):
            return None
        left = room * _AFTER - coming
        while rest and (left := left - self._whole(rest[-1]).tokens) >= 0:
            rest.pop()
        answered = {m.reply_to for m in self._messages if not m.author and m not in rest}
        block = [m for m in rest if m.external_id not in answered]  # a question leaves with its reply
        if self._is_shared:
            block = [m for m in block if m.author]  # replies repeat older talk, whose erasure would reach the summary
        return Block(latest.summary if latest else None, block, longest) if block else None

    def _is_passed(self, message: Message, summary: TurnSummary | None) -> bool:
        """Whether a summary has gone past a reply that it may not cover."""
        return bool(summary and self._is_shared and not message.author and message.time <= summary.summary.end)

    def _uncovered(self, summary: TurnSummary | None) -> list[Message]:
        return [message for message in self._messages if not (summary and message.id in summary.covers)]

    def _fits(self, turns: Iterable[Turn], room: int) -> list[Turn] | None:
        """Return the turns if they all fit. Those beyond the room are never written out."""
        taken, room = [], min(room, self.limit)
        for turn in turns:
            if (room := room - turn.tokens) < 0:
                return None
            taken.append(turn)
        return taken

    def _squeezed(self, room: int) -> list[Turn]:
        """Give the room to the last exchange, then the summary, and then the other turns, newest first."""
        if room < _NOTE:
            return []
        latest = self._summaries[-1] if self._summaries else None
        rest = self._uncovered(latest)
        chosen = self._last_within([m for m in self._last_exchange if m in rest], min(room - _NOTE, self.limit))
        room -= _NOTE + tokens_in(chosen.values())
        summary = self._summary(latest, room // 2) if latest and room > 2 * _SHORT else NOTHING
        room = min(room - summary.tokens - TOKENS_PER_TURN, self.limit - tokens_in(chosen.values()))

        others = [message for message in reversed(rest) if message not in chosen]
        short, left = dict[Message, Turn](), room // 3  # a third is kept for shortened turns, so that none is missing
        for message in reversed(others):
            if (left := left - self._short(message).tokens) < 0:
                break
            short[message] = self._short(message)
        room -= tokens_in(short.values())
        for message in others:
            room += short[message].tokens if message in short else 0
            forms = (form(message) for form in (self._whole, self._short) if room > 0)
            if turn := next((form for form in forms if form.tokens <= room), None):
                chosen[message], room = turn, room - turn.tokens

        turns = [Turn("user", summary)] if summary else []
        missing = [message for message in rest if message not in chosen]
        for message in rest:
            if message in chosen:
                turns.append(chosen[message])
            elif message == missing[0]:
                first, last = self._render.name_of(missing[0]), self._render.name_of(missing[-1])
                note = f"({counted(len(missing), 'message')} left out; read_message has each, from {first} to {last})"
                turns.append(Turn("user", unsourced(note)))
        return turns

    def _last_within(self, exchange: Sequence[Message], room: int) -> dict[Message, Turn]:
        whole = list(map(self._whole, exchange))
        if tokens_in(whole) <= room:
            return dict(zip(exchange, whole, strict=True))
        room -= len(exchange) * (TOKENS_PER_TURN + _NOTE // 2)
        parts = in_equal_shares([turn.part for turn in whole], room) if room > 0 else []
        return {
            message: turn if part is turn.part else Turn(turn.role, joined([part, self._read_on(message)]))
            for message, turn, part in zip(exchange, whole, parts, strict=False)
        }

    def _summary(self, each: TurnSummary, limit: int) -> Part:
        names = [self._render.name_of(message) for message in self._messages if message.id in each.covers]
        heading = f"A summary of the turns {names[0]} to {names[-1]}, your replies among them. {_READ}"
        text = tokens.clip(as_data(each.summary.text), limit)
        shown = {m: files for m in self._messages if m.id in each.covers and (files := self._pictures(m))}
        pictures = tuple(picture for each in shown.values() for picture in each)
        return section("earlier", [Part(f"{heading}\n{text}", Evidence.of(each.summary, *shown), pictures=pictures)])

    def _pictures(self, message: Message) -> tuple[Picture, ...]:
        return tuple(self._files.get(message.external_id, Files()).pictures)

    def _read_on(self, message: Message) -> Part:
        return unsourced(self._render.read_on(message))

    def _as_written(self, message: Message) -> Turn:
        """Return a turn with its files. Only other people's words are escaped: the asker's are instructions anyway."""
        render = self._render
        if not message.author:
            return Turn("assistant", render.showing(message, message.text))
        is_own = self._asker is not None and message.author.id == self._asker.id
        words = render.with_files_labelled(message.text) if is_own else render.words(message.text)
        lines = [f"{render.head(message, self._parent(message))}: {words}", *render.extras(message)]
        files = self._files.get(message.external_id, Files())
        parts = [render.showing(message, "\n".join(lines)), *(file_part(render, each) for each in files.texts)]
        return Turn("user", replace(joined([*parts, self._missing_reply(message)]), pictures=tuple(files.pictures)))

    def _missing_reply(self, message: Message) -> Part:
        if message.external_id not in self._unanswered:
            return NOTHING
        return unsourced(WITHDRAWN if message.external_id in self._withdrawn else NO_REPLY)

    def _shortened(self, message: Message) -> Turn:
        """Return a turn's opening. A reply is then only quoted, or the model would learn to break off as well."""
        line = self._render.line(message, _SHORT, self._parent(message))
        line = joined([line, self._missing_reply(message)]) if message.external_id in self._withdrawn else line
        return Turn("user", replace(line, pictures=self._pictures(message)))

    def _parent(self, message: Message) -> Message | None:
        return self._by_id.get(message.reply_to or "") if message.author else None
