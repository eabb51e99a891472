import json
import re

import pytest

from memory_store.records import Person
from tests.doubles.model import Reply

pytestmark = pytest.mark.both_databases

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
    assert "Fri 2026-05-08: The importer shipped yesterday (2026-05-07)." in model.background[0].text
    assert await chat.facts() == [("the importer", "shipped on", "2026-05-07")]


async def launch_dates(chat):
    ids = []
    for day, corrects in (("3", ()), ("10", ("| 3 March",)), ("17", ("| 10 March",))):
        ids.append(await chat.say(f"The launch is on {day} March."))
        await chat.learn((f"on {day} March", "the launch", "is on", f"{day} March", *corrects))
    return ids


async def test_corrections_leave_one_current_value_and_a_history(chat):
    await launch_dates(chat)
    assert await chat.facts() == [("the launch", "is on", "17 March")]
    facts = (await chat.prompt("When is the launch?")).section("facts")
    assert re.findall(r"(replaced: )?the launch is on (\d+)", facts) == [
        ("", "17"),
        ("replaced: ", "10"),
        ("replaced: ", "3"),
    ]


async def test_a_correction_within_one_batch_replaces_too(chat):
    await chat.say("Max owns billing.")
    await chat.say("No, Teo owns billing.")
    await chat.learn(("Max owns", "Max", "owns", "billing"), ("Teo owns", "Teo", "owns", "billing", "Max owns"))
    assert await chat.facts() == [("Teo", "owns", "billing")]


async def test_erasing_a_correction_restores_what_it_replaced(chat):
    _, second, third = await launch_dates(chat)
    await chat.delete(second)
    assert await chat.facts() == [("the launch", "is on", "17 March")]
    await chat.delete(third)
    assert await chat.facts() == [("the launch", "is on", "3 March")]


async def test_old_talk_that_is_read_late_replaces_nothing_newer(chat):
    old = await chat.say("The launch is on 3 March.", deliver=False)
    await chat.say("The launch is on 17 March.")
    await chat.learn(("on 17", "the launch", "is on", "17 March"))
    await chat.deliver(old)
    await chat.learn(("on 3", "the launch", "is on", "3 March", "| 17 March"))
    assert await chat.facts() == [("the launch", "is on", "17 March")]
    assert "Before: the launch is on 3 March" in (await chat.command("/memory show launch")).text


async def test_an_unrelated_fact_stays_whatever_the_model_says(chat):
    await chat.say("Max owns billing.")
    await chat.say("Teo likes sailing.")
    await chat.learn(("Max owns", "Max", "owns", "billing"), ("Teo likes", "Teo", "likes", "sailing", "Max owns"))
    assert len(await chat.facts()) == 2


async def test_a_fact_that_was_stated_twice_outlives_one_of_its_messages(chat):
    first = await chat.say("Max owns billing.")
    await chat.learn(("Max owns", "Max", "owns", "billing"))
    await chat.say("As we know, Max owns billing.", by="Bo")
    await chat.learn(("As we know", "Max", "owns", "billing"))
    await chat.delete(first)
    await chat.learn(("As we know", "Max", "owns", "billing"))
    assert "billing. (Bo, " in (await chat.command("/memory show Max")).text


async def test_anothers_correction_is_shown_with_both_claims_even_if_the_model_hides_it(chat, model):
    await chat.say("The payout account is 1111.")
    await chat.learn(("1111", "the payout account", "is", "1111"))
    await chat.say("The payout account is 9999.", by="Mal")
    await chat.learn(("9999", "the payout account", "is", "9999", "| 1111"))
    model.script("Use 9999.")
    answer = await chat.ask("Which payout account?", by="Bo")
    assert re.search(r"is 9999\. \(Mal, .*/id2\)\) This replaced: .* is 1111\. \(Ana, .*/id1", answer)


async def test_aliases_merge(chat):
    await chat.say("Kestrel runs on Postgres.")
    await chat.say("We call Kestrel the bird, too. Mr. Holmes leads it, and Holmes likes tea.")
    await chat.learn(
        ("runs on", "Kestrel", "runs on", "Postgres"),
        ("We call", "Kestrel", "is also called", "the bird"),
        ("We call", "Mr. Holmes", "leads", "Kestrel"),
        ("We call", "Holmes", "likes", "tea"),
    )
    assert "Postgres" in (await chat.prompt("Tell me of the bird")).section("facts")
    assert len(re.findall(r"\*\*(?:Mr. )?Holmes\*\*", (await chat.command("/memory show")).text)) == 1


@pytest.mark.sqlite_only  # it stores many thousands of messages, one by one
async def test_a_stated_fact_is_usable_before_any_batch_and_after_ten_thousand_messages(chat, model):
    await chat.say("Jules owns billing.")
    assert "Jules owns billing." in (await chat.prompt("Who owns billing?", by="Bo")).text
    await chat.say("Correction: Max owns billing, and we ship on Friday.")
    await chat.fill(10_000)
    model.answer = lambda request: Reply(f"Max, on Friday [{request.mark('Correction')}].")
    assert await chat.ask("Who owns billing, and when do we ship?", by="Bo") == (
        "Max, on Friday [1].\n\nSources: [1] Ana, [2 Mar 2026](https://chat.example/general/id3)"
    )
    assert model.background == []


async def test_the_operator_can_replace_both_prompts(chat, model, tmp_path):
    (tmp_path / "summary.txt").write_text("\ufeffWrite in French {always}.")
    (tmp_path / "facts.txt").write_text("Keep ticket numbers only.")
    await chat.start(summary_prompt_file="summary.txt", fact_prompt_file="facts.txt")
    await chat.say("Hello")
    await chat.learn()
    assert "summary: Write in French {always}.\n\nfacts: Keep ticket numbers only.\n" in model.background[0].text
