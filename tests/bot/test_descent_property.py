"""Erasure follows descent: nothing erased returns, and what does not descend from it survives.

A forget command takes every descendant. A deletion takes every reply and summary that read the message, and the other
descendants once they are a week old.

Every word is used by many messages, so only a whole phrase identifies one. The model copies phrases from its prompt
into replies, summaries and facts, and numbers what it writes so that the test can follow each chain by itself.
"""

import asyncio
import itertools
import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memory_store.database.connections import column
from memory_store.erasure.expiring import WEEK
from memory_store.records import NewMessage
from tests.doubles.chat import Chat, person
from tests.doubles.model import Reply, is_linking, linked

pytestmark = pytest.mark.both_databases

WORDS = (("red", "blue", "green", "grey"), ("fox", "owl", "hare", "newt"), ("sings", "hides", "swims", "digs"))
PHRASE = re.compile(" ".join(f"(?:{'|'.join(words)})" for words in WORDS))
WRITTEN = re.compile(r"(?:reply|summary)\d+")
CHANNELS = ("general", "eng", "dm-bo")
AT, PEOPLE, PICK = st.sampled_from(CHANNELS), st.sampled_from(["Ana", "Bo"]), st.integers(0, 1000)


class Descent(RuleBasedStateMachine):
    def __init__(self, model):
        super().__init__()
        self.runner, self.folder = asyncio.Runner(), tempfile.TemporaryDirectory()
        self.run = self.runner.run
        self.chat = self.run(Chat(Path(self.folder.name), model).start(context_tokens=1100))
        self.phrases = map(" ".join, itertools.product(*WORDS))
        self.live, self.erased, self.returned = {}, set(), set()  # the first holds each message's phrase by its id
        self.ancestors = defaultdict(set)  # phrases, people and channels, for each reply, summary and fact
        self.read = defaultdict(set)  # only the phrases that certainly led to each reply and summary
        self.held = defaultdict(set)  # the phrases whose own message was in the prompt
        self.said_by, self.deleted = defaultdict(set), set()
        self.numbers = itertools.count()
        model.answer, model.utility = self.answer, self.digest

    def write(self, kind, request):
        """Return a new row's name, and the phrases that it copies: all that it saw, or for every third none."""
        phrases = list(dict.fromkeys(PHRASE.findall(request.text)))
        self.returned |= self.erased.intersection(phrases)
        name = f"{kind}{(number := next(self.numbers))}"
        self.held[name] = set(re.findall(rf"(?:Teh|The) vault ({PHRASE.pattern})", request.text))
        seen = [*phrases, *WRITTEN.findall(request.text)]
        self.ancestors[name] = {*phrases}.union(*(self.ancestors[each] for each in seen))
        self.read[name] = {*phrases}.union(*(self.read[each] for each in seen))
        self.ancestors[name] |= {"eng"} if re.search("^#eng|in #eng", request.text, re.M) else set()
        return name, ". ".join(phrases[:12] if number % 3 else [])

    def answer(self, request):
        return Reply("{}. {}".format(*self.write("reply", request)), piece=1000)

    def digest(self, request):
        if is_linking(request):
            return linked(request)
        name, copied = self.write("summary", request)
        facts = []
        for line, phrase in re.findall(rf"\[L(\d+)\] .*?({PHRASE.pattern})", request.section("messages")):
            self.ancestors[phrase] |= self.ancestors[name]
            facts.append(
                {"quotes": [{"line": line, "text": phrase}], "subject": "vault", "object": phrase, "sentence": copied}
            )
        return Reply(json.dumps({"summary": f"{name}. {copied}", "facts": facts}), piece=1000)

    def stored(self):
        """Return the texts of all derived rows, each with the name of its channel."""
        tables = ("messages t WHERE author_id IS NULL", "summaries t", "facts t")
        sql = "SELECT (SELECT name FROM channels WHERE id = channel_id) || ' ' || {} FROM {}"
        queries = [sql.format("sentence" if "facts" in table else "text", table) for table in tables]
        return self.run(
            self.chat.store.channels._connections.read(lambda db: [r for q in queries for r in column(db, q)])
        )

    def names(self, besides=None):
        rows = (row.split(" ", 1) for row in self.stored())
        return {name for at, text in rows if at != besides for name in WRITTEN.findall(text)}

    def erase(self, erasure, matches, origin=None, *, asked=True):
        before = self.names(origin)
        self.run(erasure)
        gone = {self.live.pop(id_) for id_ in list(self.live) if matches(self.chat.room.said[id_])}
        self.erased |= gone
        descendants = {name for name in before if self.ancestors[name] & {*gone, origin}}
        after, forgotten = self.names(origin), gone | self.said_by[origin] if asked else set()
        assert before - descendants <= after, "a row went that does not descend from the erased text"
        assert not [name for name in after if self.read[name] & forgotten], "a descendant was not forgotten"
        assert not [name for name in after if self.held[name] & gone], "a reader of the erased text stayed"
        self.deleted |= gone

    def teardown(self):
        self.run(self.chat.stop())
        self.runner.close()
        self.folder.cleanup()

    @initialize()
    def begin(self):
        self.run(self.chat.command("/lore settings shared on", at="eng"))
        for at in CHANNELS:
            self.chatter(at)
            self.say(at, "Bo", addressed=True)

    @rule(at=AT)
    def chatter(self, at):
        """Somebody else uses every word, and every pair of words, in other ways."""
        pairs = [f"{b} and {a}" for first, then in itertools.pairwise(WORDS) for a in first for b in then]
        self.chat.now += 1
        talk = [NewMessage(f"c{next(self.numbers)}", person("Cy"), f"Vault: {each}.", self.chat.now) for each in pairs]
        self.run(self.chat.store.messages.add(self.run(self.chat.channel(at)), talk, "batch"))

    @rule(at=AT, by=PEOPLE, addressed=st.booleans())
    def say(self, at, by, addressed):
        self.said_by[by].add(phrase := next(self.phrases))
        self.ancestors[phrase] |= {by, at}  # forgetting either also reaches what a deletion of the message spared
        self.live[self.run(self.chat.say(f"Teh vault {phrase}.", by, at, addressed=addressed))] = phrase
        self.run(self.chat.idle())

    @rule()
    def background_work(self):
        self.run(self.chat.upkeep())

    def pick(self, n):
        return self.chat.room.said[list(self.live)[n % len(self.live)]]

    @precondition(lambda self: self.live)
    @rule(n=PICK)
    def delete(self, n):
        said = self.pick(n)
        self.erase(self.chat.delete(said.message.id), lambda each: each == said, asked=False)

    @precondition(lambda self: self.live)
    @rule(n=PICK)
    def forget(self, n):
        said = self.pick(n)
        channel = self.run(self.chat.channel(said.place.id))
        self.erase(self.chat.store.erasure.forget(channel.id, [said.message.id]), lambda each: each == said)

    @precondition(lambda self: self.live)
    @rule(n=PICK)
    def fix_the_spelling(self, n):
        message, before = self.pick(n).message, self.names()
        self.run(self.chat.edit(message.id, message.text.replace("Teh", "The")))
        after, phrase = self.names(), self.live[message.id]
        assert all(phrase in self.ancestors[name] for name in before - after), "a row went that does not descend"
        if "Teh" in message.text:
            assert not [name for name in after if "summary" in name and phrase in self.held[name]]

    @rule()
    def a_week_passes(self):
        self.chat.now += WEEK
        self.run(self.chat.store.erasure.old_descendants())
        assert not [name for name in self.names() if self.read[name] & self.deleted], "a descendant outlived its week"

    @rule(by=PEOPLE)
    def forget_me(self, by):
        self.erase(self.chat.command("/memory forget-me confirm", by), lambda said: said.message.author.name == by, by)

    @rule(at=AT)
    def reset(self, at):
        self.erase(self.chat.command("/memory reset confirm", at=at), lambda said: said.place.id == at, at)
        self.chatter(at)

    @invariant()
    def nothing_erased_is_stored_or_sent(self):
        assert not self.returned and not self.erased.intersection(PHRASE.findall("\n".join(self.stored())))


