"""The definition of a chat command, and the context in which it runs."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field
from datetime import tzinfo

from bot import access, language_choice
from bot.access import Audience
from bot.messages import Button, CommandReply, Tell
from bot.platform import Platform
from bot.services import Services
from bot.text.dates import zone_of
from bot.text.markdown import plain
from bot.translation import joined, speaking, tr, tr_n
from memory_store.reader import Reader
from memory_store.records import Channel, Member, Person, Question, ReadAccess, Receipt


async def tell_nobody(_: CommandReply) -> None:
    pass


@dataclass(frozen=True)
class Call:
    """Who runs a command, where, and with what."""

    services: Services
    platform: Platform
    channel: Channel
    person: Person
    mentions: tuple[Person, ...] = ()
    argument: str = ""
    confirmed: bool = False
    tell: Tell = tell_nobody  # sends a private message ahead of the reply
    roles: tuple[str, ...] = ()  # the ids of the roles or user groups that the command mentions
    thread: str | None = None  # in which it was given, by the id that the thread's messages carry
    message_id: str | None = None  # the platform's, if it was given in a message
    submit: Callable[[Question], None] = lambda _: None  # has a question answered
    notes: set[str] = field(default_factory=set)  # gathered while it runs, and shown below its reply

    @property
    def name(self) -> str:
        # Translators: stands for an unknown name, at the start of a sentence.
        return plain(self.person.name or tr("A moderator"))

    @property
    def zone(self) -> tzinfo:
        return zone_of(self.person)

    def in_public(self) -> AbstractContextManager[None]:
        """Translate into the channel's language within a block, for an announcement."""
        return speaking(language_choice.for_channel(self.platform, self.channel))

    async def member(self) -> Member | None:
        return await self.services.store.channels.member(self.channel.id, self.person.id)

    async def moderates(self) -> bool:
        return await access.moderates(self.services.settings, self.platform, self.channel, self.person.id)

    async def refusal(self) -> str | None:
        settings, store = self.services.settings, self.services.store
        return await access.refusal(settings, store, self.platform, self.channel, self.person.id)

    async def reader(self, *, private: bool = False) -> Reader:
        """Return a reader of what the caller may read. Pass `private` only if the reply will be confidential."""
        return self.services.store.reader(await self.access(private=private))

    @property
    def own_reader(self) -> Reader:
        """A reader of this channel's talk alone."""
        return self.services.store.reader(ReadAccess(self.channel))

    async def access(self, *, private: bool = False) -> ReadAccess:
        """Return what all who see the reply may read. Pass `private` only if the reply will be confidential."""
        usual: Audience = "asker" if self.platform.replies_in_private else "room"
        return await self.access_for("asker's channels" if private else usual)

    async def access_for(self, audience: Audience) -> ReadAccess:
        settings, store = self.services.settings, self.services.store
        found = await access.read_access(settings, store, self.platform, self.channel, self.person.id, audience)
        if found.is_narrowed:
            self.notes.add(tr(access.NARROWED))
        return found


@dataclass(frozen=True)
class Suggestion:
    """A whole argument that somebody may choose instead of typing it."""

    value: str
    label: str  # plain text


@dataclass(frozen=True)
class Prefix:
    """An optional first word of an argument, which a platform may ask for apart from the rest."""

    name: str
    description: str
    choices: tuple[str, ...]


@dataclass(frozen=True)
class Argument:
    name: str
    description: str
    required: bool = True
    is_person: bool = False
    _: KW_ONLY
    # Returns what the caller may see and use. The call's argument is what they have typed so far.
    suggest: Callable[[Call], Awaitable[Sequence[Suggestion]]] | None = None
    prefix: Prefix | None = None
    is_prose: bool = False  # a closing "confirm" is one of its words


@dataclass(frozen=True)
class Command:
    group: str
    name: str
    description: str  # marked with `tr_later`, and at most 100 characters, which is Discord's limit
    run: Callable[[Call], Awaitable[CommandReply]]
    argument: Argument | None = None
    for_moderators: bool = False
    confirms: bool = False  # it asks before it acts, unless given the word "confirm"

    @property
    def full_name(self) -> str:
        return f"/{self.group} {self.name}"

    @property
    def usage(self) -> str:
        if self.argument is None:
            return self.full_name
        argument = self.argument.name.upper()
        return f"{self.full_name} {argument if self.argument.required else f'[{argument}]'}"


def ask_first(question: str, label: str, line: str, *, dangerous: bool = True) -> CommandReply:
    return CommandReply(question, (Button(label, f"{line} confirm", dangerous),))


def suggested(values: Iterable[str]) -> list[Suggestion]:
    """Return suggestions that are shown as they are."""
    return [Suggestion(value, value) for value in dict.fromkeys(values)]


def itemised(receipt: Receipt) -> str:
    derived = (
        (receipt.replies, tr_n("{n} reply of mine", "{n} replies of mine", receipt.replies)),
        (receipt.summaries, tr_n("{n} summary", "{n} summaries", receipt.summaries)),
        (receipt.facts, tr_n("{n} fact", "{n} facts", receipt.facts)),
        (receipt.files, tr_n("{n} file", "{n} files", receipt.files)),
        # Translators: what somebody taught the bot about a table or database.
        (receipt.notes, tr_n("{n} note on data", "{n} notes on data", receipt.notes)),
    )
    return joined([tr_n("{n} message", "{n} messages", receipt.messages), *(text for n, text in derived if n)])
