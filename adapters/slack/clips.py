"""Slack's own transcripts of audio and video clips."""

import asyncio
import logging
from typing import TYPE_CHECKING, Any

from memory_store.chat import transcripts

if TYPE_CHECKING:
    from adapters.slack.api import Api

log = logging.getLogger(__name__)

Json = dict[str, Any]

_LONGEST = 40_000  # characters, as of any message on Slack
_MOST_BYTES = 1_000_000  # of captions that are parsed


def spoken_by_author(message: Json) -> list[Json]:
    """Return the clips that a message's author recorded. One that they pass on holds somebody else's words."""
    files = (file for file in message.get("files") or [] if file.get("transcription"))
    return [file for file in files if file.get("user", message.get("user")) == message.get("user")]


def is_processing(file: Json) -> bool:
    return (file.get("transcription") or {}).get("status") == "processing"


def is_cut(file: Json) -> bool:
    return bool(_preview(file).get("has_more"))


def transcript(file: Json) -> str:
    """Return the line for a clip's transcript, or nothing if there will be none."""
    if is_processing(file):
        return transcripts.AWAITED
    words = (_preview(file).get("content") or "").strip()
    return words and transcripts.line(words[:_LONGEST], is_whole=not is_cut(file) and len(words) <= _LONGEST)


async def complete(api: "Api", file: Json, seconds: float | None) -> None:
    """Replace a cut preview by the words of the clip's captions. If those are too slow, the clip is still awaited."""
    from adapters.slack.api import SlackError  # reading an export needs no SDK

    try:
        async with asyncio.timeout(seconds):
            url = file.get("vtt") or (await api.call("files.info", file=file["id"]))["file"].get("vtt")
            content = await api.fetch(url) if url else b""
            words = await asyncio.to_thread(_words, content[:_MOST_BYTES])
    except TimeoutError:
        file["transcription"] = {"status": "processing"}
    except (SlackError, ValueError) as error:
        log.warning("A clip's transcript stays cut short, since its captions were not read. %s", error)
    else:
        if words:
            preview = {"content": words, "has_more": len(content) > _MOST_BYTES}
            file["transcription"] = {"status": "complete", "preview": preview}


def _preview(file: Json) -> Json:
    return (file.get("transcription") or {}).get("preview") or {}


def _words(content: bytes) -> str:
    from bot.documents.formats import captions

    said, speaker = [], None
    for cue in captions.cues_in(content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")):
        if cue.speaker and cue.speaker != speaker:
            said.append(f"{(speaker := cue.speaker)}:")
        said.append(cue.text.removeprefix("- "))  # Slack opens a cue with a dash
    return " ".join(said)
