"""A platform in memory, and a harness that drives the engine through it with a clock of its own."""

import asyncio
import itertools
import random
import re
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace

from bot.access import read_access
from bot.commands import parse
from bot.config.settings import Settings
from bot.documents import adding
from bot.ingest.audit import Audit
from bot.jobs.firing import fire_due
from bot.messages import Incoming
from bot.platform import Address, Connection, Deleted, MessageLink, posts_of
from bot.text import markdown
from bot.text.file_marks import file_mark
from lorebot.app import open_app
from memory_store.chat.sweeps import KINDS
from memory_store.records import NewMessage, Person, Place, PostedFile
from tests.doubles.model import claim, digest, is_linking, linked
from tests.doubles.postgres import databases

START = 1_772_445_600.0  # Monday 2 March 2026, 10:00 UTC
_random = random.Random(1)


def marker():
    """A word that occurs nowhere else, so that it can be traced through prompts and files."""
    return "zq" + "".join(_random.choices("bcdfghjkmnpqrtvwz", k=10)) + "x"


def on_disk(folder, word):
    # A keyword index stores a word without the start that it shares with its neighbour.
    for path in (*folder.glob("*.db*"), *folder.glob("*.db-files/**/*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            if word[5:].encode() in path.read_bytes():
                return True
    return databases.holds(folder, word[5:])


async def eventually(condition, timeout=10):  # noqa: ASYNC109
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        await asyncio.sleep(0.005)
    return value


def place(name):
    kind = "direct" if name.startswith("dm-") else "private" if name.startswith("private") else "public"
    return Place("test", "team", name, name, "external" if name == "partners" else kind, "Team")


def person(who):
    return who if isinstance(who, Person) else Person(who.lower(), who, is_bot=who.endswith("bot"))


@dataclass
class Post:
    to: Address
    versions: list[str]
    deleted: bool = False
    buttons: tuple = ()
    notices: str = ""

    def show(self, post):
        self.versions.append("\n\n".join(filter(None, [post.text, post.notices])))
        self.notices = post.notices


class Room:
    """Ana moderates, and Gus is a guest."""

    name = "test"
    draft_interval = 0.02
    invited_by_membership = True
    is_operator = False
    is_chat_service = True
    has_buttons = True
    replies_in_private = True

    def __init__(self):
        self.posts, self.signals, self.outcomes, self.said = {}, [], [], {}
        self.locales = {}  # by person's id
        self.members = {}  # people's ids, by the name of their channel
        self.files, self.uploads, self.gone = {}, [], set()
        self.deleted = set()  # the ids of messages whose deletion the bot was not told of

    def answers(self, message_id):
        posts = [p for p in self.posts.values() if p.to.message_id == message_id and not p.to.scheduled_run]
        return [p.versions[-1] for p in posts if not p.deleted]

    @property
    def scheduled(self):
        return [p.versions[-1] for p in self.posts.values() if p.to.scheduled_run and not p.deleted]

    @property
    def notices(self):
        return self.answers(None)

    @property
    def ever_shown(self):
        return "\n".join(version for post in self.posts.values() for version in post.versions)

    def layout(self, text, notices=(), *, draft):
        return posts_of(markdown.split(text, 2000), markdown.split("\n\n".join(notices), 4000))

    async def signal(self, to, activity):
        self.signals.append(activity)
        return True

    async def post(self, to, post, *, part, draft):
        self.posts[id_ := f"post{len(self.posts)}"] = Post(to, [])
        self.posts[id_].show(post)
        return id_

    async def edit(self, to, post_id, post, *, draft):
        self.posts[post_id].show(post)

    async def add_buttons(self, to, post_id, post, buttons):
        self.posts[post_id].buttons = buttons

    async def delete(self, to, post_id):
        self.posts[post_id].deleted = True

    async def upload(self, to, file):
        self.uploads.append(file)

    async def download(self, to, file_id):
        return self.files[file_id]

    async def find_posts(self, to):
        posts = {id_: post for id_, post in self.posts.items() if post.to.scheduled_run == to.scheduled_run}
        return [id_ for id_, post in posts.items() if post.to.message_id and not post.deleted]

    async def has_posted(self, channel, words, since):
        return any(words in post.text for post in self.posts.values() if post.to.channel.id == channel.id)

    async def respond(self, to, reply):
        self.outcomes.append(reply)

    async def above(self, to):
        talk = itertools.takewhile(lambda each: each.message.id != to.message_id, self.said.values())
        return [each for each in talk if to.thread and to.thread in (each.message.id, each.message.thread)]

    async def history(self, place, since, *, older_threads=True):
        for each in list(self.said.values()):
            is_there = each.place.id == place.id and each.message.id not in self.deleted
            if is_there and (each.message.edited or each.message.time) >= since:
                yield each

    async def changes(self, place, stored, pace):
        for each in stored:
            if each.id in self.deleted:
                yield Deleted((each.id,))
            elif each.id in self.said and self.said[each.id].message.edited != each.edited:
                yield self.said[each.id]

    async def describe(self, place):
        return place

    async def places(self):
        return list({each.place for each in self.said.values()})

    async def is_present(self, channel, person_id):
        return person_id not in self.gone

    async def roles(self, channel, person_id):
        return {} if person_id == "stranger" else {"team": {"admin"} if person_id == "ana" else set()}

    async def readable(self, person_id, channels, version):
        if isinstance(self.members, Exception):
            raise self.members
        return {channel.id for channel in channels if person_id in self.members.get(channel.name, ())}

    async def all_can_read(self, here, there, versions):
        return there.kind == "public" and here.kind != "external"

    def links_in(self, text):
        return [MessageLink(id_, at) for at, id_ in re.findall(r"https://chat\.example/([\w-]+)/(\w+)", text)]

    async def guests_in(self, channel, versions):
        return {"gus"} & set(self.members.get(channel.name, ()))

    async def locale(self, channel, person_id):
        return self.locales.get(person_id)

    async def is_guest(self, person_id):
        return person_id == "gus"

    async def administers(self, workspace, person_id):
        return person_id == "ana"

    async def moderates(self, channel, person_id):
        return person_id == "ana"


class InProcess:
    """In place of `ChildProcess`, whose child takes longer to start than most tests take."""

    async def run(self, job, seconds):
        return await asyncio.to_thread(job)


class Chat:
    def __init__(self, folder, model):
        self.folder, self.model, self.room, self.now = folder, model, Room(), START
        self._ids, self._stack, self._env = itertools.count(1), AsyncExitStack(), {}

    async def start(self, *, model=True, **settings):
        """Start, or restart with further settings."""
        await self.stop()
        self._env |= {f"LOREBOT_{name.upper()}": str(value) for name, value in settings.items()}
        env = {"LOREBOT_DATABASE": databases.of(self.folder)} | (self.model.env() if model else {}) | self._env
        self.app = await self._stack.enter_async_context(open_app(Settings(**env), lambda: self.now))
        self.store, self.inbox = self.app.services.store, self.app.inbox
        await self.inbox.connected(self.room, "lorebot")
        return self

    async def stop(self):
        await self._stack.aclose()

    async def channel(self, name="general"):
        return await self.store.channels.ensure(place(name))

    async def say(self, text, by="Ana", at="general", *, addressed=False, deliver=True, files=None, **details):
        """`files` gives contents by name."""
        self.now += 1
        id_ = f"id{next(self._ids)}"
        for name, content in (files or {}).items():
            self.room.files[id_ + name] = content.encode() if isinstance(content, str) else content
            details["files"] = (*details.get("files", ()), PostedFile(id_ + name, name, len(content)))
            text = f"{text}\n{file_mark(name)}".strip()
        message = NewMessage(id_, person(by), text, self.now, link=f"https://chat.example/{at}/{id_}", **details)
        self.room.said[id_] = Incoming(place(at), message, addressed)
        if deliver:
            await self.deliver(id_)
        return id_

    async def deliver(self, id_):
        await self.inbox.receive(self.room, self.room.said[id_])

    async def edit(self, id_, text, *, deliver=True):
        self.now += 1
        before = self.room.said[id_]
        self.room.said[id_] = replace(before, message=replace(before.message, text=text, edited=self.now))
        if deliver:
            await self.inbox.edited(self.room.said[id_])

    async def delete(self, *ids, deliver=True):
        if deliver:
            await self.inbox.deleted(self.room.said[ids[0]].place, ids)
        else:
            self.room.deleted.update(ids)

    @property
    def connection(self):
        return Connection(self.room, lambda: asyncio.sleep(0, True))

    async def audit(self, *, after_downtime=True):
        """Run the audit to its end."""
        if after_downtime:
            await self.store.sweeps.request(await self.store.channels.all(), KINDS, self.now)
        await Audit(self.app.services, self.inbox, self.connection).run()

    async def fill(self, count, at="general"):
        """Ordinary talk, stored in one go."""
        await self.say("The nightly builds have begun.", "Bo", at)
        text = "Status {}: the nightly build of component {} finished without any trouble."
        talk = [
            NewMessage(f"id{next(self._ids)}", person("Bo"), text.format(n, n * 7), self.now + n)
            for n in range(1, count)
        ]
        self.now += count
        await self.store.messages.add(await self.channel(at), talk, self.app.services.waiting)

    async def idle(self):
        await self.app.runner.worker.wait_until_idle(20)

    async def ask(self, text, by="Ana", at="general", **details):
        """The answer, as posted."""
        id_ = await self.say(text, by, at, addressed=True, **details)
        await self.idle()
        return "\n".join(self.room.answers(id_))

    async def prompt(self, text, by="Ana", at="general", **details):
        """The first request that a question causes."""
        before = len(self.model.answers)
        await self.ask(text, by, at, **details)
        return self.model.answers[before]

    async def command(self, line, by="Ana", at="general", mentions=()):
        self.now += 1
        reply = await self.inbox.commands.run(self.room, parse(place(at), person(by), line, mentions))
        self.now += 1
        return reply

    async def press(self, offer, by="Ana", at="general", button=0):
        """Press a button of an offer, and wait for the answer that it may start."""
        reply = await self.command(offer.buttons[button].command, by, at)
        await self.idle()
        return reply

    async def upkeep(self):
        """Run the background work that is due."""
        models, embedder = self.app.services.models, self.app.services.embedder
        while embedder and await embedder.work():
            pass
        for channel_id in await models.summariser.due() if models else ():
            await models.summariser.work(channel_id)
        await self.store.scrubber.run()

    async def tick(self, now=None):
        """Set the clock, and return what the schedules that are due then post."""
        self.now, before = now or self.now, len(self.room.scheduled)
        await fire_due(self.app.services, self.app.runner, self.room)
        await self.idle()
        return self.room.scheduled[before:]

    async def learn(self, *facts, at="general"):
        """Summarise now, with a model that finds these facts.

        Each is (words of the line, subject, relation, object), and then perhaps words of what it corrects.
        """

        def reply(request):
            if is_linking(request):
                corrections = [fact for fact in facts if fact[4:]]
                return linked(request, [(" ".join(f[1:4]), "replaces", f[4].removeprefix("| ")) for f in corrections])
            return digest(request, [claim(request, *f[:4]) for f in facts if f[0] in request.section("messages")])

        self.model.utility = reply
        assert await self.app.services.models.summariser.bring_up_to_date((await self.channel(at)).id)
        self.model.utility = digest

    async def search(self, text, at="general", limit=10):
        access = await read_access(self.app.services.settings, self.store, self.room, await self.channel(at), "ana")
        return [hit.message.text for hit in await self.app.services.recall.search(access, text, limit)]

    async def add_data(self, name, origin, at="general", **details):
        """Add a data source for one channel, or with `at=None` for all."""
        scope = await (self.store.library.scope_of(await self.channel(at)) if at else self.store.library.scope())
        details = {"url" if "://" in str(origin) else "path": origin} | details
        return await self.app.services.catalogue.add(scope, name, {key: str(each) for key, each in details.items()})

    async def add_documents(self, texts, at="general"):
        """Add documents as the operator does. `texts` gives contents by name."""
        scope = await (self.store.library.scope_of(await self.channel(at)) if at else self.store.library.scope())
        for name, content in texts.items():
            (path := self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
            added = await adding.add(self.store, self.app.services.settings, InProcess(), scope, name, path)
            path.unlink()
        return added

    async def facts(self, at="general"):
        found = await self.store.facts.latest((await self.channel(at)).id, 100)
        return sorted((fact.subject.name, fact.relation, fact.object.name) for fact in found)
