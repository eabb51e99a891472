"""A Slack export, as a ZIP file or unpacked: lists of channels and people, and a file for each day of each channel."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from adapters.exports.json_array import ArrayReader
from adapters.exports.limits import LONGEST_FIELD
from adapters.exports.rows import BadRow, Folder, History, Row, as_text, checked, json_files
from adapters.exports.zip_file import open_bytes
from adapters.slack import reading
from bot.errors import InputError, OperatorError
from memory_store.records import ChannelKind, NewMessage, Place
from memory_store.search.analyser import normalise

_CANVAS = "canvas_in_the_conversation.json"  # stored with the daily files, but holds no messages
_OLD_TALK = ("file_comment", "file_mention", "reply_broadcast")
_FIELDS = ("id", "name", "real_name", "display_name", "team_id", "tz", "is_bot", "is_admin", "is_owner", "creator")
_LISTS: dict[str, ChannelKind] = {
    "channels.json": "public",
    "groups.json": "private",
    "mpims.json": "private",
    "dms.json": "direct",
}


def root_in(folder: Folder) -> Folder | None:
    """Find the export's root, which is one folder down if it was unpacked and packed again."""
    candidates = [folder, *(child for child in folder.iterdir() if child.is_dir())]
    return next((each for each in candidates if _has_lists(each) or _workspaces(each)), None)


def histories(root: Folder) -> list[History]:
    users = [user for name in ("org_users.json", "users.json") for user in _list(root / name)]
    found = _histories_in(root, users, _usual_team(users)) if _has_lists(root) else []
    for workspace in _workspaces(root):
        own = _list(workspace / "users.json")
        if not own and len({user.get("team_id") for user in users} - {None}) > 1:
            remedy = "Export that workspace by itself."
            raise OperatorError(f"teams/{_name(workspace)} has no users.json to say which workspace it is. {remedy}")
        found += _histories_in(workspace, [*users, *own], _usual_team(own or users))
    return found


def _has_lists(folder: Folder) -> bool:
    return any((folder / name).exists() for name in _LISTS)


def _workspaces(root: Folder) -> list[Folder]:
    """Return the folders in which an Enterprise Grid export keeps each workspace's channels."""
    inside = [child for each in root.iterdir() if each.name == "teams" and each.is_dir() for child in each.iterdir()]
    return sorted((child for child in inside if child.is_dir() and _has_lists(child)), key=_name)


def _usual_team(users: list[dict[str, Any]]) -> str:
    teams = Counter[str](user["team_id"] for user in users if user.get("team_id"))
    if not teams:
        raise OperatorError("The export's users.json is missing or names no workspace. Export it from Slack again.")
    return teams.most_common(1)[0][0]


def _histories_in(root: Folder, users: list[dict[str, Any]], team_id: str) -> list[History]:
    admins = [user for user in users if reading.is_admin(user, team_id)]
    people = {user["id"]: reading.person_of(user) for user in users}
    public = {channel["id"]: channel.get("name", "") for channel in _list(root / "channels.json")}
    folders = {_name(child): child for child in root.iterdir() if child.is_dir()}
    found = []
    for name, kind in _LISTS.items():
        for channel in _list(root / name):
            place = Place("slack", team_id, channel["id"], channel.get("name"), kind)
            if folder := folders.get(normalise("NFC", channel.get("name") or channel["id"])):
                moderators = reading.moderators(admins, team_id, channel.get("creator"))
                reader = reading.Reader(
                    "https://slack.com/", channel["id"], people, public, moderators=moderators, moderators_known=True
                )
                found.append(History(place, partial(_rows, folder, reader)))
    return found


def _name(folder: Folder) -> str:
    """Return a folder's name in NFC. ZIP names not marked as UTF-8 are read as cp437, and macOS uses NFD."""
    try:
        name = folder.name.encode("cp437").decode()
    except UnicodeError:
        name = folder.name
    return normalise("NFC", name)


def _list(file: Folder) -> list[dict[str, Any]]:
    """Return the entries of a list of people or channels. Only the fields in use are kept, since it can be long."""
    if not file.exists():
        return []
    try:
        with as_text(open_bytes(file)) as text:
            return [_in_use(entry) for _, entry in ArrayReader(text).items() if entry["id"]]
    except (InputError, AttributeError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error):
        raise OperatorError(f"The export's {file.name} cannot be read. Export it from Slack again.") from None


def _in_use(entry: dict[str, Any]) -> dict[str, Any]:
    def simple(fields: dict[str, Any]) -> dict[str, Any]:
        used = {name: fields[name] for name in _FIELDS if isinstance(fields.get(name), str | bool)}
        return {name: value for name, value in used.items() if len(str(value)) <= LONGEST_FIELD}

    kept = simple(entry)
    return kept | {"id": kept["id"], "profile": simple(entry.get("profile") or {})}


def _in_current_form(row: dict[str, Any]) -> dict[str, Any]:
    """Rewrite the kinds of message that Slack no longer sends, whose author, words or file stand in other fields."""
    if isinstance(file := row.get("file"), dict) and not row.get("files"):
        row = row | {"files": [file]}
        first = (file.get("initial_comment") or {}).get("comment") or ""
        if row.get("upload") and first not in (text := row.get("text") or ""):
            row["text"] = f"{text}\n{first}"
    if row.get("subtype") == "file_comment" and (comment := row.get("comment")):
        row = row | {"text": comment.get("comment") or row.get("text")}
        row |= {"user": comment["user"]} if comment.get("user") else {}
    return row | {"subtype": None} if row.get("subtype") in _OLD_TALK else row


def _rows(folder: Folder, reader: reading.Reader) -> Iterator[Row]:
    def convert(row: dict[str, Any]) -> NewMessage | None:
        row = _in_current_form(row)
        return reader.message(row) if reading.is_talk(row) else None

    for day in (file for file in json_files(folder) if file.name != _CANVAS):
        name = f"{_name(folder)}/{day.name}"
        try:
            with as_text(open_bytes(day)) as text:
                for line, item in ArrayReader(text).items():
                    yield from checked(name, line, item, convert)
        except (zipfile.BadZipFile, zlib.error):
            yield BadRow(name, 1, "it is damaged within the ZIP file")
        except InputError:
            yield BadRow(name, 1, "it is not a text file in UTF-8")
