"""People who talk on the loopback Slack and Discord, and what they see of the bot there."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from tests.doubles import discord, slack

CHANNELS = ("general", "random", "ops", "design")
_SLACK_RETRIES = (3, 57, 240, 0)  # seconds from each delivery to the next, while it is unacknowledged


@dataclass
class Said:
    platform: str
    channel: str
    id: str
    text: str
    conversation: str | None  # where its answer belongs, if it is a question
    envelopes: list[str] = field(default_factory=list)
    deleted: bool = False


class SlackTeam(slack.Slack):
    name = "slack"
    people = ("ana", "bo", "cy")

    def __init__(self) -> None:
        super().__init__()
        self.channels = {name: {"id": f"C0{name.upper()}", "name": name, "creator": "U0CY"} for name in CHANNELS}
        self._deliveries: set[asyncio.Task[None]] = set()
        self._turn = 0

    def say(self, text: str, by: str, at: str, *, asking: bool, after: Said | None = None) -> Said:
        """Post a message, in the thread of `after` if that is given."""

        async def write() -> Said:
            ts, thread = self.ts(), after and after.conversation
            message = {"type": "message", "ts": ts, "user": self.users[by]["id"], "channel": self.channels[at]["id"]}
            message |= {"text": f"<@{slack.BOT}> {text}" if asking else text}
            self.messages[ts] = message = message | ({"thread_ts": thread} if thread else {})
            said = Said(self.name, at, ts, text, (thread or ts) if asking else None)
            for kind in ("message", "app_mention") if asking else ("message",):
                self._announce(message | {"type": kind}, said.envelopes)
            return said

        return self.call(write())

    def delete(self, said: Said) -> None:
        async def remove() -> None:
            event = {"type": "message", "subtype": "message_deleted", "deleted_ts": said.id, "ts": self.ts()}
            self._announce(event | {"channel": self.messages.pop(said.id)["channel"]}, [])

        said.deleted = True
        self.call(remove())

    def has_acknowledged(self, said: Said) -> bool:
        return not self.acknowledged.isdisjoint(said.envelopes)

    def shown(self) -> dict[str | None, list[str]]:
        """Return the bot's posts by conversation, oldest first."""
        texts = defaultdict(list)
        for post in list(self.posts.values()):
            if not post.deleted:
                texts[post.thread].append(post.text)
        return texts

    def signs_of_work(self) -> list[str]:
        statuses = [f"a status in {thread}" for thread, status in list(self.statuses.items()) if status]
        return statuses + [f"an open stream {ts}" for ts in list(self.streaming)]

    def close(self) -> None:
        for delivery in list(self._deliveries):
            self.loop.call_soon_threadsafe(delivery.cancel)
        super().close()

    def _announce(self, event: dict, envelopes: list[str]) -> None:
        self._deliveries.add(task := asyncio.create_task(self._deliver(event, envelopes)))
        task.add_done_callback(self._deliveries.discard)

    async def _deliver(self, event: dict, envelopes: list[str]) -> None:
        """Send an event until it is acknowledged, to each socket in turn."""
        payload = {"type": "event_callback", "team_id": slack.TEAM, "event_id": f"Ev{self.ts()}"}
        payload |= {"event": event | {"channel_type": "channel"}}
        for attempt, pause in enumerate(_SLACK_RETRIES):
            envelopes.append(id_ := self.ts())
            envelope = {"envelope_id": id_, "type": "events_api", "payload": payload, "retry_attempt": attempt}
            self._turn += 1
            if self.sockets and (socket := self.sockets[self._turn % len(self.sockets)]) not in self.mute:
                with suppress(ConnectionError):
                    await socket.send_json(envelope)
            await asyncio.sleep(pause)
            if id_ in self.acknowledged:
                return


class DiscordTeam(discord.Discord):
    name = "discord"
    people = ("ana", "bo", "owner")

    def __init__(self) -> None:
        super().__init__()
        self.channels = {}
        for name in CHANNELS:
            self.add_channel(name, discord.TEXT, position=0, permission_overwrites=[])

    def say(self, text: str, by: str, at: str, *, asking: bool, after: Said | None = None) -> Said:
        """Post a message, as a reply to `after` if that is given."""

        async def write() -> Said:
            reference = after and {"message_id": after.id, "channel_id": self.channels[at]["id"]}
            reply = {"type": 19, "message_reference": reference} if reference else {}
            message = self.add_message(at, by, f"<@{discord.BOT}> {text}" if asking else text, **reply)
            await self._dispatch("MESSAGE_CREATE", message)
            return Said(self.name, at, message["id"], text, message["id"] if asking else None)

        return self.call(write())

    def delete(self, said: Said) -> None:
        said.deleted, message = True, self.messages.pop(said.id)
        self.send("MESSAGE_DELETE", {key: message[key] for key in ("id", "channel_id", "guild_id")})

    def has_acknowledged(self, said: Said) -> bool:
        return False  # Discord has no acknowledgements

    def shown(self) -> dict[str | None, list[str]]:
        texts = defaultdict(list)
        for post in list(self.posts.values()):
            texts[post.reply_to].append(post.text)
        return texts

    def signs_of_work(self) -> list[str]:
        return []  # the typing indicator cannot be ended, and lapses in ten seconds


Team = SlackTeam | DiscordTeam
