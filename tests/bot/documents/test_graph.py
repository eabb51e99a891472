import json
import re
import threading

import pytest

from bot.memory import entities
from tests.doubles.chat import eventually, marker, on_disk
from tests.doubles.model import Reply

PEOPLE = ("Holmes", "Watson", "Mira", "Jordan runs")
FACT = re.compile(r"([A-Z][\w. ]*?) (runs|exports|knows|lodges with|audits) (\w[\w. ]*?)!")


def reader(request):
    """A model that takes "A runs B!" for a fact, and repeats what it is given."""
    if "List the facts" in request.text:
        lines = re.findall(r"\[L(\d+)\] [^:]*: ([^\[]*)", request.section("documents"))
        facts = [
            {"quotes": [{"line": n, "text": f"{a} {verb} {b}"}]}
            | {"subject": a, "relation": verb, "object": b, "sentence": f"{a} {verb} {b}."}
            | {"subject_is_person": any(name in f"{a} {verb}" for name in PEOPLE)}
            | {"object_is_person": b.endswith(PEOPLE)}
            for n, text in lines
            for a, verb, b in [*FACT.findall(text), ("Moriarty", "knows", "Atlantis")]
        ]
        return Reply(json.dumps({"facts": facts}))
    if "Write a report" in request.text:
        return Reply(json.dumps({"title": "Theme", "report": request.section("facts")}))
    return Reply(
        json.dumps({"points": [{"text": request.section("graph"), "score": 50}, {"text": "Noise", "score": 0}]})
    )


async def build(chat):
    assert "background" in (await chat.command("/lore docs graph confirm")).text
    await chat.app.services.models.graph_builder.keep_building(chat.idle)
    return await chat.store.graph.relations(await chat.store.library.scopes_around([await chat.channel()]))


@pytest.fixture(autouse=True)
def reading_model(model):
    model.utility = reader


@pytest.mark.both_databases
async def test_the_graph_is_built_on_request_and_then_only_where_it_changed(chat, model):
    await chat.add_documents({"a.md": " ".join(f"Acme exports Part{n}!" for n in range(10))})
    await chat.app.services.models.graph_builder.keep_building(chat.idle)
    assert "about 2 model calls" in (await chat.command("/lore docs graph")).text and not model.background
    assert "Only a moderator" in (await chat.command("/lore docs graph confirm", "Bo")).text
    assert {relation.subject.name for relation in await build(chat)} == {"Acme"} and len(model.background) == 2
    await chat.add_documents({"b.md": "Mira runs Kestrel!"})
    assert all(relation.report_id for relation in await build(chat))
    assert len(model.background) == 4 and "Acme" not in model.background[2].text + model.background[3].text
    assert "nothing more" in (await chat.command("/lore docs graph")).text


async def test_namesakes_stay_apart_and_aliases_merge(chat):
    texts = {
        "a.md": "Jordan runs Payroll! Jordan exports Potash!",
        "b.md": "Sherlock Holmes knows Watson! Mr. Holmes audits Payroll!",
    }
    await chat.add_documents(texts)
    relations = await build(chat)
    merged = entities.merged(relations)
    subjects = {relation.relation: merged[relation.subject.key] for relation in relations}
    assert subjects["runs"] != subjects["exports"] and subjects["knows"] == subjects["audits"]


@pytest.mark.parametrize("built", [True, False])
@pytest.mark.parametrize("mode", ["auto", "react", "graph-local", "graph-global"])
async def test_one_fact_is_found_in_every_mode(chat, mode, built):
    await chat.add_documents({"a.md": "Mira runs Kestrel!", "b.md": "Acme exports Potash!"})
    if built:
        await build(chat)
    await chat.command(f"/lore settings mode {mode}")
    request = await chat.prompt("Who runs Kestrel?")
    assert "Mira runs Kestrel" in request.section("graph" if built and "graph" in mode else "documents")
    assert ("graph is not complete" in chat.room.ever_shown) == ("graph" in mode and not built)


