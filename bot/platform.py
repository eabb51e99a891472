"""The interface that adapters implement. It uses only stored ids, so that it also works after a restart."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence, Set
from dataclasses import dataclass
from itertools import starmap, zip_longest
from typing import Protocol

from bot.messages import Button, CommandReply, File, Incoming
from memory_store.chat.stored_ids import StoredId
from memory_store.records import Channel, Place


class PlatformError(Exception):
    """A call to the platform failed. The text holds its error code, and nothing that anyone wrote."""

    def __init__(self, detail: str, *, permanent: bool) -> None:
        super().__init__(detail)
        self.permanent = permanent  # trying again will not help


class PartlyChecked(PlatformError):
    """Some of the channels could not be checked. A person can read those of the others that are in `readable`."""

    def __init__(self, detail: str, readable: set[int]) -> None:
        super().__init__(detail, permanent=False)
        self.readable = readable


class MayNotJoin(PlatformError):
    """The bot has no right to join channels by itself. The text says how to give it that."""


@dataclass(frozen=True)
class ScheduledRun:
    """One run of a schedule. All its runs answer the same message, so their posts are told apart by this."""

    key: str  # at most 22 characters
    since: float  # none of its posts is older, by the platform's clock


@dataclass(frozen=True)
class Address:
    """Where a post goes: into a channel, or in answer to one of its messages."""

    channel: Channel
    message_id: str | None = None
    thread: str | None = None
    reply_to: str | None = None  # what that message itself replies to
    person_id: str | None = None
    scheduled_run: ScheduledRun | None = None  # its posts go where the message is, and open no thread under it
    notify_id: str | None = None  # the one person whom the post mentions and notifies. Its text never does
    notifies_role: bool = False  # `notify_id` is a role or user group, which a moderator chose


@dataclass(frozen=True)
class Deleted:
    """What the platform has confirmed to be gone."""

    ids: tuple[str, ...] = ()  # of messages
    thread: str | None = None  # if the whole of it is gone
    file_id: str | None = None
    channel: bool = False


# Awaited before each call that the audit causes, with the name under which the platform limits such calls.
Pace = Callable[[str], Awaitable[None]]

# Given a channel, `since` and `before`, it finds the replies since the one time under some of the messages before the
# other. It returns them with the time of the oldest message that it covered, or None if none is left.
OlderReplies = Callable[[Place, float, float, Pace], Awaitable[tuple[AsyncIterator[Incoming], float | None]]]


@dataclass(frozen=True)
class Versions:
    """Counters that rise when events outdate what is cached of a channel's readers, whichever process got them."""

    people: float  # who is a guest
    members: float  # who is in the channel


@dataclass(frozen=True)
class MessageLink:
    message_id: str
    channel_id: str | None = None  # the platform's, if a message's id is unique only within its channel


@dataclass(frozen=True)
class Post:
    """The content of one post. Either part may be empty."""

    text: str
    notices: str = ""  # shown below the text, in a way that no text can imitate


def posts_of(texts: Sequence[str], notices: Sequence[str]) -> list[Post]:
    """Return the posts for a text and its notices, both already split. The notices begin on the text's last post."""
    return [*map(Post, texts[:-1]), *starmap(Post, zip_longest(texts[-1:], notices, fillvalue=""))]


