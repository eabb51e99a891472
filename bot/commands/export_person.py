"""`/memory export-me` and `lorebot export --person`: all that is held on one person, as JSON Lines."""

from collections.abc import AsyncIterator, Collection, Iterator

from bot import access
from bot.commands.command import Call, Command
from bot.commands.export import Record, as_file, as_line, fact_record, message_record, schedule_record, summary_record
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.text.dates import iso
from bot.translation import tr, tr_later
from memory_store.chat.admission import Scope
from memory_store.erasure import holdings
from memory_store.records import ReadAccess
from memory_store.store import Store

_TIMES = ("time", "since", "until", "expires")


async def _export_me(call: Call) -> CommandReply:
    store, scope = call.services.store, Scope(call.channel.platform, person_id=call.person.id)
    others = [each for each in await store.holdings.channels(scope) if each.id != call.channel.id]
    own, in_doubt = await access.own_among(call.services.settings, store, call.platform, call.person.id, others)
    if in_doubt:
        call.notes.add(tr(access.NARROWED))
    readable = {call.channel.id, *(each.id for each in own), *await store.holdings.conversations(scope)}
    file = await as_file(call, "my-data.jsonl", lines_on(store, scope, readable), "lorebot export --person")
    if not file.content:
        raise ChatError(tr("I hold nothing on you."))
    text = tr("This is what I hold on you. It has facts, and my replies, only from channels that I may show you here.")
    return CommandReply(text, file=file, confidential=True)


async def lines_on(store: Store, scope: Scope, readable: Collection[int] | None = None) -> AsyncIterator[bytes]:
    """Yield what is held on a scope's person. What was derived comes only from the `readable` channels, if given."""
    channels, conversations = await store.holdings.channels(scope), await store.holdings.conversations(scope)
    if readable is None:
        readable = {each.id for each in await store.channels.all()}
    for record in await store.holdings.choices(scope):
        yield as_line(_plain_record(record))
    for channel in channels:
        where: Record = {"channel": channel.name, "channel_id": channel.external_id}
        for each in _records(await store.holdings.in_channel(channel, scope.person_id or "", readable)):
            yield as_line(where | each)
        if channel.id in conversations:
            for root in await store.reader(ReadAccess(channel)).summaries(channel.id):
                yield as_line(where | summary_record(root))


def _records(held: holdings.Held) -> Iterator[Record]:
    for message in held.messages:
        yield message_record(message) if message.author else {"derived": "reply", **message_record(message)}
    yield from (fact_record(fact) | {"current": fact.current} for fact in held.facts)
    yield from map(schedule_record, held.schedules)
    yield from map(_plain_record, held.records)


def _plain_record(record: holdings.Record) -> Record:
    kind, row = record
    return {"derived": kind, **row, **{name: iso(row[name]) for name in _TIMES if row.get(name)}}


EXPORT_ME = Command(
    # Translators: at most 100 characters.
    "memory",
    "export-me",
    tr_later("Get all that I hold on you, as a file that only you see"),
    _export_me,
)
