"""In every mode and tool, each marked word of a model's request has a row that holds it in that request's evidence."""

import json
import random
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from typing import get_args

import pytest

from bot.agents.offered import TOOLS
from bot.config.modes import Mode
from bot.context.recording import Record
from bot.llm.daily_budget import DailyBudget
from bot.tools.web import WEB_TOOLS, web_tools
from memory_store.evidence import Evidence
from tests.doubles.chat import START, Chat, marker
from tests.doubles.model import MARKER, Reply
from tests.doubles.postgres import databases
from tests.doubles.web import Internet

TOPICS = ("vault", "osprey", "budget")
TODAY = f"{datetime.fromtimestamp(START, UTC):%Y-%m-%d}"
# What each kind of row holds. An item holds its name and data, which the world notes as it adds them.
TEXTS = {
    "messages": "SELECT id, text || ' ' || coalesce(preview, '') FROM messages",
    "summaries": "SELECT id, text FROM summaries",
    "facts": "SELECT id, subject || ' ' || object || ' ' || sentence FROM facts",
    "passages": "SELECT id, title || ' ' || text FROM passages",
    "items": "SELECT id, name FROM items",
}


class World:
    """Fills a store with marked words, and plays a model that uses whatever it is offered."""

    def __init__(self, chat, internet, seed):
        self.chat, self.chance, self.cells = chat, random.Random(seed), [marker() for _ in range(3)]
        self.url = f"http://{internet.address}/{marker()[::-1]}"
        self.waiting = []

    def arguments(self, name):
        topic, mark = self.chance.choice(TOPICS), f"m{self.chance.randint(1, 6)}"
        return {
            "calculator": {"expression": "1+1"},
            "search_documents": self.chance.choice([{"query": topic}, {}]),
            "sql_db_query": {"query": "SELECT * FROM stock"},
            "get_column_values": {"column": "code"},
            "catch_up": {"since": TODAY},
            "read_conversation": {"message": mark},
            "read_message": {"message": mark},
            "schedule": {"text": "Stand up", "in_minutes": 5},
            "forget": {"text": topic},
            "read_url": {"url": self.url},
            "llm": {"prompt": topic},
        }.get(name, {"query": topic, "question": topic})

    def reply(self, request):
        if schema := request.body.get("response_format"):
            return Reply(json.dumps(self._structured(schema["json_schema"]["schema"]["properties"], request)))
        if "Plan how to answer" in request.text:
            return Reply(f"#E1 = search_memory[{self.chance.choice(TOPICS)}]\n#E2 = llm[Shorten #E1]")
        if request.tools and not request.results and self.waiting:
            names = [self.waiting.pop() for _ in self.waiting[:4]]
            return Reply(tools=[(name, self.arguments(name)) for name in names])
        is_answer = request.section("question")  # and so stored as a row of its own
        return Reply(
            f"So it is {marker() if is_answer else ''}. " + "And so on. " * self.chance.choice([1, 60]), piece=999
        )

    def _structured(self, wanted, request):
        lines = re.findall(r"\[L(\d+)\][^\n]*?(vault|osprey|budget) is (zq\w+)", request.text)
        claims = [
            {"quotes": [{"line": n, "text": b}], "subject": a, "relation": "is", "object": b} for n, a, b in lines
        ]
        seen = MARKER.findall(request.text)
        known = {
            "summary": f"About the {self.chance.choice(TOPICS)}: {marker()}",
            "facts": [each | {"sentence": "{subject} is {object}.".format(**each)} for each in claims],
            "links": [{"later": 1, "kind": "replaces", "earlier": 2}],
            "report": " ".join(seen),
            "gist": " ".join(seen[:3]) or "Nothing.",
            "points": [{"text": " ".join(seen), "score": 50}],
            "relevant": [1, 2],
            "pages": [1],
            "label": 1,
            "nodes": list(TOPICS),
            "action": self.chance.choice(["read_chunk", "go_to_neighbour", "read_next"]),
            "target": self.chance.choice(["1", "2", *TOPICS]),
        }
        return {name: known.get(name, "So.") for name in wanted}

    def statement(self):
        return f"The {self.chance.choice(TOPICS)} is {marker()}." + " It went well." * self.chance.choice([0, 0, 150])

    async def fill(self):
        chat = self.chat
        for at in ("general", "eng"):
            for _ in range(26):
                await chat.say(self.statement(), self.chance.choice(["Ana", "Bo"]), at, preview=marker())
        await chat.say(f"See {self.url}", by="Bo")
        await chat.add_documents({f"{marker()}.md": "\n\n".join(self.statement() for _ in range(8)) for _ in range(2)})
        (table := chat.folder / "stock.csv").write_text("code,count\n" + "".join(f"{each},1\n" for each in self.cells))
        self.stock = (await chat.add_data("stock", table)).item.id
        await chat.command("/lore settings shared on", at="eng")
        await chat.command("/lore docs graph confirm")
        await chat.app.services.models.graph_builder.keep_building(chat.idle)
        await chat.upkeep()


