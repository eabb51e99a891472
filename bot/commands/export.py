"""`/memory export`: a channel's memory as JSON Lines, which `lorebot import` reads."""

import asyncio
import gzip
import json
import re
import sys
from collections.abc import AsyncIterator
from dataclasses import asdict

from bot.commands.command import Call, Command
from bot.context.attribution import place
from bot.errors import ChatError
from bot.messages import CommandReply, File
from bot.text.dates import iso
from bot.translation import tr, tr_later, tr_n
from memory_store.answers.schedules import Schedule
from memory_store.reader import Reader
from memory_store.records import Fact, Message, Summary

Record = dict[str, object]

_UPLOAD_BYTES = 9_000_000  # Discord takes 10 MiB
_MOST_BYTES = 200_000_000


async def _export(call: Call) -> CommandReply:
    file = await as_file(call, file_name(call.channel.name), lines(call.own_reader), "lorebot export")
    if not file.content:
        raise ChatError(tr("I remember nothing of {channel}.", channel=place(call.channel)))
    count, _ = await call.services.store.messages.tally(call.channel.id)
    text = tr_n(
        "My memory of {channel}: {n} message, with the current facts and summaries.",
        "My memory of {channel}: {n} messages, with the current facts and summaries.",
        count,
        channel=place(call.channel),
    )
    return CommandReply(text, file=file, confidential=True)


async def as_file(call: Call, name: str, exported: AsyncIterator[bytes], without_limit: str) -> File:
    """Gather lines into a file that the platform takes, or name the command that has no limit."""
    content, in_chat = bytearray(), call.platform.is_chat_service
    too_large = ChatError(
        tr("That is too much to send here. Whoever runs me can get it with `{command}`.", command=without_limit)
    )
    async for line in exported:
        content += line
        if in_chat and len(content) > _MOST_BYTES:
            raise too_large
    if not in_chat or len(content) <= _UPLOAD_BYTES:
        return File(name, bytes(content))
    if len(compressed := await asyncio.to_thread(gzip.compress, content)) > _UPLOAD_BYTES:
        raise too_large
    return File(f"{name}.gz", compressed)


def file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name) + ".jsonl"


async def lines(reader: Reader) -> AsyncIterator[bytes]:
    async for record in _records(reader):
        yield as_line(record)


def as_line(record: Record) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


async def _records(reader: Reader) -> AsyncIterator[Record]:
    channel_id = reader.access.home.id
    page = await reader.page(None, 1000)
    while page:
        for message in page:
            yield message_record(message)
        page = await reader.page(page[-1], 1000)
    for fact in await reader.latest_facts(channel_id, sys.maxsize):
        yield fact_record(fact)
    for vote in await reader.votes():
        by = {"author_id": vote.person_id, "time": iso(vote.time)}
        yield {"derived": "feedback", "source": vote.message_id, "helped": vote.helped, **by}
    for note in await reader.notes_taught_here():
        by = {"author": note.person_name, "author_id": note.person_id, "time": iso(note.time)}
        yield {"derived": "note", "data": note.source, "text": note.text, "query": note.query, **by}
    for schedule in await reader.schedules():
        yield schedule_record(schedule)
    for root in await reader.summaries(channel_id):
        yield summary_record(root)


def summary_record(summary: Summary) -> Record:
    return {"derived": "summary", "start": iso(summary.start), "end": iso(summary.end), "text": summary.text}


def message_record(message: Message) -> Record:
    author = {"author": message.author.name, "author_id": message.author.person_id} if message.author else {}
    rest = {
        "bot": message.author and message.author.is_bot,
        "time": iso(message.time),
        "text": message.text,
        "preview": message.preview,
        "reactions": {each.emoji: each.count for each in message.reactions},
        "thread": message.thread,
        "reply_to": message.reply_to,
        "link": message.link,
    }
    return {"id": message.external_id, **author, **{key: value for key, value in rest.items() if value}}


def schedule_record(schedule: Schedule) -> Record:
    rule = asdict(schedule.rule) | {"interval": schedule.rule.interval and schedule.rule.interval._asdict()}
    what = {"kind": schedule.kind, "text": schedule.text, "author_id": schedule.creator.id}
    return {"derived": "schedule", **what, **rule, "next_run": schedule.due and iso(schedule.due)}


def fact_record(fact: Fact) -> Record:
    triple = {"subject": fact.subject.name, "relation": fact.relation, "object": fact.object.name}
    task = {"due": fact.due and fact.due.isoformat(), "open": fact.is_open} if fact.kind == "task" else {}
    source = {"source": fact.statement.external_id, "quotations": fact.quotations}
    return {"derived": "fact", **triple, "text": fact.sentence, **source, "kind": fact.kind, **task}


# Translators: at most 100 characters.
EXPORT = Command("memory", "export", tr_later("Get this channel's memory as a file"), _export, for_moderators=True)
