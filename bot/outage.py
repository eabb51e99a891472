"""Telling people that their question or command waits for the database."""

from bot import language_choice
from bot.messages import CommandReply
from bot.platform import Address, Platform
from bot.translation import speaking, tr
from memory_store.records import DiskFull, StoreError
from memory_store.store import Store

_REMEMBERED = 1000


def cause_of(error: StoreError) -> str:
    """Return what people in chat are told. The error's own text is for the operator."""
    if isinstance(error, DiskFull):
        return tr("My disk is full, so I can store nothing for now. Please tell whoever runs me.")
    return tr("I cannot use my database, so I can store nothing for now. Please tell whoever runs me.")


class Delays:
    """Reports each delayed message once. It keeps its records in memory, since the database takes none."""

    def __init__(self) -> None:
        self._reported: dict[tuple[str, str | None], None] = {}

    def is_new(self, to: Address) -> bool:
        if (key := (to.channel.external_id, to.message_id)) in self._reported:
            return False
        self._reported[key] = None
        if len(self._reported) > _REMEMBERED:
            del self._reported[next(iter(self._reported))]
        return True


async def report_delay(store: Store, platform: Platform, to: Address, error: StoreError) -> None:
    with speaking(await language_choice.for_response(store, platform, to)):
        text = " ".join([cause_of(error), tr("I will take this up once that is mended.")])
        await platform.respond(to, CommandReply(text, failed=True))
