"""What adapters hand to the engine, and what they get back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.config.forms import Form
from bot.config.modes import Mode
from bot.context.quotation import Quotation
from memory_store.records import Message, NewMessage, Person, Place

Route = Mode | Literal["command", "quote", "direct", "tool", "refused"]  # never "auto"


@dataclass(frozen=True)
class Incoming:
    """Somebody else's message, as plain text with names in place of ids, and without the opening mention."""

    place: Place
    message: NewMessage
    addressed: bool = False  # a mention, a direct message, or a reply to the bot
    roles: tuple[str, ...] = ()  # the ids of the roles or user groups that it mentions

    @property
    def mentions(self) -> tuple[Person, ...]:
        return self.message.mentions

    def as_fetched(self) -> "Incoming":
        """Return this marked as just read from its platform, so that its previews and reactions replace ours."""
        return replace(self, message=replace(self.message, fetched=True))


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """A slash command, the press of a button, or a submitted form."""

    place: Place
    person: Person
    command: str  # such as "/memory forget"; it may name none that exists
    argument: str = ""
    confirmed: bool = False
    mentions: tuple[Person, ...] = ()
    roles: tuple[str, ...] = ()
    thread: str | None = None  # in which it was given, by the id that the thread's messages carry


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class Answer:
    text: str  # Markdown
    route: Route
    sources: tuple[Message | Quotation, ...] = ()
    model_calls: int = 0
    tokens: int = 0
    remembered: str | None = None  # what is stored of it, if anything
    files: tuple[File, ...] = ()
    buttons: tuple["Button", ...] = ()  # under the answer, for anybody who sees it
    offers: tuple["CommandReply", ...] = ()  # for the asker to confirm; they follow the answer, as replies to commands


@dataclass(frozen=True)
class Button:
    """A button that runs a command as whoever presses it, so it grants no rights and survives a restart."""

    label: str
    command: str
    dangerous: bool = True


@dataclass(frozen=True)
class CommandReply:
    """The reply to a command."""

    text: str  # Markdown
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    confidential: bool = False  # never shown to the channel, even where other replies to commands must be
    announcement: str | None = None  # for the whole channel
    failed: bool = False
    keeps_buttons: bool = False  # if a button caused it, the other buttons stay
    form: Form | None = None  # if it cannot be shown at once, a button with its command opens it
    problems: Mapping[str, str] = field(default_factory=dict)  # for each refused field, the remedy as plain text