class Platform(Protocol):
    name: str
    draft_interval: float  # seconds between two updates of an answer that is being written
    invited_by_membership: bool  # being in a channel is consent to remember it; if not, a moderator must ask
    is_operator: bool  # whoever uses it has the database and the keys, so no access list or personal limit applies
    is_chat_service: bool  # it has a history to read, forms, a limit on uploads, and takes posts at any time
    has_buttons: bool  # whoever asks is there to approve what is offered
    replies_in_private: bool  # nobody else sees the reply to a command, however that was given

    def layout(self, markdown: str, notices: Sequence[str] = (), *, draft: bool) -> list[Post]:
        """Split a text and its notices into posts: in the platform's markup, within its limits, and pinging nobody."""

    async def signal(self, to: Address, activity: str | None) -> bool:
        """Show that the bot is at work, and on what. False if that can only be shown in a post."""

    async def post(self, to: Address, post: Post, *, part: int, draft: bool) -> str:
        """Post one part of a layout, and return its id."""

    async def edit(self, to: Address, post_id: str, post: Post, *, draft: bool) -> None: ...

    async def add_buttons(self, to: Address, post_id: str, post: Post, buttons: Sequence[Button]) -> None:
        """Put buttons under a finished post. Anybody may press them, and gets a private reply."""

    async def delete(self, to: Address, post_id: str) -> None: ...

    async def upload(self, to: Address, file: File) -> str | None:
        """Post a file where an answer to this message goes. Return the id by which the platform deletes it."""

    async def download(self, to: Address, file_id: str) -> bytes:
        """Download one of this message's files."""

    async def find_posts(self, to: Address) -> Sequence[str]:
        """Find the bot's posts that may answer this message, or this scheduled run of it, oldest first."""

    async def has_posted(self, channel: Channel, words: str, since: float) -> bool:
        """Whether the bot has posted some plain words to a whole channel since a time."""

    async def respond(self, to: Address, reply: CommandReply) -> None:
        """Reply to a command that came as a message, as privately as the platform allows."""

    async def above(self, to: Address) -> Sequence[Incoming]:
        """Fetch the earlier messages in this message's thread or chain of replies. With no message, the thread's."""

    def history(self, place: Place, since: float, *, older_threads: bool = True) -> AsyncIterator[Incoming]:
        """Yield what others have said or edited in a channel and its threads since a time, in any order.

        Without `older_threads` it may leave out what can only be found by listing all earlier messages.
        """

    def changes(self, place: Place, stored: Sequence[StoredId], pace: Pace) -> AsyncIterator[Incoming | Deleted]:
        """Yield those of a channel's stored messages that may have been edited, and what is surely deleted."""

    async def describe(self, place: Place) -> Place:
        """Return a channel as it is now, with its kind. Raises `PlatformError` if that cannot be told."""

    async def places(self) -> Sequence[Place]:
        """List the channels that the bot can read."""

    async def moderates(self, channel: Channel, person_id: str) -> bool: ...

    async def administers(self, workspace: str, person_id: str) -> bool:
        """Whether somebody is an admin or owner of a workspace."""

    async def is_present(self, channel: Channel, person_id: str) -> bool:
        """Whether somebody is still in a channel. Raises `PlatformError` if unknown, or if the bot has left."""

    async def roles(self, channel: Channel, person_id: str) -> dict[str, set[str]]:
        """Return a person's role ids by workspace: the channel's, or for a DM each that they are a member of."""

    async def readable(self, person_id: str, channels: Sequence[Channel], version: float) -> set[int]:
        """Return the ids of those channels that a person can read now. Raises `PlatformError` if unknown.

        An answer may be cached for less than a minute, and only while `version` stays the same.
        """

    async def all_can_read(self, here: Channel, there: Channel, versions: Versions) -> bool:
        """Whether everybody who can read one channel can also read another of its workspace."""

    async def guests_in(self, channel: Channel, versions: Versions) -> Set[str]:
        """Return the ids of a channel's readers who are not known as full members. May raise `PlatformError`."""

    def links_in(self, text: str) -> list[MessageLink]:
        """Return the messages of this platform that a text links to."""

    async def locale(self, channel: Channel, person_id: str) -> str | None:
        """Return the locale in which somebody uses the platform, such as "pt-BR", if that is known."""

    async def is_guest(self, person_id: str) -> bool:
        """Whether somebody is less than a full member of the workspace. Raises `PlatformError` if unknown."""


@dataclass(frozen=True)
class Connection:
    """A platform whose events are being handed to the inbox."""

    platform: Platform
    is_ready: Callable[[], Awaitable[bool]]  # False while it reconnects
    lifeline: asyncio.Task[None] | None = None  # ends if the connection is lost for good
    has_events: bool = True  # a worker's has none, and only replies
    share: str = ""  # labels its shards, if other processes receive the rest
    has_directs: bool = True  # whether its shards receive direct messages
    hears_all: Callable[[], bool] = lambda: True  # false while a workspace is unavailable
    older_replies: OlderReplies | None = None  # finds what `history` leaves out without `older_threads`
    routine_sessions: Callable[[], int] = lambda: 0  # how many began after a gap whose events are delivered again


@dataclass(frozen=True)
class ListedChannel:
    place: Place
    is_joined: bool
    obstacle: str | None = None  # why the bot cannot bring it in, with the remedy


@dataclass(frozen=True)
class RolloutTarget:
    """What `lorebot rollout` needs from an adapter."""

    platform: Platform
    channels: Sequence[ListedChannel]  # of all its workspaces; neither private nor archived ones
    join: Callable[[Place], Awaitable[None]] | None = None  # if the platform's channels are joined


@dataclass(frozen=True, kw_only=True)
class LiveTarget:
    """What `lorebot doctor --live` needs from an adapter."""

    platform: Platform
    own_id: str
    places: Sequence[Place]  # the channels in which it may be tried
    delete_upload: Callable[[Address, str], Awaitable[object]]
    is_streaming: Callable[[str], bool] | None = None  # for a post's id, if the platform has streams
    read_remedy: str
    write_remedy: str
    upload_remedy: str
