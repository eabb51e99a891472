"""What people do on the loopback Discord, and the bot connected to it in this process."""

import asyncio
import math
from contextlib import AsyncExitStack

from adapters.discord.connection import connect
from adapters.discord.reading import place_of
from bot.config.settings import Settings
from bot.ingest.catch_up import CatchUp
from lorebot.app import open_app
from tests.doubles.chat import eventually
from tests.doubles.discord import BOT, GUILD, THREAD, USERS, Discord, now, user

ME = f"<@{BOT}>"
NOTICE = "From now on I remember"
PATIENCE = 30


class Team(Discord):
    def say(self, text, by="ana", at="general", *, reply_to=None, deliver=True, **fields):
        if reply_to:
            reference = {"message_id": reply_to, "channel_id": self.channels[at]["id"]}
            fields |= {"type": 19, "message_reference": reference, "referenced_message": self.messages.get(reply_to)}
        message = self.add_message(at, by, text, **fields)
        if deliver:
            self.send("MESSAGE_CREATE", message)
        return message["id"]

    def edit(self, id_, text):
        self.messages[id_] |= self.content(text) | {"edited_timestamp": now()}
        self.send("MESSAGE_UPDATE", self.messages[id_])

    def delete(self, *ids):
        gone = [self.messages.pop(id_) for id_ in ids]
        where = {key: gone[0][key] for key in ("channel_id", "guild_id") if key in gone[0]}
        self.send("MESSAGE_DELETE_BULK" if ids[1:] else "MESSAGE_DELETE", where | {"id": ids[0], "ids": ids})

    def open_thread(self, name, at="general", kind=THREAD, *, archived=False, deliver=True, **fields):
        """A thread that grows from a message is given that message's `id`."""
        metadata = {"archived": archived, "auto_archive_duration": 1440, "archive_timestamp": now()}
        fields |= {"parent_id": self.channels[at]["id"], "owner_id": USERS["bo"], "message_count": 0, "member_count": 1}
        thread = self.add_channel(name, kind, thread_metadata=metadata, **fields)
        if deliver and not archived:
            self.send("THREAD_CREATE", thread)
        return thread["id"]

    def open_post(self, title, text, by="ana", *, deliver=True):
        return self.say(text, by, title, deliver=deliver, id=self.open_thread(title, "ideas", deliver=deliver))

    def delete_channel(self, name):
        channel = self.channels.pop(name)
        self.send("THREAD_DELETE" if "thread_metadata" in channel else "CHANNEL_DELETE", channel)

    def command(self, line, by="ana", at="general", **values):
        """Run a slash command, which the bot must have registered."""
        group, name = line[1:].split()
        (command,) = [c for g in self.commands if g["name"] == group for c in g["options"] if c["name"] == name]
        kinds = {option["name"]: option["type"] for option in command["options"]}
        people = {USERS[value]: user(value) for key, value in values.items() if kinds[key] == 6}
        options = [{"name": k, "type": kinds[k], "value": USERS[v] if kinds[k] == 6 else v} for k, v in values.items()]
        data = {"id": "1", "name": group, "type": 1, "options": [{"name": name, "type": 1, "options": options}]}
        self._interact(2, data | {"resolved": {"users": people}}, by, at)

    def type(self, line, typed, by="ana", at="general"):
        """Type into a slash command's first option, which must have autocomplete."""
        group, name = line[1:].split()
        (command,) = [c for g in self.commands if g["name"] == group for c in g["options"] if c["name"] == name]
        assert command["options"][0]["autocomplete"]
        options = [{"name": command["options"][0]["name"], "type": 3, "value": typed, "focused": True}]
        data = {"id": "1", "name": group, "type": 1, "options": [{"name": name, "type": 1, "options": options}]}
        self._interact(4, data, by, at)

    def press(self, post, label, by="ana"):
        self._interact(3, {"component_type": 2, "custom_id": post.buttons[label]}, by, post.channel, message=post.id)

    def answers(self, id_):
        return [post for post in list(self.posts.values()) if post.reply_to == id_]

    def saying(self, words):
        return [post for post in list(self.posts.values()) if words in post.text]

    def _interact(self, kind, data, by, at, **state):
        id_, channel = self.new_id(), self.channels[at]
        self.interactions[id_] = state | {"at": at}
        who = {"guild_id": GUILD, "member": self.member(by)} if "guild_id" in channel else {"user": user(by)}
        who["locale"] = self.locales.get(by, "en-US")
        interaction = {"id": id_, "token": id_, "application_id": BOT, "type": kind, "version": 1, "data": data}
        self.send("INTERACTION_CREATE", interaction | who | {"channel": channel, "attachment_size_limit": 10 << 20})


class Bot:
    """No background work runs but what a test asks for."""

    def __init__(self, team, model):
        self.team, self.model, self._stack = team, model, AsyncExitStack()

    async def start(self, **env):
        settings = Settings(**self.team.env() | self.model.env() | env)
        self.app = await self._stack.enter_async_context(open_app(settings))
        self.connection = await self._stack.enter_async_context(connect(settings, self.app.inbox))
        self._stack.push_async_callback(self.app.wind_down)
        self.client, self.store = self.connection.platform.client, self.app.services.store
        self._catch_up = CatchUp(self.app.services, self.app.inbox, self.connection)
        await self.catch_up()
        return self

    async def stop(self):
        await self._stack.aclose()

    async def settle(self):
        """Wait until every event so far has been handled, and all that it led to is done."""

        def settled():
            handling = any(t.get_name().startswith(("discord.py: on_", "CommandTree")) for t in asyncio.all_tasks())
            heard = (
                self.client.online.is_set() and self.team.socket and self.client.ws.sequence == len(self.team.events)
            )
            return heard and not handling and not self.app.runner.worker._tasks

        await eventually(settled, PATIENCE)

    async def catch_up(self):
        await self.settle()
        await self._catch_up.keep_up()
        await self.settle()

    async def reconnect(self):
        """Reconnect in a new session."""
        sessions = self.app.inbox.sessions["discord"]
        self.team.end_session()
        await eventually(lambda: self.app.inbox.sessions["discord"] > sessions, PATIENCE)
        await self.catch_up()

    async def hear(self, *arguments, **details):
        id_ = self.team.say(*arguments, **details)
        await self.settle()
        return id_

    async def ask(self, text, by="ana", at="general", **details):
        """Mention the bot, and return its posts in reply."""
        return self.team.answers(await self.hear(f"{ME} {text}", by, at, **details))

    async def prompt(self, by="ana", at="general", **details):
        """What the model is sent for a question."""
        before = len(self.model.answers)
        await self.ask("What do you know?", by, at, **details)
        return self.model.answers[before].text

    async def command(self, line, by="ana", at="general", **values):
        return await self._posts_after(lambda: self.team.command(line, by, at, **values))

    async def press(self, post, label, by="ana"):
        return await self._posts_after(lambda: self.team.press(post, label, by))

    async def channel(self, name="general"):
        channel = self.team.channels[name]
        return await self.store.channels.find(place_of(channel.get("guild_id"), channel["id"]))

    async def kept(self, name="general"):
        """People's messages in the store, oldest first."""
        channel = await self.channel(name) if isinstance(name, str) else name
        latest = await self.store.messages.latest(channel.id, math.inf, 1000) if channel else []
        return [message.text for message in reversed(latest) if message.author]

    async def _posts_after(self, act):
        before = set(self.team.posts)
        act()
        await self.settle()
        return [post for id_, post in self.team.posts.items() if id_ not in before]