def test_erasure_reaches_every_copy_and_spares_the_rest(model, database):
    quick = settings(
        max_examples=2 if "://" in database else 4, stateful_step_count=30, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Descent(model), settings=quick)


@pytest.mark.parametrize("memory", ["summary-buffer", "window"])
@pytest.mark.parametrize("ending", ["forgotten", "deleted and forgotten", "deleted a week ago"])
def test_a_chain_through_summaries_or_replies_alone_is_followed(model, memory, ending):
    """Random steps seldom push a message out of every prompt, which these do."""
    steps = Descent(model)
    try:
        for setting in (f"memory {memory}", "recall off", "window 1"):
            assert not steps.run(steps.chat.command(f"/lore settings {setting}")).failed
        for by in ("Ana", "Bo"):
            steps.say("general", by, addressed=True)
        if memory == "summary-buffer":
            for _ in range(3):
                steps.chatter("general")
            steps.background_work()
        for _ in range(4):
            steps.say("general", "Ana", addressed=True)
        assert steps.read[max(steps.read, key=lambda name: len(steps.read[name]))] & steps.said_by["Bo"]
        if "deleted" in ending:
            steps.delete(1)
            steps.nothing_erased_is_stored_or_sent()
        if "forgotten" in ending:
            steps.forget_me("Bo")
        else:
            steps.a_week_passes()
        steps.nothing_erased_is_stored_or_sent()
    finally:
        steps.teardown()