async def test_local_search_goes_one_step_on_and_its_relations_can_be_cited(chat, model):
    await chat.add_documents(
        {"a.md": "Mira runs Kestrel!", "b.md": "Watson lodges with Mira!", "c.md": "Acme exports Tin!"}
    )
    await build(chat)
    await chat.command("/lore settings mode graph-local")
    model.answer = lambda r: Reply("Watson " + re.search(r"Watson lodges with Mira. (\[d\d\])", r.text)[1])
    assert "Sources: [1] b.md" in await chat.ask("Anyone close to Kestrel?")
    assert "Acme exports Tin. [d" not in model.answers[0].text


async def test_global_search_covers_reports_and_the_channels_own_facts(chat, model):
    await chat.add_documents({"a.md": "Acme exports Potash!"})
    await build(chat)
    await chat.say("Teo owns billing")
    await chat.learn(("Teo owns", "Teo", "owns", "billing"))
    model.utility = reader
    await chat.command("/lore settings mode graph-global")
    points = (await chat.prompt("What are the main themes?")).section("graph")
    assert "Theme: Acme exports Potash" in points and "Teo owns billing" in points and "Noise" not in points


async def test_a_reply_that_cannot_be_parsed_is_a_failure_and_never_nothing_found(chat, model):
    await chat.add_documents({"a.md": "Acme exports Potash!"})
    model.utility = lambda request: Reply("{}")
    assert await build(chat) == [] and "model calls" in (await chat.command("/lore docs graph")).text
    model.utility = reader
    await build(chat)
    model.utility = lambda request: Reply("I cannot say.")
    await chat.command("/lore settings mode graph-global")
    assert "no usable answer" in await chat.ask("What are the main themes?") and not model.answers


async def test_removing_a_document_erases_its_facts_and_reports_even_in_mid_build(chat, model, tmp_path):
    early, late = marker(), marker()
    await chat.add_documents({"a.md": f"Acme exports {early}!", "b.md": "Acme exports Tin!"})
    await build(chat)
    await chat.add_documents({"c.md": f"Acme exports {late}!"})
    hold = threading.Event()
    model.utility = lambda request: Reply(reader(request).text, hold=hold)
    await chat.command("/lore docs graph confirm")
    chat.app.runner.worker.spawn(chat.app.services.models.graph_builder.keep_building(chat.idle))
    await eventually(lambda: late in model.background[-1].text)
    for name in ("a.md", "c.md"):
        await chat.command(f"/lore docs remove {name} confirm")
    hold.set()
    await eventually(lambda: not chat.app.runner.worker._tasks)
    await chat.command("/lore settings mode graph-global")
    assert "Acme exports Tin" in (await chat.prompt("Themes?")).section("graph")
    await chat.upkeep()
    assert not on_disk(tmp_path, early) and not on_disk(tmp_path, late)


async def test_a_global_answer_cites_the_passages_behind_its_points(chat, model):
    await chat.add_documents({"a.md": "Mira runs Kestrel!", "b.md": "Acme exports Potash!"})
    await build(chat)
    await chat.command("/lore settings mode graph-global")
    model.utility = lambda _: Reply(json.dumps({"points": [{"text": "Potash is what Acme sells.", "score": 9}]}))
    model.answer = lambda r: Reply("Trade " + re.search(r"sells\. (\[d\d\])$", r.section("graph"))[1])
    assert "Sources: [1] b.md" in await chat.ask("What are the main themes?")


async def test_a_fact_keeps_its_passages_dates_and_stands_once(chat, model):
    kept = "Hermann I was Vogt of Deutz from 1008 until 1018."
    text = "Hermann I was a count. He was Vogt of Deutz from 1008 until 1018."
    await chat.add_documents({"a.md": text, "b.md": f"{text} Again."})
    fact = {"subject": "Hermann I", "relation": "was Vogt of", "object": "Deutz", "sentence": kept}
    fact["quotes"] = [{"line": 1, "text": "He was Vogt of Deutz"}]
    model.utility = lambda r: Reply(json.dumps({"facts": [fact], "title": "Counts", "report": "Counts."}))
    assert [relation.sentence for relation in await build(chat)] == [kept] * 2
    assert model.background[-1].section("facts") == kept
    assert "maxItems" not in str(model.background[0].body)
    await chat.command("/lore settings mode graph-local")
    assert (await chat.prompt("Who was Vogt of Deutz?")).section("graph").count(kept) == 1
