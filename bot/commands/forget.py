"""`/memory forget TEXT`: erasing chosen messages, and with them the facts that they state."""

import re

from bot.commands.command import Argument, Call, Command, itemised
from bot.context.attribution import attribution, place
from bot.errors import ChatError
from bot.messages import Button, CommandReply
from bot.text.markdown import counted, plain
from memory_store import analyser
from memory_store.records import Message, ReadAccess

_LISTED = 8
_MOST = 200
_CHOSEN = re.compile(r"message:(\d{1,15})")


async def _forget(call: Call) -> CommandReply:
    matches = await _erasable(call)
    if not matches:
        whose = "" if await call.moderates() else " of yours, or about you,"
        raise ChatError(f"I remember no message{whose} with those words in {place(call.channel)}.")
    if call.confirmed:
        receipt = await call.services.store.erasure.forget(call.channel.id, [m.external_id for m in matches])
        more = " More may match, so run it again." if len(matches) >= _MOST else ""
        return CommandReply(f"Erased {itemised(receipt)}.{more}", keeps_buttons=bool(_CHOSEN.fullmatch(call.argument)))
    listed, access = list(enumerate(matches[:_LISTED], 1)), ReadAccess(call.channel)
    lines = [f"{n}. {plain(message.text, 150)} ({attribution(message, access, call.zone)})" for n, message in listed]
    buttons = [Button(f"Erase {n}", f"/memory forget message:{message.id} confirm") for n, message in listed]
    if len(matches) > 1:
        buttons.append(Button("Erase all", f"/memory forget {call.argument} confirm"))
    heading = f"I can erase {counted(len(matches), 'message')}, with all that I drew from each."
    if len(matches) > _LISTED:
        heading += f" These are the latest {_LISTED}."
    return CommandReply("\n".join([heading, "", *lines]), tuple(buttons), confidential=True)


async def _erasable(call: Call) -> list[Message]:
    """Return the matches, newest first. Non-moderators get only their own and those with a fact about them."""
    store, access = call.services.store, ReadAccess(call.channel)
    moderator, member = await call.moderates(), await call.member()
    own_keys = [member.key] if member else []
    if chosen := _CHOSEN.fullmatch(call.argument):
        found = [message for message in await store.messages.get(access, [int(chosen[1])]) if message.author]
        facts = await store.facts.about(access, own_keys, _MOST)
        facts = [fact for fact in facts if fact.statement in found]
    else:
        terms = analyser.terms(call.argument)
        found = await store.search.holding_all(call.channel.id, terms, None, _MOST)
        if member and not moderator:
            found += await store.search.holding_all(call.channel.id, terms, member.id, _MOST)
        facts = await store.facts.matching(access, call.argument, _MOST)
        facts = [fact for fact in facts if set(terms) <= set(analyser.terms(fact.sentence)) or fact.statement in found]
    about_them = {fact.statement for fact in facts if member and fact.subject.key == member.key}
    matches = {*found, *(fact.statement for fact in facts)}
    allowed = [m for m in matches if moderator or m in about_them or (member and m.author == member)]
    return sorted(allowed, key=lambda message: message.time, reverse=True)[:_MOST]


_TEXT = Argument("text", "Words that the messages contain")
FORGET = Command(
    "memory", "forget", "Find messages of yours, or about you, and erase them", _forget, _TEXT, confirms=True
)
