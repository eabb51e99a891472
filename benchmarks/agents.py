"""Model calls and prompt tokens of the agents, with a scripted model. It measures cost alone. See benchmarks.md."""

import argparse
import asyncio
import json
import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from adapters.terminal.conversation import Conversation, terminal_place
from bot.config.settings import Settings
from bot.documents import adding
from bot.documents.graph.building import GraphBuilder
from bot.execution.child_process import ChildProcess
from bot.ingest.inbox import Inbox
from bot.llm import tokens
from bot.llm.model import Completion, OnText, Request, ToolCall, Turn
from bot.llm.part import NOTHING, unsourced
from bot.memory.digest import Digest, Prompts
from bot.memory.summariser import Summariser
from bot.services import Models
from lorebot import demo_history
from lorebot.app import App, open_app
from memory_store.records import Channel, Person

SEARCHES = ["search_memory[billing]", "search_memory[launch]", "search_memory[database]"]
# Each task is a list of levels, and the steps of one level do not depend on each other.
TASKS = {
    "One search": [SEARCHES[:1]],
    "Three independent searches": [SEARCHES],
    "A chain of four calculations": [["calculator[12 * 7]"], *([f"calculator[#E{n} + 3]"] for n in (1, 2, 3))],
    "Two searches in a chain, then a calculation": [
        SEARCHES[:1],
        ["llm[Give only the owner's name: #E1]"],
        ["search_memory[#E2]"],
        ["llm[Give only the number: #E3]"],
        ["calculator[#E4 * 12]"],
    ],
}
PAGES_READ = 2


class Scripted:
    name, max_prompt_tokens = "scripted", 100_000

    def __init__(self) -> None:
        self.script: Callable[[Request], Turn] = lambda _: say("")
        self.prompts: list[int] = []

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        self.prompts.append(request.tokens)
        return Completion(self.script(request))


def say(text: str) -> Turn:
    return Turn("assistant", unsourced(text))


def as_react(levels: Sequence[Sequence[str]]) -> Callable[[Request], Turn]:
    """Script a ReAct model. It calls a level's tools at once, and skips `llm` steps since it reads each result."""
    steps = ([re.sub(r"#E(\d)", r"\1", step)[:-1].split("[") for step in level] for level in levels)
    calls = [tuple(ToolCall(uuid.uuid4().hex, *step) for step in level if step[0] != "llm") for level in steps]
    turns = iter([Turn("assistant", NOTHING, level) for level in calls if level])
    return lambda _: next(turns, say("Done."))


def as_rewoo(levels: Sequence[Sequence[str]]) -> Callable[[Request], Turn]:
    steps = enumerate((step for level in levels for step in level), 1)
    turns = iter([say("\n".join(f"Plan: Take the next step.\n#E{n} = {step}" for n, step in steps))])
    return lambda _: next(turns, say("2"))


def as_reader(request: Request) -> Turn:
    """Reply as a gist reader that takes the last break, keeps a fifth of each page, and reads the first pages."""
    text = request.turns[-1].text
    breaks = re.findall(r"\(break (\d+)\)", text) or [0]
    gist = tokens.clip(text.removeprefix("<result>"), tokens.count(text) // 5)
    reply = {"label": int(breaks[-1]), "gist": gist, "pages": list(range(1, PAGES_READ + 1))}
    return say(json.dumps(reply) if request.schema else "Done.")


async def cost(app: App, channel: Channel, question: str, script: Callable[[Request], Turn]) -> tuple[int, int]:
    """Return a question's model calls and prompt tokens, then erase it so that the next finds the same memory."""
    model, person = Scripted(), Person(uuid.uuid4().hex, "Ana")
    model.script = script
    services = app.services
    digest = Digest(services.store, model, services.daily_budget, Prompts(), services.embedder)
    builder = GraphBuilder(services.store, model, services.daily_budget, services.clock)
    models = Models(model, model, Summariser(services.store, digest, services.clock), builder)
    inbox = Inbox(replace(services, models=models), app.runner)
    conversation = Conversation(inbox, channel, person, app.services.clock)
    await conversation.say(question)
    await conversation.say("/memory forget-me confirm")
    return len(model.prompts), sum(model.prompts)


async def compare_planning(app: App) -> None:
    channel = await app.services.store.channels.ensure(terminal_place("team"))
    await app.services.store.messages.add(channel, demo_history.history(app.services.clock()), "request")
    print("| Task | ReAct: calls | tokens | ReWOO: calls | tokens | ReWOO's tokens ÷ ReAct's |\n|---|" + "--:|" * 5)
    for name, levels in TASKS.items():
        react = await cost(app, channel, "/lore ask react What does billing cost?", as_react(levels))
        rewoo = await cost(app, channel, "/lore ask rewoo What does billing cost?", as_rewoo(levels))
        print(f"| {name} | {react[0]} | {react[1]:,} | {rewoo[0]} | {rewoo[1]:,} | {rewoo[1] / react[1]:.2f} |")


async def compare_reading(app: App, quality: dict[str, str], folder: Path) -> None:
    store, settings = app.services.store, app.services.settings
    channel = await store.channels.ensure(terminal_place("reading"))
    questions = [text for key, text in quality.items() if re.fullmatch(r"question\d+", key)]
    bare = [(await cost(app, channel, f"/lore ask gist {text}", as_reader))[1] for text in questions]
    await asyncio.to_thread((folder / "article.html").write_text, "".join(quality["article"]), "utf-8")
    scope = await store.library.scope_of(channel)
    async with ChildProcess(settings.file_memory_mb) as child:
        await adding.add(store, settings, child, scope, "article.html", folder / "article.html")
    article = sum(tokens.count(passage.text) for passage in await store.passages.of([scope], 1, 10_000, 0))
    first, *later = [await cost(app, channel, f"/lore ask gist {text}", as_reader) for text in questions]
    full = mean(bare) + article
    print(f"\nThe article has {article:,} tokens.\n\n| Reading | Calls | Tokens | ÷ full text |\n|---|--:|--:|--:|")
    rows = {"Full text": (1, full), "Gist, first question": first, "Gist, later": map(mean, zip(*later, strict=True))}
    for name, (calls, size) in rows.items():
        print(f"| {name} | {calls:.0f} | {size:,.0f} | {size / full:.2f} |")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quality", type=Path, help="JSON Lines from QuALITY; its first article is used")
    quality = json.loads(parser.parse_args().quality.read_text("utf-8").splitlines()[0])
    with TemporaryDirectory() as folder:
        settings = Settings.model_construct(database=Path(folder, "lorebot.db"), embedding_model="none")
        async with open_app(settings, with_model=False) as app:
            await compare_planning(app)
            await compare_reading(app, quality, Path(folder))


if __name__ == "__main__":
    asyncio.run(main())
