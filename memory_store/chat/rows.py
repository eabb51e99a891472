"""Reading and writing message rows, for all the repositories that need them."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from memory_store.chat import turn_ids
from memory_store.database import hidden
from memory_store.database.connections import LIST, Database, listed, value
from memory_store.database.inserting import insert_all
from memory_store.evidence import Evidence
from memory_store.records import Channel, Member, Message, NewMessage, Reaction, Waiting
from memory_store.search import term_index
from memory_store.secrets.masking import mask
from memory_store.secrets.setting import masks_secrets

TEXT_AND_PREVIEW = "text || coalesce('\n' || preview, '')"
_MESSAGES = """
    SELECT m.id, m.channel_id, m.external_id, m.text, m.time, m.thread, m.reply_to, m.link, m.leaf_id, m.mined,
        m.preview, m.reactions, m.drawn_from, a.id, a.person_id, a.name, a.label, a.timezone, a.is_bot, a.is_moderator
    FROM messages m LEFT JOIN members a ON a.id = m.author_id
"""


def member_of(row: Sequence[Any]) -> Member:
    id_, person_id, name, label, timezone, is_bot, is_moderator = row
    return Member(id_, person_id, name, label, timezone, is_bot=bool(is_bot), is_moderator=bool(is_moderator))


def select_messages(db: Database, where: str, *parameters: object) -> list[Message]:
    """Select messages. `where` sees a message as `m` and its author as `a`."""
    found = []
    authors: dict[int | None, Member | None] = {None: None}
    poster_of = cache(partial(_poster, db))
    for row in db.execute(f"{_MESSAGES} WHERE {where}", parameters).fetchall():
        id_, channel_id, external_id, text, time, thread, reply_to, link = row[:8]
        leaf_id, mined, preview, counts, drawn_from, author_id = row[8:14]
        if author_id not in authors:
            authors[author_id] = member_of(row[13:])
        said = (id_, channel_id, external_id, authors[author_id], text, time, thread, reply_to, link)
        reactions = tuple(Reaction(*pair) for pair in json.loads(counts).items()) if counts else ()
        others = tuple(json.loads(drawn_from)) if drawn_from else ()
        poster = poster_of(channel_id, thread) if thread and thread.startswith(turn_ids.PREFIX) else ""
        found.append(Message(*said, bool(leaf_id), bool(mined), preview or "", reactions, others, poster))
    return found


def _poster(db: Database, channel_id: int, meeting: str) -> str:
    """Return who posted a meeting's transcript, or nothing if it was imported."""
    sql = f"""SELECT coalesce(p.label, a.person_id) FROM attachments a
              LEFT JOIN members p ON p.channel_id = a.channel_id AND p.person_id = a.person_id
              WHERE a.channel_id = ? AND {turn_ids.POSTED_AS} = ?"""
    return str(value(db, sql, channel_id, meeting) or "")


def storable(text: str) -> str:
    """Remove NULs, and replace the halves of an emoji that a platform cut in two."""
    return text.replace("\0", "").encode(errors="replace").decode()


def masked_in(channel: Channel, text: str) -> str:
    """Return a text as a channel stores it."""
    return mask(storable(text)) if masks_secrets(channel) else storable(text)


def insert_messages(
    db: Database, channel_id: int, messages: Iterable[tuple[NewMessage, int | None]], waiting: Waiting
) -> list[int]:
    """Insert messages, each with its author's id, and return their ids. It indexes none of them."""
    sql = """INSERT INTO messages (channel_id, external_id, author_id, text, time, edited, thread, reply_to, link,
                 waiting) VALUES {} RETURNING id"""
    rows = [
        (channel_id, m.id, author_id, storable(m.text), m.time, m.edited, m.thread, m.reply_to, m.link, waiting)
        for m, author_id in messages
    ]
    hidden.free_external_ids(db, channel_id, (storable(row[1]) for row in rows))
    return sorted(id_ for (id_,) in insert_all(db, sql, rows))


def insert_message(db: Database, channel_id: int, message: NewMessage, author_id: int | None, waiting: Waiting) -> int:
    (message_id,) = insert_messages(db, channel_id, [(message, author_id)], waiting)
    if author_id:
        term_index.add(db, "message", message_id, channel_id, storable(message.text))
    return message_id


def intact(db: Database, evidence: Evidence, excused: Mapping[str, Collection[int]] | None = None) -> bool:
    """Whether all of the evidence still exists, but for any rows that are excused."""
    for table, read in evidence.rows.items():
        ids = set(read).difference((excused or {}).get(table, ()))
        sql = f"SELECT count(*) FROM {table} WHERE id IN {LIST}"
        if ids and value(db, sql, listed(ids)) != len(ids):
            return False
    return True


def unedited(db: Database, messages: Collection[Message]) -> bool:
    """Whether messages still have the text that was read. A small edit leaves a message its id."""
    sql = f"SELECT id, text FROM messages WHERE id IN {LIST}"
    return dict(db.execute(sql, [listed(m.id for m in messages)]).fetchall()) == {m.id: m.text for m in messages}
