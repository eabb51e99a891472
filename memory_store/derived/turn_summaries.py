"""The summaries of a conversation's oldest turns. Each extends the one before it by a block of turns."""

import json
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from memory_store.chat.rows import intact, select_messages, unedited
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, writes
from memory_store.derived.summaries import insert_summary
from memory_store.erasure import descent
from memory_store.evidence import Evidence
from memory_store.records import Message, Summary

_LEVEL = -1  # outside the channel's tree


@dataclass(frozen=True)
class TurnSummary:
    summary: Summary
    covers: Set[int]  # the ids of messages


@dataclass(frozen=True)
class Block:
    """Turns that are to be added to a conversation's summary."""

    extends: Summary | None
    messages: Sequence[Message]  # oldest first
    tokens: int  # that the prompt has for the summary


def _select(db: Database, ids: Sequence[int]) -> dict[Summary, int | None]:
    """Return summaries, oldest first, each with the id of the one that it extends."""
    sql = f"""SELECT id, level, text, start_time, end_time, channel_id, drawn_from, extends FROM summaries
              WHERE id IN {LIST} ORDER BY id"""
    rows = db.execute(sql, [listed(ids)]).fetchall() if ids else []
    return {replace(Summary(*row), drawn_from=tuple(json.loads(others))): extends for *row, others, extends in rows}


def covering(db: Database, messages: Sequence[Message]) -> list[TurnSummary]:
    """Return the summaries that end within some turns, the shortest first. Any other went down another branch."""
    times, covers = {message.id: message.time for message in messages}, defaultdict[int | None, set[int]](set)
    sql = f"""SELECT row_id, source_id FROM descent JOIN summaries ON id = row_id
              WHERE source_kind = 'messages' AND source_id IN {LIST} AND kind = 'summaries' AND level = {_LEVEL}"""
    for summary_id, message_id in db.execute(sql, [listed(times)]).fetchall() if times else ():
        covers[summary_id].add(message_id)
    found = []
    for summary, extends in _select(db, list(filter(None, covers))).items():
        ends_here = any(times[id_] == summary.end for id_ in covers[summary.id])
        covers[summary.id] |= covers[extends]
        found += [TurnSummary(summary, covers[summary.id])] if ends_here else []
    return sorted(found, key=lambda each: len(each.covers))


def _request(db: Database, extends: int | None, messages: Sequence[Message], tokens: int) -> None:
    ids = [message.id for message in messages]
    if ids and intact(db, Evidence({ids[0]}, {extends} if extends else set())):
        sql = "INSERT INTO due_turns VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        db.execute(sql, [ids[0], messages[0].channel_id, extends, json.dumps(ids), tokens])


class TurnSummaries(Repository):
    @writes
    def request(self, db: Database, block: Block) -> None:
        _request(db, block.extends.id if block.extends else None, block.messages, block.tokens)

    @reads
    def due_in(self, db: Database) -> list[int]:
        """Return the channels in which turns wait for a summary."""
        return column(db, "SELECT DISTINCT channel_id FROM due_turns")

    @reads
    def due(self, db: Database, channel_id: int) -> Block | None:
        sql = "SELECT extends, message_ids, tokens FROM due_turns WHERE channel_id = ? ORDER BY first_id LIMIT 1"
        for extends, ids, tokens in db.execute(sql, [channel_id]).fetchall():
            found = {message.id: message for message in select_messages(db, f"m.id IN {LIST}", listed(json.loads(ids)))}
            before = next(iter(_select(db, [extends] if extends else [])), None)
            return Block(before, [found[id_] for id_ in json.loads(ids) if id_ in found], tokens)
        return None

    @writes
    def give_up(self, db: Database, block: Block) -> None:
        db.execute("DELETE FROM due_turns WHERE first_id = ?", [block.messages[0].id])

    @writes
    def add(self, db: Database, block: Block, text: str, evidence: Evidence) -> None:
        """Store the summary of those of a block's turns that were read, unless one was erased. The rest wait on."""
        first, extends = block.messages[0], block.extends
        if not unedited(db, block.messages):
            return
        if not (intact(db, evidence) and db.execute("DELETE FROM due_turns WHERE first_id = ?", [first.id]).rowcount):
            return
        times = [message.time for message in block.messages if message.id in evidence.messages]
        summary_id = insert_summary(db, first.channel_id, _LEVEL, text, [*times, extends.start] if extends else times)
        others = json.dumps(evidence.channels_besides(first.channel_id))
        sql = "UPDATE summaries SET extends = ?, drawn_from = ? WHERE id = ?"
        db.execute(sql, [extends and extends.id, others, summary_id])
        descent.record(db, "summaries", summary_id, evidence.rows, cited=evidence.rows)
        _request(
            db, summary_id, [message for message in block.messages if message.id not in evidence.messages], block.tokens
        )
