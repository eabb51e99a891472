"""The App Home: publishing a person's page when they open it or press one of its buttons."""

import asyncio
import html
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from weakref import WeakValueDictionary

from markdown_it import MarkdownIt
from slack_bolt.async_app import AsyncAck

from adapters.slack import reading
from adapters.slack.api import Api, Json, SlackError
from adapters.slack.directory import Directory
from adapters.slack.platform import SlackPlatform
from adapters.slack.writing import LONGEST_LABEL
from bot.access import NARROWED
from bot.commands.home import Home, Item, Press
from bot.ingest.inbox import Inbox
from bot.messages import Invocation
from bot.translation import day, speaking, tr, tr_n
from memory_store.records import Channel

log = logging.getLogger(__name__)

ACTION_ID = "home"
# A view takes 100 blocks. An item needs two, and a section's 3,000 characters hold 30 of the longest names.
_MOST_ITEMS, _MOST_CHANNELS, _NAMES_PER_SECTION = 25, 600, 30
_LONGEST_NAME, _LONGEST_TEXT, _LONGEST_HEADER = 81, 1000, 150


class AppHome:
    def __init__(self, inbox: Inbox, platform: SlackPlatform, api: Api, directory: Directory) -> None:
        self._inbox = inbox
        self._platform = platform
        self._api = api
        self._directory = directory
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def opened(self, user_id: str, direct_id: str | None) -> None:
        self._inbox.start(self._publish(user_id, direct_id, None))

    async def pressed(self, ack: AsyncAck, action: Json, body: Json) -> None:
        """Handle a button. A press here names no channel, so the view carries the id of the direct messages."""
        press = Press(**json.loads(action["value"]))
        self._inbox.start(self._publish(body["user"]["id"], body["view"].get("private_metadata"), press))
        await ack()

    async def _publish(self, user_id: str, direct_id: str | None, press: Press | None) -> None:
        async with self._turns.setdefault(user_id, asyncio.Lock()):  # or an older page could replace a newer one
            try:
                direct = direct_id or (await self._api.call("conversations.open", users=user_id))["channel"]["id"]
                place = await self._directory.place(direct, "im")
                person = reading.person_of(await self._directory.user(user_id) | {"id": user_id})
                commands, visit = self._inbox.commands, Invocation(place=place, person=person, command="")
                with speaking(await commands.language(self._platform, visit)):
                    home = await commands.home(self._platform, place, person, press)
                    view = {"type": "home", "private_metadata": direct, "blocks": list(blocks(home))}
                await self._api.call("views.publish", user_id=user_id, view=view)
            except SlackError as error:
                remedy = " Turn on the Home Tab on your app's App Home page." if error.code == "not_enabled" else ""
                log.warning("The App Home was not shown. %s.%s", error, remedy)


def blocks(home: Home) -> Iterator[Json]:
    if home.refusal:
        yield _section(_plain(home.refusal))
        return
    yield _header(tr("What I can do"))
    yield _section(_markup(_about()))
    if home.is_narrowed:
        yield _section(_plain(tr(NARROWED)))
    yield _header(tr("Your open action items"))
    if home.reply:
        yield _section(_plain(_unmarked(home.reply.text)), tr("Undo"), home.undo)
    for item in home.items[:_MOST_ITEMS]:
        yield from _item(item)
    if not home.items:
        # Translators: "none" is of open action items.
        yield _section(_plain(tr("I know of none. I note them as I read your channels, which can take a while.")))
    elif (more := len(home.items) - _MOST_ITEMS) > 0:
        # Translators: of open action items.
        rest = tr_n(
            "There is {n} more, which shows as these are closed.",
            "There are {n} more, which show as these are closed.",
            more,
        )
        yield _section(_plain(rest))
    yield _header(tr("Channels that I remember for you"))
    if home.my_channels:
        text = tr("*My channels is on.* When you ask me in private, I also read the channels below.")
        label = tr("Turn off")
    else:
        text = tr("*My channels is off.* Turn it on, and I also read the channels below when you ask me in private.")
        label = tr("Use my channels")
    yield _section(_markup(text), label, home.switch)
    yield from _channels(home.channels)


def _about() -> str:
    lines = (
        # Translators: "Messages" is the name of a tab in Slack.
        tr(
            "*Ask.* Mention me in a channel, or write to me under Messages. I answer from what was said, and show my "
            "sources. Attach a document or a table to ask about it."
        ),
        tr('*Catch up.* Ask "what did I miss this week?", or have me post that every Friday.'),
        tr("*Keep track.* `/memory decisions` and `/memory todo` list what was decided and who took on what."),
        tr("*Forget.* Delete a message, and I forget it too. `/lore help` lists all my commands."),
    )
    return "\n".join(lines)


def _item(item: Item) -> Iterator[Json]:
    where = tr("Direct message") if item.channel.kind == "direct" else item.channel.label
    task, details = item.task, [_plain(where[:_LONGEST_NAME])]
    if task.due:
        due = tr("Was due {date}", date=day(task.due)) if item.is_late else tr("Due {date}", date=day(task.due))
        details.append(_markup(f"*{due}*"))
    if link := task.statement.link:
        label = tr("See the message")
        details.append(_markup(f"<{html.escape(link[:_LONGEST_TEXT], quote=False)}|{label}>"))
    # Translators: a button that closes an action item.
    yield _section(_plain(task.sentence[:_LONGEST_TEXT]), tr("Done"), item.done)
    yield {"type": "context", "elements": details}


def _channels(channels: Sequence[Channel]) -> Iterator[Json]:
    names = [channel.label[:_LONGEST_NAME] for channel in channels[:_MOST_CHANNELS]]
    for start in range(0, len(names), _NAMES_PER_SECTION):
        yield _section(_plain(", ".join(names[start : start + _NAMES_PER_SECTION])))
    if not names:
        # Translators: "none" is of channels.
        none = tr("I found none. Invite me to a channel that you are in, and I remember it from then on.")
        yield _section(_plain(none))
    elif len(channels) > len(names):
        yield _section(_plain(tr_n("And {n} more.", "And {n} more.", len(channels) - len(names))))


def _unmarked(markdown: str) -> str:
    """Return Markdown's text alone, since a view takes no Markdown block."""
    tokens = [child for token in MarkdownIt().parseInline(markdown) for child in token.children or ()]
    return "".join("\n" if token.type == "softbreak" else token.content for token in tokens)[:_LONGEST_TEXT]


def _section(text: Json, label: str = "", press: Press | None = None) -> Json:
    if press is None:
        return {"type": "section", "text": text}
    value = json.dumps(asdict(press))
    button = {"type": "button", "action_id": ACTION_ID, "text": _plain(label[:LONGEST_LABEL]), "value": value}
    return {"type": "section", "text": text, "accessory": button}


def _header(text: str) -> Json:
    return {"type": "header", "text": _plain(text[:_LONGEST_HEADER])}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def _markup(text: str) -> Json:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
