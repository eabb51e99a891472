"""Writes a folder of fixtures with the code and test doubles of a release. In the checkout of its commit:

    PYTHONPATH=. .ci/with-databases python PATH/TO/write.py COMMIT

The same history goes into a SQLite store and a PostgreSQL one, which yield:

- database.zip, the SQLite file and its stored files as the bot left them;
- backup.zip, from `lorebot backup`, and export.jsonl, from `lorebot export` of #ops;
- postgres.sql.gz, from `pg_dump`.
"""

import asyncio
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.doubles import chat as harness
from tests.doubles import postgres
from tests.doubles.chat import Chat
from tests.doubles.files import image
from tests.doubles.model import ModelService, Reply
from tests.doubles.schedules import set_up

HERE = Path(__file__).resolve().with_name(sys.argv[1])


async def summarise(chat, summaries, *facts, at="general"):
    """Summarise what waits, with a model that writes these summaries in turn and finds these facts."""
    digest, texts = harness.digest, iter(summaries)
    harness.digest = lambda *given: Reply(digest(*given).text.replace("Summary:", next(texts)))
    await chat.learn(*facts, at=at)
    harness.digest = chat.model.utility = digest


async def general(chat):
    """Write messages, a tombstone, summaries, facts, a document, and replies that descend from them."""
    owns = ("Jules owns billing", "Jules", "owns", "billing")
    await chat.say("Jules owns billing.")
    await chat.say("Invoices go out monthly.", "Cy", thread="id1")
    await chat.delete(await chat.say("The door code is 4411."))
    chat.model.script("Hello.", "Bo has diabetes.", "Somebody avoids sugar.", "Through Railhub.")
    await chat.ask("Hello?")
    await summarise(chat, ["Billing has an owner."], owns)
    await chat.say("I have diabetes", "Bo")
    await summarise(chat, ["Bo has diabetes."], ("I have diabetes", "Bo", "has", "diabetes"))
    for number in range(130):
        await chat.say(f"Build {number} passed.", "Eve")
    await summarise(chat, ["Builds."] * 3)
    await chat.command("/lore settings memory summary")
    await chat.command("/lore settings recall off")
    await chat.ask("Catering?")
    await chat.ask("Cake?")
    await chat.command("/lore settings memory default")
    await chat.command("/lore settings recall default")
    await chat.add_documents({"travel.md": "Trains are booked through Railhub."})
    await chat.ask("How are trains booked?")
    await chat.say("As I recall, Jules owns billing.", "Dee")
    await summarise(chat, ["Billing again."], owns)


async def ops(chat):
    """Write a corrected fact, data, a stored image, schedules, settings and an opt-out."""
    await chat.say("Zoë runs the pager.", at="ops")
    await summarise(chat, ["The pager has a keeper."], ("Zoë runs", "Zoë", "runs", "the pager"), at="ops")
    await chat.say("Max runs the pager now.", "Cy", "ops", reply_to="id140")
    await summarise(chat, ["The pager moved."], ("Max runs", "Max", "runs", "the pager", "| runs |"), at="ops")
    await chat.ask("", at="ops", files={"sales.csv": "shop,amount\nLyon,2\nOslo,3\n"})
    await chat.add_documents({"rack.png": image("Rack seven is full")}, at="ops")
    (stock := chat.folder / "stock.csv").write_text("article,count\nbolts,40\nnuts,2\n")
    await chat.add_data("stock", stock, at=None)
    stock.unlink()
    await set_up(chat, "Cy", "ops", text="Send the report", time="09:00")
    weekly = {"time": "16:00", "repeat": "fri", "timezone": "Europe/Berlin"}
    await set_up(chat, "Cy", "ops", kind="question", text="Who runs the pager?", **weekly)
    for setting in ("instructions Sign as Ferris.", "language French", "shared on"):
        await chat.command(f"/lore settings {setting}", at="ops")
    await chat.command("/memory opt-out", "Flo", "ops")


async def since_8ae847f(chat):
    """Write a decision, an open and a closed task, a preview, a reaction, a vote, defaults, a graph and a gist."""
    from memory_store.records import Reaction
    from tests.bot.agents.test_gist import STORY, looking_for, shortener
    from tests.bot.documents.test_graph import reader
    from tests.bot.memory.test_tasks import PROMISE, decision, draw, task, todo

    await chat.say("Let us use Postgres.", at="eng", preview="Elephants never forget", reactions=(Reaction("👍", 3),))
    await chat.say(PROMISE, "Bo", "eng")
    await chat.say("I'll order the cables.", "Cy", "eng")
    claims = decision("use Postgres", "Postgres"), task(due="2026-03-06"), task("the cables", "order the cables", "Cy")
    await draw(chat, *claims, at="eng")
    await chat.command((await todo(chat, "Cy", "eng")).buttons[0].command, "Cy", "eng")
    chat.model.script("Postgres [m1].")
    await chat.ask("Which database?", at="eng")
    eng = await chat.channel("eng")
    sql = "SELECT max(id) FROM questions"
    [(question_id,)] = await chat.store.channels._connections.read(lambda db: db.execute(sql).fetchall())
    assert await chat.store.feedback.vote(eng, question_id, "ana", True)
    await chat.store.channels.set_defaults({"instructions": "Be brief."}, "test", "team")
    await chat.store.people.set_my_channels("test", "cy", True)
    await chat.add_documents({"story.md": STORY}, at="books")
    chat.model.utility, chat.model.answer = shortener, looking_for("Scene17")
    await chat.ask("/lore ask gist What happens in story.md?", at="books")
    await chat.add_documents({"trade.md": "Acme exports Bolts! Acme exports Nuts! Acme audits Zed!"}, at="eng")
    chat.model.utility = reader
    await chat.command("/lore docs graph confirm", at="eng")
    await chat.app.services.models.graph_builder.keep_building(chat.idle)


async def write(folder):
    model = ModelService()
    chat = await Chat(folder, model).start(embedding_model="service:small", questions_per_minute=1000)
    await general(chat)
    await ops(chat)
    if HERE.name != "8ae847f":
        await since_8ae847f(chat)
    while await chat.app.services.embedder.work():
        pass
    await chat.store.scrubber.run()
    await chat.stop()
    model.close()


def main():
    for name in ("backup.zip", "export.jsonl"):
        (HERE / name).unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(write(Path(folder)))
        shutil.make_archive(HERE / "database", "zip", folder)
        env = os.environ | {"LOREBOT_DATABASE": f"{folder}/memory.db"}
        for arguments in (["backup", HERE / "backup.zip"], ["export", HERE / "export.jsonl", "--channel", "ops"]):
            subprocess.run([sys.executable, "-m", "lorebot", *arguments], env=env, check=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        postgres.databases.made = {Path(folder): (url := postgres.create())}
        asyncio.run(write(Path(folder)))
        dump = subprocess.check_output(
            [Path(os.environ["TEST_POSTGRES_BIN"], "pg_dump"), "--no-owner", "--inserts", url]
        )
        (HERE / "postgres.sql.gz").write_bytes(gzip.compress(dump, mtime=0))


if __name__ == "__main__":
    main()
