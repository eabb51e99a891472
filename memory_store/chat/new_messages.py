"""Storing admitted messages that are new to a channel, one or many, with few statements."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memory_store.chat import admission, conversations, details
from memory_store.chat.channels import enrol
from memory_store.chat.conversations import Position
from memory_store.chat.people import enrol_author
from memory_store.chat.personas import account_behind
from memory_store.chat.rows import insert_messages, masked_in
from memory_store.database.connections import LIST, Database, column, listed
from memory_store.records import Channel, NewMessage, Person, Waiting
from memory_store.search import keywords, term_index


class Analysed(NamedTuple):
    """A message as it will be stored, with all that can be worked out before the database is locked."""

    message: NewMessage
    terms: list[str]
    fingerprint: int


def analyse(channel: Channel, message: NewMessage) -> Analysed:
    if (text := masked_in(channel, message.text)) != message.text:
        message = replace(message, text=text)
    terms, short = keywords.in_parts(text)
    return Analysed(message, terms + short, conversations.fingerprint(channel.id, text, terms))


def insert(db: Database, channel: Channel, analysed: Sequence[Analysed], waiting: Waiting) -> None:
    messages = [each.message for each in analysed]
    authors = _enrol_all(db, channel, messages, rename=waiting != "request")  # history has old names
    ids = insert_messages(db, channel.id, zip(messages, authors, strict=True), waiting)
    term_index.add_all(db, "message", channel.id, {id_: each.terms for id_, each in zip(ids, analysed, strict=True)})
    bots = set(column(db, f"SELECT id FROM members WHERE id IN {LIST} AND is_bot", listed(set(authors))))
    positions = []
    for id_, m, author_id in zip(ids, messages, authors, strict=True):
        if m.files or m.preview or m.reactions:
            details.add(db, channel, id_, m)
        positions.append(Position(id_, channel.id, m.id, m.time, m.thread, m.reply_to, author_id in bots))
    conversations.add_all(db, positions, [each.fingerprint for each in analysed])


def _enrol_all(db: Database, channel: Channel, messages: Sequence[NewMessage], *, rename: bool) -> list[int]:
    """Enrol the authors and those whom they mention, and return each message's author's member id."""
    enrolled: dict[str | None, tuple[Person, int]] = {}
    ids = []
    for message in messages:
        author = message.author
        if author.id not in enrolled or enrolled[author.id][0] != author:
            enrolled.pop(account_behind(author.id), None)  # a persona may rename its account
            enrolled[author.id] = author, enrol_author(db, channel.id, author, rename=rename)
        ids.append(enrolled[author.id][1])
        if message.mentions:
            enrol_mentioned(db, channel, message)
            enrolled.clear()  # a mention may have named one of them
    return ids


def enrol_mentioned(db: Database, channel: Channel, message: NewMessage) -> None:
    """Note the ids and names of those whom a message mentions, so that they can own a task before they write here."""
    if channel.kind == "direct":  # its only member is the person whose conversation it is
        return
    for person in message.mentions:
        if person.name and not person.is_bot and not admission.was_barred_since(db, channel, person.id, message.time):
            enrol(db, channel.id, Person(person.id, person.name), rename=False)
