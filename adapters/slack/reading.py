"""Slack's message objects as plain messages. Events, history and exports all have this shape."""

import html
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bot.text.file_marks import file_mark
from bot.text.previews import previews_text
from memory_store.records import ChannelKind, NewMessage, Person, PostedFile, Reaction

Json = dict[str, Any]

_TALK = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_INLINE = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_ESCAPE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_MENTION = re.compile(r"<@([UW][A-Z0-9]+)(?:\|[^<>]*)?>")


def is_talk(message: Json) -> bool:
    """Whether this is an ordinary message, and not a notice of joining, renaming or the like."""
    return message.get("subtype") in _TALK and ("user" in message or "bot_id" in message)


def groups_in(markup: str) -> tuple[str, ...]:
    """Return the ids of the user groups that a text mentions."""
    return tuple(re.findall(r"<!subteam\^(\w{1,30})[|>]", markup))


def mentioned(text: str) -> list[str]:
    return list(dict.fromkeys(_MENTION.findall(text)))


def person_of(user: Json) -> Person:
    profile = user.get("profile") or {}
    name = profile.get("display_name") or profile.get("real_name") or user.get("real_name") or user.get("name")
    return Person(user["id"], name, bool(user.get("is_bot")) or user["id"] == "USLACKBOT", user.get("tz"))


def is_member(user: Json, team_id: str) -> bool:
    """Whether a user belongs to a workspace. On Enterprise Grid, their `team_id` may be another's, or absent."""
    teams = [user.get("team_id"), *(user.get("enterprise_user") or {}).get("teams", ())]
    return team_id in teams and not user.get("is_stranger")


def is_admin(user: Json, team_id: str) -> bool:
    """Whether a user administers this workspace. An admin of another organisation has no rights here."""
    return is_member(user, team_id) and bool(user.get("is_admin") or user.get("is_owner"))


def moderators(users: Iterable[Json], team_id: str, creator: str | None) -> frozenset[str]:
    """Return the ids of a channel's moderators: its creator, and the admins among some users."""
    return frozenset(filter(None, [creator, *(user.get("id") for user in users if is_admin(user, team_id))]))


def kind_of(conversation: Json) -> ChannelKind:
    if conversation.get("is_im"):
        return "direct"
    if conversation.get("is_ext_shared") or conversation.get("is_pending_ext_shared"):
        return "external"
    return "private" if conversation.get("is_private") or conversation.get("is_mpim") else "public"


def markup_of(message: Json) -> str:
    """Return all the text that a message shows, still in Slack's markup."""
    parts = _body(message.get("text"), message.get("blocks") or [])
    for attachment in _sent_with(message):
        if attachment.get("is_share"):
            parts.append(f"[forwarded from {attachment.get('author_name') or 'somebody'}]")
        parts.append(_attachment(attachment))
    parts += [file_mark(html.escape(file.name, quote=False)) for file in files_of(message)]
    return "\n".join(filter(None, parts))


def file_objects(message: Json) -> list[Json]:
    """Return a message's files, and those of the messages that it forwards."""
    return [file for holder in (message, *_sent_with(message)) for file in holder.get("files") or []]


def files_of(message: Json) -> tuple[PostedFile, ...]:
    present = (file for file in file_objects(message) if file.get("mode") != "tombstone")
    files = (PostedFile(f.get("id", ""), f.get("name") or "unnamed", f.get("size") or 0) for f in present)
    return tuple(dict.fromkeys(files))


def emoji_of(name: str) -> str:
    return f":{name}:"


def _reactions(message: Json) -> tuple[Reaction, ...]:
    listed = (each for each in message.get("reactions") or [] if each.get("name"))
    return tuple(Reaction(emoji_of(r["name"]), int(r.get("count") or 0), tuple(r.get("users") or ())) for r in listed)


def _link_of(attachment: Json) -> str:
    return attachment.get("from_url") or attachment.get("original_url") or attachment.get("app_unfurl_url") or ""


def _is_preview(attachment: Json, message: Json) -> bool:
    """Whether Slack or an app added an attachment for a link, so that the author did not send it."""
    link = _link_of(attachment)
    if attachment.get("is_share"):  # a pasted link to a message can be marked so too
        return bool(link) and link.partition("?")[0] in (message.get("text") or "")
    return bool(link or attachment.get("is_msg_unfurl") or attachment.get("is_app_unfurl"))


