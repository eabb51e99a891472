"""Finding the messages and notes that a person may erase, and offering them with buttons. Nothing here erases."""

import re
from collections.abc import Sequence
from datetime import tzinfo

from bot.context.attribution import attribution, place
from bot.messages import Button, CommandReply
from bot.text.markdown import plain
from bot.translation import joined, tr, tr_n
from memory_store.reader import Reader
from memory_store.records import Channel, Member, Message, Note, ReadAccess
from memory_store.search import analyser
from memory_store.store import Store

MOST = 200
CHOSEN = re.compile(r"(?<!\S)(?:message:(\d{1,15})|note:(\d{1,15}))\Z")  # ends a button's argument, after any words

_LISTED = 8


async def erasable(reader: Reader, member: Member | None, argument: str, *, moderator: bool) -> list[Message]:
    """Return the matches, newest first. Non-moderators get only their own and those with a fact about them."""
    channel, found, facts = reader.access.home, [], []
    if words := CHOSEN.sub("", argument).strip():
        terms = analyser.terms(words)
        found = await reader.holding_all(channel.id, terms, None, MOST)
        if member and not moderator:
            found += await reader.holding_all(channel.id, terms, member.id, MOST)
        facts = await reader.facts_matching(words, MOST)
        facts = [fact for fact in facts if set(terms) <= set(analyser.terms(fact.sentence)) or fact.statement in found]
    if (chosen := CHOSEN.search(argument)) and chosen[1]:
        named = [message for message in await reader.messages([int(chosen[1])]) if message.author]
        own_facts = await reader.facts_about([member.key] if member else [], MOST)
        found += named
        facts += [fact for fact in own_facts if fact.statement in named]
    about_them = {fact.statement for fact in facts if member and fact.subject.key == member.key}
    matches = {*found, *(fact.statement for fact in facts)}
    allowed = [m for m in matches if moderator or m in about_them or (member and m.author == member)]
    return sorted(allowed, key=lambda message: message.time, reverse=True)[:MOST]


async def erasable_notes(reader: Reader, person_id: str, argument: str, *, moderator: bool) -> list[Note]:
    """Return the matching notes on data that were taught here, newest first. Non-moderators get only their own."""
    terms, chosen = set(analyser.terms(CHOSEN.sub("", argument))), CHOSEN.search(argument)

    def matches(note: Note) -> bool:
        is_chosen = bool(chosen and chosen[2] == str(note.id))
        return is_chosen or (bool(terms) and terms <= set(analyser.terms(f"{note.text} {note.query}")))

    allowed = (note for note in reversed(await reader.notes_taught_here()) if moderator or note.person_id == person_id)
    return list(filter(matches, allowed))


def no_match(channel: Channel, *, moderator: bool, other: bool = False) -> str:
    where = place(channel)
    if moderator and other:
        return tr("I remember no other message with those words in {channel}.", channel=where)
    if moderator:
        return tr("I remember no message with those words in {channel}.", channel=where)
    if other:
        return tr("I remember no other message of yours, or about you, with those words in {channel}.", channel=where)
    return tr("I remember no message of yours, or about you, with those words in {channel}.", channel=where)


def withdrawal(posts: int) -> str:
    """Return the sentence, after a space, that says how many of the bot's posts go with an erasure."""
    return (
        " "
        + tr_n(
            "I also withdraw {n} answer of mine from the chat.",
            "I also withdraw {n} answers of mine from the chat.",
            posts,
        )
        if posts
        else ""
    )


async def listing(
    store: Store, matches: Sequence[Message], notes: Sequence[Note], argument: str, channel: Channel, zone: tzinfo
) -> CommandReply:
    """List the matches of `/memory forget ARGUMENT`, with a button for each and one for all."""
    posts = await store.posts.count_showing(channel.id, [message.external_id for message in matches])
    access = ReadAccess(channel)
    entries = [
        (f"note:{n.id}", n.text, tr("{name}'s note on {source}", name=plain(n.person_name), source=plain(n.source)))
        for n in notes
    ]
    entries += [(f"message:{m.id}", m.text, attribution(m, access, zone)) for m in matches]
    listed = list(enumerate(entries[:_LISTED], 1))
    lines = [f"{n}. {plain(text, 150)} ({whose})" for n, (_, text, whose) in listed]
    # Translators: a button, of at most 75 characters.
    buttons = [Button(tr("Erase {number}", number=n), f"/memory forget {key} confirm") for n, (key, _, _) in listed]
    if len(entries) > 1:
        # Translators: a button, of at most 75 characters.
        buttons.append(Button(tr("Erase all"), f"/memory forget {argument} confirm"))
    counts = [tr_n("{n} note", "{n} notes", len(notes))] if notes else []
    counts += [tr_n("{n} message", "{n} messages", len(matches))] if matches else []
    heading = tr("I can erase {items}, with all that I drew from each.", items=joined(counts)) + withdrawal(posts)
    if len(entries) > _LISTED:
        heading += " " + tr("These are the latest {count}.", count=_LISTED)
    return CommandReply("\n".join([heading, "", *lines]), tuple(buttons), confidential=True)
