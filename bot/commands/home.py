"""A person's home page: the channels that are remembered for them, their open items, and the `my_channels` switch."""

from dataclasses import dataclass, replace
from datetime import date, datetime

from bot import commands
from bot.access import own_among
from bot.commands.command import Call
from bot.commands.todo import DONE, done_button
from bot.messages import CommandReply
from bot.platform import PlatformError
from bot.translation import tr, tr_later
from memory_store.records import Channel, Fact, ReadAccess

UNCHECKED = tr_later("I could not check your rights just now. Open this page again in a while.")
CLOSED = tr_later("I cannot read that channel for you now, so I changed nothing.")


@dataclass(frozen=True)
class Press:
    """What a button on the page runs."""

    command: str
    channel_id: int | None = None  # where it runs, if not in the person's direct messages


@dataclass(frozen=True)
class Item:
    task: Fact
    channel: Channel
    is_late: bool
    done: Press


@dataclass(frozen=True, kw_only=True)
class Home:
    refusal: str | None = None  # if set, nothing else is shown
    my_channels: bool = False
    channels: tuple[Channel, ...] = ()
    is_narrowed: bool = False  # as in `ReadAccess`
    items: tuple[Item, ...] = ()
    reply: CommandReply | None = None  # to a press, unless the page itself shows the result
    undo: Press | None = None

    @property
    def switch(self) -> Press:
        return Press(f"/lore settings my_channels {'off' if self.my_channels else 'on'}")


async def home_of(call: Call, press: Press | None = None) -> Home:
    """Run a press, if any, and gather the page, with no model call. `call` is in the person's direct messages.

    Items are listed whatever `my_channels` says: it widens questions, and `/memory todo` in each channel has them too.
    """
    try:
        if refusal := await call.refusal():
            return Home(refusal=refusal)
    except PlatformError:
        return Home(refusal=tr(UNCHECKED))
    settings, store, person_id = call.services.settings, call.services.store, call.person.id
    remembered = await store.channels.remembered_on(call.platform.name)
    own, is_narrowed = await own_among(settings, store, call.platform, person_id, remembered)
    access = ReadAccess(call.channel, own=tuple(own))
    page = await _pressed(call, access, press) if press else Home()
    today = datetime.fromtimestamp(call.services.clock(), call.zone).date()
    return replace(
        page,
        my_channels=await store.people.wants_my_channels(call.channel, person_id),
        channels=tuple(sorted(own, key=lambda channel: channel.label.casefold())),
        is_narrowed=is_narrowed,
        items=tuple(_item(task, access, today) for task in await store.reader(access).open_tasks([person_id])),
    )


async def _pressed(call: Call, access: ReadAccess, press: Press) -> Home:
    channel = access.by_id.get(press.channel_id or call.channel.id)
    if channel is None:  # the page may be older than the person's leaving
        return Home(reply=CommandReply(tr(CLOSED), failed=True))
    invocation = commands.parse(channel.place, call.person, press.command)
    reply = await commands.run(replace(call, channel=channel), invocation)
    if reply.failed:
        return Home(reply=reply)
    if invocation.command == DONE.full_name and invocation.argument.isdecimal():
        return Home(reply=reply, undo=replace(press, command=f"{press.command} undo"))
    return Home()


def _item(task: Fact, access: ReadAccess, today: date) -> Item:
    channel = access.by_id[task.statement.channel_id]
    return Item(task, channel, bool(task.due and task.due < today), Press(done_button(task).command, channel.id))
