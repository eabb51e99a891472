"""How often a colleague's deletion takes a reply out of a conversation that is under way.

The messages of `team/` are replayed in order, with recall by keywords and a model on loopback. After every fourth
message its author asks one of the set's questions there, and follows it up in its thread after each of the next three
messages. A conversation is live for an hour after its last reply, which is how long a mention would continue it.

After every hundredth message, a person's message of that channel is deleted: by turns the latest, one of the last
hundred, and one of any age. Replies and summaries share no word with the talk, so only descent takes them.

    python -m benchmarks.deletions
"""

import argparse
import asyncio
import json
import random
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from memory_store.chat.dialogues import HOUR
from tests.doubles.chat import Chat
from tests.doubles.model import ModelService, Reply

TEAM = Path(__file__).with_name("team")
FOLLOW_UPS = ("Say more.", "Make it shorter.", "Now as a list.")
CHOICES = {"the latest": 1, "one of the last 100": 100, "one of any age": 1_000_000}


@dataclass(kw_only=True)
class Conversation:
    channel: str
    asker: str
    questions: list[str]
    last: float


def read(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (TEAM / name).read_text().splitlines()]


async def replies(chat: Chat, conversation: Conversation) -> int:
    channel = await chat.channel(conversation.channel)
    thread = await chat.store.messages.thread(channel.id, conversation.questions[0], None, 100)
    return sum(not message.author for message in thread)


async def replay(chat: Chat, seed: int) -> dict[str, Counter[str]]:
    chance, questions, choices = random.Random(seed), cycle(read("questions.jsonl")), cycle(CHOICES)
    counts, said = defaultdict[str, Counter[str]](Counter), defaultdict[str, list[str]](list)
    ids, conversations = dict[str, str](), list[Conversation]()
    for n, line in enumerate(read("messages.jsonl"), 1):
        chat.now = max(chat.now if n > 1 else 0, datetime.fromisoformat(line["time"]).timestamp())
        at, by = line["channel"], line["author"] + "bot" * line["bot"]
        ids[line["id"]] = await chat.say(line["text"], by, at, thread=ids.get(line.get("thread", "")))
        if conversations and len((last := conversations[-1]).questions) <= len(FOLLOW_UPS):
            text = FOLLOW_UPS[len(last.questions) - 1]
            last.questions.append(
                await chat.say(text, last.asker, last.channel, addressed=True, thread=last.questions[0])
            )
            last.last = chat.now
        if not line["bot"]:
            said[at].append(ids[line["id"]])
            if n % 4 == 1:
                asked = await chat.say(next(questions)["question"], by, at, addressed=True)
                conversations.append(Conversation(channel=at, asker=by, questions=[asked], last=chat.now))
        await chat.idle()
        if not n % 10:
            await chat.upkeep()
            chat.model.answers.clear()
        if not n % 100 and said[at]:
            live = [each for each in conversations if chat.now - each.last < HOUR]
            before, choice = [await replies(chat, each) for each in live], next(choices)
            said[at].remove(deleted := chance.choice(said[at][-CHOICES[choice] :]))
            await chat.delete(deleted)
            for each, had in zip(live, before, strict=True):
                lost, here = await replies(chat, each) < had, each.channel == at
                for name in (choice, "all"):
                    counts[name].update(live=1, lost=lost, live_here=here, lost_here=lost and here)
            for name in (choice, "all"):
                counts[name]["deletions"] += 1
    return counts


async def main(seed: int) -> None:
    with TemporaryDirectory() as folder, closing(ModelService()) as model:
        model.answer = lambda _: Reply("Zzreply.", piece=1000)
        model.utility = lambda _: Reply(json.dumps({"summary": "Zzsummary."}), piece=1000)
        chat = await Chat(Path(folder), model).start(embedding_model="none", questions_per_minute=1000)
        try:
            counts = await replay(chat, seed)
        finally:
            await chat.stop()
    print("| Deleted | Deletions | Live conversations that lost a reply | Of those in its channel |\n|---|---|---|---|")
    for name in (*CHOICES, "all"):
        c = counts[name]
        print(f"| {name} | {c['deletions']} | {c['lost']} of {c['live']} | {c['lost_here']} of {c['live_here']} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    asyncio.run(main(parser.parse_args().seed))
