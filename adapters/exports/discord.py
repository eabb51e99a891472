"""One channel or thread, as DiscordChatExporter writes it in JSON."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from adapters.exports.json_array import ArrayReader
from adapters.exports.limits import LONGEST_FIELD
from adapters.exports.rows import INVALID_UTF8, History, Row, as_text, checked, timestamp
from bot.errors import InputError, OperatorError
from bot.text.file_marks import file_mark
from bot.text.previews import previews_text
from memory_store.records import NewMessage, Person, Place, Reaction

_TALK = ("Default", "Reply", "19", "20", "23")  # older versions write some types as Discord's numbers


def history(name: str, opened: Callable[[], IO[bytes]]) -> History | None:
    """Return the file's history, or None if it is not of this format."""
    try:
        with as_text(opened()) as text:
            header = ArrayReader(text, "messages").header()
        channel_id = str(header["channel"]["id"])
        place, thread = _locate(header["guild"], header["channel"])
    except (InputError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if len(f"{place.workspace}{place.id}{place.name}{place.workspace_name}") > LONGEST_FIELD:
        raise OperatorError(f"{name} has a channel name or id of over {LONGEST_FIELD:,} characters. Export it again.")
    if INVALID_UTF8.search(f"{place.name}{place.workspace_name}"):
        raise OperatorError(f"{name} is not UTF-8. Save it as UTF-8, or export it again.")

    def convert(row: dict[str, Any]) -> NewMessage | None:
        if str(row.get("type", "Default")) not in _TALK:
            return None
        id_, author, edited = str(row["id"]), row["author"], row.get("timestampEdited")
        title = f"[post: {header['channel']['name']}]" if thread == id_ else None  # as the live bot reads a forum post
        replied = None if row.get("forwardedMessage") else (row.get("reference") or {}).get("messageId")
        previews = [] if author.get("isBot") else row.get("embeds") or []
        return NewMessage(
            id=id_,
            author=Person(str(author["id"]), author.get("nickname") or author["name"], bool(author.get("isBot"))),
            text="\n".join(filter(None, [title, *_shown(row)])).strip(),
            time=timestamp(row["timestamp"]),
            thread=None if thread == id_ else thread,
            reply_to=str(replied) if replied else None,
            link=f"https://discord.com/channels/{place.workspace}/{channel_id}/{id_}",
            edited=timestamp(edited) if edited else None,
            preview=previews_text((e.get("url"), [e.get("title"), e.get("description")]) for e in previews),
            reactions=tuple(map(_reaction, row.get("reactions") or [])),
        )

    def rows() -> Iterator[Row]:
        with as_text(opened()) as text:
            for line, item in ArrayReader(text, "messages").items():
                yield from checked(name, line, item, convert)

    return History(place, rows)


def _locate(guild: dict[str, Any], channel: dict[str, Any]) -> tuple[Place, str | None]:
    """Return the live channel's place, and the thread. An export omits who may read it, so it counts as private."""
    kind, id_ = str(channel.get("type")), str(channel["id"])
    if kind.startswith("Direct"):
        return Place("discord", "@me", id_, kind="direct", workspace_name="direct messages"), None
    server, thread = str(guild["id"]), id_ if "Thread" in kind else None
    if kind in ("GuildPublicThread", "GuildNewsThread"):  # a thread's "category" is its channel
        return Place("discord", server, str(channel["categoryId"]), channel.get("category"), None, guild["name"]), id_
    return Place("discord", server, id_, channel["name"], None, guild["name"]), thread


def _reaction(entry: dict[str, Any]) -> Reaction:
    emoji, people = entry["emoji"], tuple(str(user["id"]) for user in entry.get("users") or [])
    return Reaction(f":{emoji['name']}:" if emoji.get("id") else str(emoji["name"]), int(entry["count"]), people)


def _shown(row: dict[str, Any]) -> Iterator[str | None]:
    yield row["content"]
    for embed in row.get("embeds") or [] if row["author"].get("isBot") else []:  # a person's are previews of links
        yield from (embed.get("title"), embed.get("description"))
        yield from (f"{field['name']}: {field['value']}" for field in embed.get("fields") or [])
    yield from (file_mark(file["fileName"]) for file in row.get("attachments") or [])
    yield from (f"[sticker: {sticker['name']}]" for sticker in row.get("stickers") or [])
    if forwarded := row.get("forwardedMessage"):
        yield from ("[forwarded]", forwarded.get("content"))