@pytest.fixture
def internet(monkeypatch):
    server = Internet()
    others = [tool for tool in TOOLS if tool not in WEB_TOOLS]
    monkeypatch.setattr("lorebot.app.TOOLS", (*others, *web_tools(server.network())))
    yield server
    server.close()


@pytest.mark.parametrize(("seed", "context_tokens"), [(1, 16_000), (2, 3000)])
async def test_each_marked_word_has_its_row_in_the_evidence(
    tmp_path, model, internet, monkeypatch, seed, context_tokens
):
    requests, piped, complete, pass_on = [], [], DailyBudget.complete, Record.passed_on

    def sending(self, charged, request, on_text):
        evidence = Evidence.union([*(turn.part.evidence for turn in request.turns), *piped[-1:]])
        requests.append((" ".join(turn.text for turn in request.turns), evidence))
        piped.clear()
        return complete(self, charged, request, on_text)

    monkeypatch.setattr(DailyBudget, "complete", sending)
    monkeypatch.setattr(Record, "passed_on", lambda self, part: piped.append(part.evidence) or pass_on(self, part))
    chat = await Chat(tmp_path, model).start(context_tokens=context_tokens)
    try:
        world = World(chat, internet, seed)
        model.answer = model.utility = world.reply
        await world.fill()
        world.waiting = [tool.spec.name for tool in TOOLS]
        root = await chat.say(world.statement(), files={"notes.txt": world.statement()}, addressed=True)
        for mode in [*["react"] * 5, *get_args(Mode)]:
            await chat.idle()
            await chat.command(f"/lore settings rerank {world.chance.choice(['on', 'off'])}")
            question = f"/lore ask {mode} What of the {world.chance.choice(TOPICS)}, {marker()}?"
            first = len(requests)
            await chat.ask(question, thread=world.chance.choice([root, None]))
            reply = stored(tmp_path, "SELECT max(id), '' FROM messages WHERE author_id IS NULL")[0][0]
            recorded = set(
                stored(
                    tmp_path, f"SELECT source_kind, source_id FROM descent WHERE row_id = {reply} AND kind = 'messages'"
                )
            )
            assert recorded == {
                (kind, id_) for _, each in requests[first:] for kind, ids in each.rows.items() for id_ in ids
            }
            await chat.upkeep()
    finally:
        await chat.stop()

    holders = {cell: {("items", world.stock)} for cell in world.cells}
    for kind, sql in TEXTS.items():
        for id_, text in stored(tmp_path, sql):
            for word in MARKER.findall(text):
                holders.setdefault(word, set()).add((kind, id_))
    for text, evidence in requests:
        rows = {(kind, id_) for kind, ids in evidence.rows.items() for id_ in ids}
        assert not [word for word in MARKER.findall(text) if not holders[word] & rows], text
    used = {
        call["function"]["name"] for each in model.answers for turn in each.turns for call in turn.get("tool_calls", ())
    }
    assert used == {tool.spec.name for tool in TOOLS} and len(requests) == len(model.answers + model.background)
    assert {kind for _, evidence in requests for kind, ids in evidence.rows.items() if ids} == TEXTS.keys()


def stored(folder, sql):
    with closing(sqlite3.connect(databases.of(folder))) as db:
        return db.execute(sql).fetchall()
