"""Markdown as Slack messages."""

import html
import re
from collections.abc import Awaitable, Callable, Sequence

from adapters.slack.api import NO_MARKDOWN, Json, SlackError
from adapters.tables import without_tables
from bot.messages import Button
from bot.platform import Post, posts_of
from bot.text import markdown
from bot.translation import tr

PART_LIMIT = 8000  # Slack takes 12,000 characters, but turns them into blocks, of which it takes 50
LONGEST_LABEL = 75  # of a button
_SECTION_LIMIT = 3000
_GROUP = re.compile(r"\\?<!(channel|here|everyone|group)(?:\|[^<>\n]*?)?\\?>")
_PING = re.compile(r"<(?=!(?:channel|here|everyone|group|subteam)|@[A-Z])|(?<!\w)@(?=(?:channel|here|everyone)\b)")
_LANGUAGE = re.compile(r"^```\w+$", re.MULTILINE)  # mrkdwn would show it as code
_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|\[((?:\\.|[^\[\]\\\n]){1,300})\]\((https?://[^\s()|]{1,2000})\)|\*\*")


def layout(text: str, *, draft: bool) -> list[str]:
    """Split text into posts. Slack cannot forbid pings, so an invisible character breaks each one."""
    defused = _PING.sub("\\g<0>\u2060", _GROUP.sub(r"@\1", text))
    return markdown.split(defused, PART_LIMIT, close_last=not draft)  # a stream can only be added to


def posts(text: str, notices: Sequence[str], *, draft: bool) -> list[Post]:
    return posts_of(layout(text, draft=draft), layout(without_tables("\n\n".join(notices)), draft=False))


def context_blocks(post: Post) -> list[Json]:
    pieces = markdown.split(_LANGUAGE.sub("```", _mrkdwn(post.notices)), _SECTION_LIMIT)
    return [{"type": "context", "elements": [{"type": "mrkdwn", "text": each, "verbatim": True}]} for each in pieces]


async def send(
    call: Callable[..., Awaitable[Json | None]], post: Post, buttons: Sequence[Button] = (), mention: str | None = None
) -> Json:
    """Send one post as Markdown or, if Slack refuses that, in the next best blocks that it takes."""
    text, below = post.text, context_blocks(post)
    preview = html.escape((text or post.notices)[:300], quote=False)  # for notifications
    if buttons:
        below.append({"type": "actions", "elements": [_button(*each) for each in enumerate(buttons)]})
    if mention:  # in a block of its own, since Slack does not promise that a mention in Markdown notifies
        preview = f"{mention} {preview}"
        # Translators: under a reminder or a report, for the person or group that it notifies.
        addressed = tr("For {mention}", mention=mention)
        below.insert(0, {"type": "context", "elements": [{"type": "mrkdwn", "text": addressed}]})
    if not text:
        return await call(text=preview, blocks=below) or {}
    try:
        return await call(text=preview, blocks=[{"type": "markdown", "text": text}, *below]) or {}
    except SlackError as error:
        if "blocks" not in error.code and error.code != "block_mismatch":
            raise
        style: Json = {"type": "mrkdwn", "verbatim": True} if error.code == NO_MARKDOWN else {"type": "plain_text"}
    pieces = markdown.split(_mrkdwn(text) if style["type"] == "mrkdwn" else text, _SECTION_LIMIT)
    sections = [{"type": "section", "text": style | {"text": piece}} for piece in pieces]
    try:
        return await call(text=preview, blocks=[*sections, *below]) or {}
    except SlackError as error:
        if error.code != "block_mismatch":  # an edit may replace rich text only with rich text
            raise
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
    return await call(text=preview, blocks=[{"type": "rich_text", "elements": [section]}, *below]) or {}


def _mrkdwn(text: str) -> str:
    """Translate Markdown's bold, links and escapes into Slack's older markup."""

    def translate(found: re.Match[str]) -> str:
        escaped, label, url = found.groups()
        return f"<{url}|{_MARKUP.sub(translate, label)}>" if url else escaped or "*"

    return markdown.outside_code(html.escape(text, quote=False), lambda prose: _MARKUP.sub(translate, prose))


def _button(number: int, button: Button) -> Json:
    return {
        "type": "button",
        "action_id": f"command-{number}",
        "text": {"type": "plain_text", "text": button.label[:LONGEST_LABEL]},
        "value": button.command,
        "style": "danger" if button.dangerous else "primary",
    }
