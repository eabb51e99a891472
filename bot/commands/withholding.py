"""The commands that pause and resume remembering. What is said in between is never stored, even by an import."""

from bot.commands.command import Call, Command
from bot.messages import CommandReply
from bot.outage import cause_of
from bot.translation import tr, tr_later
from memory_store.chat.admission import Scope
from memory_store.records import StoreError


def _asker(call: Call) -> Scope:
    return Scope(call.channel.platform, person_id=call.person.id)


async def _opt_out(call: Call) -> CommandReply:
    promise = tr("From now on I keep nothing that you write, in any channel.")
    try:
        await call.services.store.admission.withhold("opt-out", _asker(call))
        await call.services.store.meetings.note_name(call.channel.platform, call.person)
    except StoreError as error:
        return CommandReply(" ".join([cause_of(error), tr("Your opt-out holds all the same."), promise]))
    rest = tr("I still answer you. `/memory forget-me` erases what I already have, and `/memory opt-in` undoes this.")
    return CommandReply(f"{promise} {rest}")


async def _opt_in(call: Call) -> CommandReply:
    if not await call.services.store.admission.release("opt-out", _asker(call)):
        return CommandReply(tr("You had not opted out."))
    return CommandReply(tr("From now on I remember what you write. What you wrote meanwhile stays out."))


async def _pause(call: Call) -> CommandReply:
    said = tr("Paused. I keep nothing that is said here until `/memory resume`, and still answer from what I have.")
    try:
        if not await call.services.store.admission.withhold("pause", Scope.of(call.channel)):
            return CommandReply(tr("Remembering is already paused here."))
    except StoreError as error:
        said = " ".join([cause_of(error), tr("The pause holds all the same, until `/memory resume`.")])
    with call.in_public():
        return CommandReply(said, announcement=tr("{name} paused my remembering of this channel.", name=call.name))


async def _resume(call: Call) -> CommandReply:
    store, scope = call.services.store, Scope.of(call.channel)
    released = [await store.admission.release("pause", scope), await store.admission.release("removal", scope)]
    if not any(released) and call.channel.listening_since is not None:
        return CommandReply(tr("Remembering is not paused here."))
    await store.channels.listen(call.channel.id, call.services.clock())
    with call.in_public():
        announcement = tr("{name} has me remember this channel from now on.", name=call.name)
    return CommandReply(tr("I remember what is said here from now on."), announcement=announcement)


# Translators: at most 100 characters.
OPT_OUT = Command("memory", "opt-out", tr_later("Stop keeping your messages"), _opt_out)
# Translators: at most 100 characters.
OPT_IN = Command("memory", "opt-in", tr_later("Keep your messages again"), _opt_in)
# Translators: at most 100 characters.
PAUSE = Command("memory", "pause", tr_later("Stop remembering this channel"), _pause, for_moderators=True)
# Translators: at most 100 characters.
RESUME = Command("memory", "resume", tr_later("Remember this channel again"), _resume, for_moderators=True)