def _sent_with(message: Json) -> list[Json]:
    return [each for each in message.get("attachments") or [] if not _is_preview(each, message)]


def _body(text: str | None, blocks: list[Json]) -> list[str]:
    """Merge a message's text and blocks, dropping what is repeated."""
    others = [block for block in blocks if not (text and block.get("type") == "rich_text")]
    return list(dict.fromkeys([text or "", *map(_block, others)]))


def _attachment(attachment: Json) -> str:
    fields = [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or []]
    originals = [each.get("message") or {} for each in attachment.get("message_blocks") or []]
    blocks = [block for holder in (attachment, *originals) for block in holder.get("blocks") or []]
    parts = [attachment.get("pretext"), attachment.get("title"), *_body(attachment.get("text"), blocks), *fields]
    return "\n".join(filter(None, parts)) or attachment.get("fallback") or ""


def _block(node: Any) -> str:
    match node:
        case {"type": "table", "rows": list(rows)}:
            return "\n".join(" | ".join(map(_block, row)) for row in rows)
        case {"type": "actions" | "input"}:
            return ""
        case {"type": "user", "user_id": user_id}:
            return f"<@{user_id}>"
        case {"type": "channel", "channel_id": channel_id}:
            return f"<#{channel_id}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
        case {"type": "link", "url": str(url)}:
            label = node.get("text") or url
            return html.escape(label if url.endswith(label) else f"{label} ({url})", quote=False)
        case {"type": "text" | "raw_text", "text": str(text)}:
            return html.escape(text, quote=False)  # these come as typed, and are no markup
        case {"text": str(text)}:
            return text
        case dict():
            children = [node.get("text"), *(node.get("fields") or []), *(node.get("elements") or [])]
            return ("" if node.get("type") in _INLINE else "\n").join(filter(None, map(_block, children)))
    return ""


@dataclass(frozen=True)
class Reader:
    """Converts one channel's messages, given the names of people and channels."""

    site: str
    channel_id: str
    people: Mapping[str, Person]
    channel_names: Mapping[str, str]
    own_id: str | None = None
    moderators: frozenset[str] = frozenset()
    moderators_known: bool = False  # if not, an author who is not listed may still be one

    def message(self, message: Json) -> NewMessage:
        ts, thread = message["ts"], message.get("thread_ts")
        thread = None if thread == ts else thread
        link = f"{self.site}archives/{self.channel_id}/p{ts.replace('.', '')}"
        link += f"?thread_ts={thread}&cid={self.channel_id}" if thread else ""
        edited = float(message["edited"]["ts"]) if message.get("edited") else None
        text = self.text(markup_of(message))
        said = (ts, self._author(message), text, float(ts), thread, None, link, edited)
        return NewMessage(*said, files_of(message), self._preview(message), _reactions(message))

    def text(self, markup: str) -> str:
        markup = re.sub(rf"^\s*<@{self.own_id}(?:\|[^<>]*)?>[\s:,]*", "", markup)
        text = _ESCAPE.sub(lambda found: self._unescaped(found[1], found[2]), markup)
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()

    def _preview(self, message: Json) -> str | None:
        if message.get("type") == "app_mention" and "attachments" not in message:
            return None  # this event may leave them out
        previews = (each for each in message.get("attachments") or [] if _is_preview(each, message))
        of_pages = (each for each in previews if not (each.get("is_msg_unfurl") or each.get("is_share")))
        return previews_text((_link_of(each), [self.text(_attachment(each))]) for each in of_pages)

    def _author(self, message: Json) -> Person:
        id_ = message.get("user") or message["bot_id"]
        known = self.people.get(id_) or person_of({"id": id_, "profile": message.get("user_profile") or {}})
        name = known.name or (message.get("bot_profile") or {}).get("name") or message.get("username")
        is_moderator = True if id_ in self.moderators else False if self.moderators_known else None
        return Person(id_, name, known.is_bot or bool(message.get("bot_id")), known.timezone, is_moderator)

    def _unescaped(self, target: str, label: str | None) -> str:
        sigil, id_ = target[0], target[1:]
        if sigil == "@":
            return f"@{self.people.get(id_, Person(id_)).name or label or id_}"
        if sigil == "#":
            return f"#{label or self.channel_names.get(id_, id_)}"
        if sigil == "!":
            return label or f"@{id_.partition('^')[0]}"
        return target if not label else label if target.endswith(label) else f"{label} ({target})"
