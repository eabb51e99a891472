"""The commands that erase all that a person said."""

from dataclasses import replace

from bot.commands.command import Argument, Call, Command, ask_first, itemised
from bot.context.attribution import place
from bot.errors import ChatError
from bot.memory.erasable import withdrawal
from bot.messages import CommandReply
from bot.schedules import wording
from bot.text.markdown import plain
from bot.translation import tr, tr_later
from memory_store.chat.admission import Scope
from memory_store.records import Person


async def _forget_me(call: Call) -> CommandReply:
    erasure, scope = call.services.store.erasure, Scope(call.channel.platform, person_id=call.person.id)
    await call.services.store.meetings.note_name(call.channel.platform, call.person)  # they may only have spoken
    if not call.confirmed:
        extent = await erasure.extent(scope)
        question = tr(
            "This erases {items} of yours, in every channel and direct message, and the facts about you.",
            items=itemised(extent),
        )
        schedules = await call.services.store.holdings.schedules_of(scope)
        question += withdrawal(extent.posts) + wording.going(schedules)
        names_others = any(each.channel.id != call.channel.id for each in schedules)
        # Translators: a button, of at most 75 characters.
        return replace(ask_first(question, tr("Erase"), "/memory forget-me"), confidential=names_others)
    erased = await erasure.everything(scope)
    advice = tr("To keep what you write from now on out as well, use `/memory opt-out`.")
    # Translators: {items} is such as "3 messages and 1 fact".
    return CommandReply(tr("Erased {items}.", items=itemised(erased)) + f"{withdrawal(erased.posts)} {advice}")


async def _forget_user(call: Call) -> CommandReply:
    person = await _person(call)
    erasure, scope = call.services.store.erasure, Scope.of(call.channel, person.id)
    name = plain(person.name or person.id)
    if not call.confirmed:
        extent = await erasure.extent(scope)
        question = tr(
            "This erases {items} by {name} in {channel}, and the facts about them.",
            items=itemised(extent),
            name=name,
            channel=place(call.channel),
        )
        question += withdrawal(extent.posts) + wording.going(await call.services.store.holdings.schedules_of(scope))
        return ask_first(question, tr("Erase"), f"/memory forget-user {person.id}")
    erased = await erasure.everything(scope)
    return CommandReply(
        tr("Forgot {name} here: erased {items}.", name=name, items=itemised(erased)) + withdrawal(erased.posts)
    )


async def _person(call: Call) -> Person:
    if len(call.mentions) > 1:
        raise ChatError(tr("Name one person at a time."))
    if call.mentions:
        return call.mentions[0]
    members = await call.own_reader.members_called(call.argument)
    if not members:
        raise ChatError(
            tr("I remember nothing by {name} here. Mention them, or give their id.", name=plain(call.argument))
        )
    aliases = await call.services.store.meetings.aliases([call.channel], [each.person_id for each in members])
    members = [each for each in members if (each.person_id, call.channel.platform) not in aliases]
    if len(members) > 1:
        choices = ", ".join(
            # Translators: tells people of one name apart by their ids.
            tr("{name} is {id}", name=plain(member.label), id=plain(member.person_id))
            for member in members
        )
        raise ChatError(
            tr("Several people here have that name. Mention one, or give their id: {choices}.", choices=choices)
        )
    return Person(members[0].person_id, members[0].label)


FORGET_ME = Command(
    # Translators: at most 100 characters.
    "memory",
    "forget-me",
    tr_later("Erase all that you wrote, and the facts about you"),
    _forget_me,
    confirms=True,
)
# Translators: at most 100 characters.
_WHOM = Argument("person", tr_later("Whom to forget"), is_person=True)
FORGET_USER = Command(
    "memory",
    "forget-user",
    # Translators: at most 100 characters.
    tr_later("Erase what one person wrote in this channel"),
    _forget_user,
    _WHOM,
    for_moderators=True,
    confirms=True,
)
