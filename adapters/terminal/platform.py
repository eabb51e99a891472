"""The `Platform` implementation for a terminal."""

import uuid
from collections.abc import AsyncIterator, Callable, Sequence

from bot.messages import Button, CommandReply, File, Incoming
from bot.platform import Address, Deleted, MessageLink, Pace, PlatformError, Post, Versions
from bot.text.control_codes import printable as printable
from memory_store.chat.stored_ids import StoredId
from memory_store.records import TERMINAL, Channel, Place


class TerminalPlatform:
    """Passes drafts to `on_draft`. Whoever asked prints the final answer, and saves its files."""

    name = TERMINAL
    draft_interval = 0.08
    invited_by_membership = True
    is_operator = True
    replies_in_private = True
    is_chat_service = False

    def __init__(self, on_draft: Callable[[str], None] = lambda _: None, *, has_buttons: bool = False) -> None:
        self.has_buttons = has_buttons
        self._on_draft = on_draft

    def layout(self, markdown: str, notices: Sequence[str] = (), *, draft: bool) -> list[Post]:
        return [Post(printable(markdown))] if markdown else []

    async def signal(self, to: Address, activity: str | None) -> bool:
        return False

    async def post(self, to: Address, post: Post, *, part: int, draft: bool) -> str:
        self._on_draft(post.text)
        return uuid.uuid4().hex

    async def edit(self, to: Address, post_id: str, post: Post, *, draft: bool) -> None:
        self._on_draft(post.text)

    async def add_buttons(self, to: Address, post_id: str, post: Post, buttons: Sequence[Button]) -> None:
        pass

    async def delete(self, to: Address, post_id: str) -> None:
        self._on_draft("")

    async def upload(self, to: Address, file: File) -> None:
        pass

    async def download(self, to: Address, file_id: str) -> bytes:
        raise PlatformError("A terminal has no attachments", permanent=True)

    async def find_posts(self, to: Address) -> Sequence[str]:
        return []

    async def has_posted(self, channel: Channel, words: str, since: float) -> bool:
        return False

    async def respond(self, to: Address, reply: CommandReply) -> None:
        self._on_draft(printable(reply.text))

    async def above(self, to: Address) -> Sequence[Incoming]:
        return []

    async def moderates(self, channel: Channel, person_id: str) -> bool:
        return True  # whoever has the terminal has the database

    async def administers(self, workspace: str, person_id: str) -> bool:
        return True

    async def is_present(self, channel: Channel, person_id: str) -> bool:
        return True

    async def roles(self, channel: Channel, person_id: str) -> dict[str, set[str]]:
        return {}

    async def readable(self, person_id: str, channels: Sequence[Channel], version: float) -> set[int]:
        return {channel.id for channel in channels}

    async def all_can_read(self, here: Channel, there: Channel, versions: Versions) -> bool:
        return True

    def links_in(self, text: str) -> list[MessageLink]:
        return []

    async def guests_in(self, channel: Channel, versions: Versions) -> set[str]:
        return set()

    async def locale(self, channel: Channel, person_id: str) -> str | None:
        return None

    async def is_guest(self, person_id: str) -> bool:
        return False

    async def changes(self, place: Place, stored: Sequence[StoredId], pace: Pace) -> AsyncIterator[Incoming | Deleted]:
        for change in list[Deleted]():
            yield change

    async def describe(self, place: Place) -> Place:
        return place

    async def places(self) -> Sequence[Place]:
        return []

    async def history(self, place: Place, since: float, *, older_threads: bool = True) -> AsyncIterator[Incoming]:
        for incoming in list[Incoming]():
            yield incoming
