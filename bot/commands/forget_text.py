"""`/memory forget TEXT`: erasing chosen messages and notes on data, and what was drawn from them."""

from bot.commands.command import Argument, Call, Command, itemised
from bot.errors import ChatError
from bot.memory.erasable import CHOSEN, MOST, erasable, erasable_notes, listing, no_match, withdrawal
from bot.messages import CommandReply
from bot.translation import tr, tr_later


async def _forget(call: Call) -> CommandReply:
    member, moderator = await call.member(), await call.moderates()
    matches = await erasable(call.own_reader, member, call.argument, moderator=moderator)
    notes = await erasable_notes(call.own_reader, call.person.id, call.argument, moderator=moderator)
    if not (matches or notes):
        raise ChatError(no_match(call.channel, moderator=moderator))
    if call.confirmed:
        receipt = await call.services.store.erasure.forget(call.channel.id, [m.external_id for m in matches])
        for note in notes:
            receipt += await call.services.store.notes.remove(note)
        said = tr("Erased {items}.", items=itemised(receipt)) + withdrawal(receipt.posts)
        if len(matches) >= MOST:
            said += " " + tr("More may match, so run it again.")
        return CommandReply(said, keeps_buttons=bool(CHOSEN.fullmatch(call.argument)))
    return await listing(call.services.store, matches, notes, call.argument, call.channel, call.zone)


# Translators: at most 100 characters.
_TEXT = Argument("text", tr_later("Words that the messages contain"))
FORGET = Command(
    # Translators: at most 100 characters.
    "memory",
    "forget",
    tr_later("Find messages of yours, or about you, and erase them"),
    _forget,
    _TEXT,
    confirms=True,
)
