import json

import pytest

from memory_store.records import Person
from tests.doubles.model import Reply

DAY = 86_400


async def test_they_is_attached_to_both_people(chat):
    await chat.say("Noor and Teo are building a demo")
    await chat.say("They want to add offline search to Kestrel")
    await chat.learn(
        ("are building", "Noor", "is building", "a demo"),
        ("are building", "Teo", "is building", "a demo"),
        ("They want", "Noor", "wants to add offline search to", "Kestrel"),
        ("They want", "Teo", "wants to add offline search to", "Kestrel"),
    )
    overview = (await chat.command("/memory show")).text
    assert all(f"- **{name}**: " in overview for name in ("Noor", "Teo", "Kestrel"))
    for name in ("Noor", "Teo"):
        assert f"{name} wants to add offline search to Kestrel." in (await chat.prompt(f"What is {name} up to?")).text
    assert (await chat.command("/memory show kestrel")).text.count("offline search") == 2


async def test_names_in_any_script_are_entities(chat):
    await chat.say("山田さんは経理を担当しています")
    await chat.learn(("山田", "山田さん", "担当", "経理"))
    assert "経理" in (await chat.prompt("山田は何をしていますか")).section("facts")


async def test_recent_lines_resolve_he(chat):
    await chat.say("Max does the firmware.")
    await chat.learn(("Max does", "Max", "works on", "firmware"))
    await chat.fill(5)
    await chat.say("I had lunch with Max.")
    assert "Max works on firmware." in (await chat.prompt("What does he do?")).section("facts")


async def test_facts_follow_the_id_when_two_people_share_a_name_and_one_renames(chat):
    await chat.say("I know Go.", by=Person("u1", "Sam"))
    await chat.say("I know Rust.", by=Person("u2", "Sam"))
    await chat.learn(("Go", "Sam", "knows", "Go"), ("Rust", "I", "knows", "Rust"))
    assert await chat.facts() == [("Sam", "knows", "Go"), ("Sam (2)", "knows", "Rust")]
    await chat.say("New name!", by=Person("u1", "Samira"))
    facts = (await chat.prompt("What does Samira know?")).section("facts")
    assert facts.startswith("Samira: Sam knows Go.") and "Rust" not in facts


@pytest.mark.parametrize(
    "claim",
    [
        {"subject": "John Smith"},
        {"subject": "the"},
        {"object": "Acme Corp"},
        {"object": "the moon"},
        {"relation": "met Alice at"},
        {"line": 99},
        {"relation": ""},
    ],
)
async def test_what_the_model_invents_is_dropped(chat, model, claim):
    true = {"line": 1, "subject": "Max", "relation": "works on", "object": "firmware", "sentence": "Max works on it."}
    model.utility = lambda request: Reply(json.dumps({"summary": "Talk.", "facts": [true | claim]}))
    await chat.say("Max works on the firmware.")
    assert "Talk." in (await chat.command("/memory show")).text
    assert await chat.facts() == []


async def test_a_sentence_with_an_invented_name_is_replaced(chat, model):
    claim = {"line": 1, "subject": "Max", "relation": "does", "object": "firmware", "sentence": "Max does it at Acme."}
    model.utility = lambda request: Reply(json.dumps({"summary": "Talk.", "facts": [claim]}))
    await chat.say("Max does the firmware.")
    assert "Max does firmware. (Ana, [2 Mar 2026](https://" in (await chat.command("/memory show Max")).text


async def test_oks_and_questions_about_a_known_fact_add_none(chat, model):
    await chat.say("Max owns billing.")
    await chat.learn(("Max owns", "Max", "owns", "billing"))
    for text in ["ok"] * 50 + ["Does Max own billing?"] * 20:
        await chat.say(text, by="Bo")
    await chat.learn((": ok", "Bo", "approves of", "billing"), ("Does Max", "Max", "is the owner of", "billing"))
    assert await chat.facts() == [("Max", "owns", "billing")]


async def test_the_bots_guess_yields_no_fact(chat, model):
    model.script("You probably live in Lisbon.")
    await chat.ask("I live by the sea. Can you guess where?")
    await chat.learn(("by the sea", "Ana", "lives in", "Lisbon"))
    assert await chat.facts() == []


async def test_a_second_skill_does_not_replace_the_first(chat):
    await chat.say("I know Go.")
    await chat.learn(("Go", "Ana", "knows", "Go"))
    await chat.say("I know Rust.")
    await chat.learn(("Rust", "Ana", "knows", "Rust"))
    assert await chat.facts() == [("Ana", "knows", "Go"), ("Ana", "knows", "Rust")]


async def test_one_persons_diet_is_not_anothers(chat):
    await chat.say("I am vegan.")
    await chat.learn(("vegan", "I", "has the diet", "vegan"))
    assert (await chat.prompt("What is my diet?", by="Bo")).section("facts") == ""
    assert "vegan" in (await chat.prompt("What is my diet?")).section("facts")


async def test_yesterday_counts_from_the_message(chat, model):
    chat.now += 67 * DAY
    await chat.say("The importer shipped yesterday.")
    chat.now += 200 * DAY
    await chat.learn(("importer", "the importer", "shipped on", "yesterday"))
    assert "Fri 2026-05-08: The importer shipped yesterday (2026-05-07)." in model.chores[0].text
    assert await chat.facts() == [("the importer", "shipped on", "2026-05-07")]
