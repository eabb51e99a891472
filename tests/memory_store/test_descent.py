"""What each kind of erasure reaches, and what it spares."""

import asyncio
import json
import threading

import pytest

from bot.context.turns import WITHDRAWN
from memory_store.database.connections import column
from memory_store.erasure.expiring import DAY, WEEK
from tests.doubles.chat import eventually
from tests.doubles.files import image
from tests.doubles.model import Reply

pytestmark = pytest.mark.both_databases


async def texts(chat, rows="messages WHERE author_id IS NULL", what="text"):
    return await chat.store.channels._connections.read(lambda db: column(db, f"SELECT {what} FROM {rows} ORDER BY 1"))


def summarising(text):
    return lambda request: Reply(json.dumps({"summary": text(request) if callable(text) else text}))


@pytest.fixture
async def told(chat, model):
    """Bo's secret has passed through a summary into three replies. None of its words is its own."""
    await chat.say("Bo, the charity run for diabetes is on Sunday")
    secret = await chat.say("I have diabetes", by="Bo")
    model.utility = summarising(lambda request: "Bo has diabetes." if "have diabetes" in request.text else "Builds.")
    await chat.fill(130)
    await chat.upkeep()
    await chat.command("/lore settings recall off")
    model.script("Bo has diabetes.", "Somebody avoids sugar.", "It is noon.")
    for question in ("Catering?", "Cake?", "Time?"):
        assert "I have diabetes" not in (await chat.prompt(question)).text
    return secret


@pytest.mark.parametrize("command", ["/memory forget-me confirm", "/memory forget diabetes confirm"])
async def test_asking_to_forget_reaches_every_descendant(chat, told, command):
    await chat.command(command, by="Bo")
    assert await texts(chat) == [] and "Bo has diabetes." not in await texts(chat, "summaries")


async def test_a_deletion_reaches_what_repeats_it_and_forget_me_then_the_paraphrase(chat, told):
    await chat.delete(told)
    assert await texts(chat) == ["It is noon.", "Somebody avoids sugar."]
    await chat.command("/memory forget-me confirm", by="Bo")
    assert await texts(chat) == []


async def test_a_chain_holds_when_a_row_in_it_is_erased_for_another_reason(chat, told):
    await chat.delete("id3")  # in the same summary
    await chat.upkeep()
    assert "Somebody avoids sugar." in await texts(chat)
    await chat.command("/memory forget diabetes confirm", by="Bo")
    assert await texts(chat) == []


async def test_no_record_is_left_when_all_is_erased(chat, told):
    await chat.delete(told)
    await chat.command("/memory reset confirm")
    assert await texts(chat, "descent", "kind") == []


async def test_a_deletion_takes_every_reply_that_read_it_and_the_prompt_says_so(chat, model):
    model.script("Before.", "Soon.", "Fine.")
    await chat.ask("Hello?")
    read = await chat.say("The launch is in spring.", by="Bo")
    await chat.ask("When?")
    await chat.delete(read)
    assert await texts(chat) == ["Before."]
    assert (await chat.prompt("And?")).text.count(WITHDRAWN) == 1


async def test_a_deletion_takes_the_reply_that_read_its_fact(chat, model):
    said = await chat.say("Jules owns billing.", by="Bo")
    await chat.learn(("Jules owns", "Jules", "owns", "billing"))
    await chat.fill(30)
    await chat.command("/lore settings recall off")
    await chat.learn()
    chat.now += 2 * DAY
    model.script("Him.")
    assert "Jules owns billing" in (await chat.prompt("Who owns billing?")).text
    await chat.delete(said)
    assert await texts(chat) == [] and await chat.facts() == []


@pytest.mark.parametrize("at", ["general", "dm-ana"])
async def test_deleting_a_question_takes_the_later_replies_of_its_conversation_alone(chat, model, at):
    for setting in ("memory window", "window 1", "recall off"):
        await chat.command(f"/lore settings {setting}", at=at)
    model.script("Zero.", "One.", "Two.", "Three.", "Elsewhere.")
    await chat.ask("Hello?", at=at)
    asked = await chat.say("Plan my leave", at=at, addressed=True)
    await chat.idle()
    await chat.ask("Go on", at=at)
    assert "my leave" not in (await chat.prompt("More", at=at)).text
    await chat.ask("What is new?", by="Cy")
    await chat.delete(asked)
    assert await texts(chat) == ["Elsewhere.", "Zero."]


async def test_a_spared_reply_reaches_only_its_own_conversation(chat, model, told):
    await chat.delete(told)
    assert "avoids sugar" not in (await chat.prompt("News?", by="Cy")).text
    assert "avoids sugar" in (await chat.prompt("Again?")).text


async def test_spared_replies_and_those_written_from_them_go_when_a_week_old(chat, model, told):
    await chat.delete(told)
    model.script("Unrelated.", "Derived.")
    await chat.ask("News?", by="Cy")
    chat.now += 2 * DAY
    await chat.ask("Again?", thread="id135")
    assert "Somebody avoids sugar." in model.answers[-1].text
    chat.now += WEEK - 2 * DAY - 100
    assert not (await chat.store.erasure.old_descendants()).replies
    chat.now += 100
    assert await chat.store.erasure.has_old_descendants()
    await chat.store.erasure.old_descendants()
    assert await texts(chat) == ["Derived.", "Unrelated."]
    chat.now += 2 * DAY
    await chat.store.erasure.old_descendants()
    assert await texts(chat) == ["Unrelated."] and await texts(chat, "expiring", "kind") == []


async def test_a_descendant_that_is_a_week_old_goes_at_once(chat, told):
    chat.now += WEEK
    await chat.delete(told)
    assert await texts(chat) == []


async def test_a_post_is_still_known_by_what_it_cited_after_its_text_has_gone(chat, model):
    said = await chat.say("The launch is in spring.", by="Bo")
    model.script("Soon [m1].")
    await chat.ask("When?")
    await chat.edit(said, "The launch is off.")
    assert await texts(chat) == [] and f"general/{said}" in (await chat.command("/lore why")).text


async def test_posting_and_deleting_touches_nothing_that_was_written_before(chat, model):
    model.utility = summarising("The team discussed builds.")
    model.script("You discussed builds.")
    await chat.ask("News?")
    await chat.fill(200)
    await chat.upkeep()
    before = await texts(chat, "summaries", "id"), await texts(chat)
    await chat.delete(await chat.say("as discussed, lunch?", by="Bo"))
    assert (await texts(chat, "summaries", "id"), await texts(chat)) == before


async def test_removing_a_data_source_reaches_a_reply_that_only_read_another(chat, model, tmp_path):
    (path := tmp_path / "pay.csv").write_text("name,pay\nBo,4100\n")
    model.script("Before.")
    await chat.ask("Hello?")
    await chat.add_data("pay", path)
    model.script("Bo earns a lot.", "More than most.")
    await chat.ask("What is Bo's pay?")
    await chat.ask("Is that so?")
    await chat.command("/lore data remove pay confirm")
    assert await texts(chat) == ["Before."]


@pytest.mark.parametrize(("at", "read"), [("general", False), ("dm-ana", True)])
async def test_only_a_direct_conversation_is_summarised_with_the_bots_replies(chat, model, at, read):
    await chat.ask("Name a colour, since I like paint.", at=at)
    await chat.learn(at=at)
    assert ("reply0001" in model.background[-1].text) == read


@pytest.mark.parametrize("new", ["I cant come.", "I stay."])
async def test_any_edit_has_its_facts_and_summary_written_again_after_a_moment(chat, model, new):
    said, other = await chat.say("I can come.", by="Bo"), await chat.say("Teh end.")
    await chat.learn(("can come", "Bo", "can", "come"))
    await chat.edit(said, new)
    await chat.edit(other, "The end.")
    assert await chat.facts() == [] and await texts(chat, "summaries") == []
    assert await chat.store.messages.being_edited() == [(await chat.channel()).id]
    chat.now, calls = chat.now + 10, len(model.background)
    assert await chat.store.messages.being_edited() == []
    await chat.upkeep()
    [rewrite] = model.background[calls:]
    assert new in rewrite.text and "The end." in rewrite.text


async def test_a_spelling_fix_in_a_correction_does_not_bring_the_old_fact_back(chat):
    await chat.say("Jules owns billing.")
    correction = await chat.say("From now on Max owns billing, teh whole of it.")
    await chat.learn(("Jules owns", "Jules", "owns", "billing"), ("Max owns", "Max", "owns", "billing", "Jules owns"))
    await chat.edit(correction, "From now on Max owns billing, the whole of it.")
    assert await chat.facts() == []
    await chat.learn(("Max owns", "Max", "owns", "billing", "Jules owns"))
    assert await chat.facts() == [("Max", "owns", "billing")]


async def test_a_summary_that_was_begun_before_a_small_edit_is_written_again(chat, model):
    said, release = await chat.say("I can come.", by="Bo"), threading.Event()
    model.utility = lambda r: Reply(json.dumps({"summary": "No." if "cant come" in r.text else "Yes."}), hold=release)
    work = asyncio.create_task(chat.app.services.models.summariser.bring_up_to_date((await chat.channel()).id))
    await eventually(lambda: model.background)
    await chat.edit(said, "I cant come.")
    release.set()
    await work
    assert await texts(chat, "summaries") == ["No."]


async def test_an_edit_during_a_pause_erases_the_old_text_and_keeps_no_new(chat):
    message = await chat.say("the vault is open")
    await chat.command("/memory pause")
    await chat.edit(message, "the vault is not open")
    assert await chat.search("vault") == []


@pytest.mark.parametrize(("new", "left"), [("room 15 after lunch", ["Bring a pen."]), ("room 14", [])])
async def test_a_small_edit_takes_the_replies_that_cite_or_hold_it_and_a_larger_all_readers(chat, model, new, left):
    message = await chat.say("We meet in room 14 after lunch.", by="Bo")
    model.script("Upstairs [m1].", "It is 14, I think.", "Bring a pen.")
    for question in ("Where?", "Which?", "Anything else?"):
        await chat.ask(question)
    await chat.edit(message, f"We meet in {new}.")
    assert await texts(chat) == left


async def answering_from_an_edited_summary(chat, model, told, reply):
    """Edit the secret while an answer that has read only its summary is held. Return what lets that go on."""
    model.answer, calls = lambda _: Reply(reply, hold=release), len(model.answers)
    release = threading.Event()
    chat.now += 2 * DAY
    await chat.say("Any news?", by="Cy", addressed=True)
    await eventually(lambda: model.answers[calls:])
    assert "Bo has diabetes." in model.answers[-1].text and "I have" not in model.answers[-1].text
    await chat.edit(told, "I had diabetes")
    assert "Bo has diabetes." not in await texts(chat, "summaries")
    return release


@pytest.mark.parametrize(("reply", "is_kept"), [("Mind the cake.", True), ("They have it.", False)])
async def test_a_small_edit_stops_no_answer_and_then_treats_it_like_a_stored_one(chat, model, told, reply, is_kept):
    (await answering_from_an_edited_summary(chat, model, told, reply)).set()
    await chat.idle()
    assert len(model.answers) == 4 and reply in chat.room.ever_shown and (reply in await texts(chat)) == is_kept
    assert await texts(chat, "outdated", "kind") == []
    await chat.command("/memory forget-me confirm", by="Bo")
    assert await texts(chat) == []


async def test_a_deletion_after_a_small_edit_stops_the_answer(chat, model, told):
    release = await answering_from_an_edited_summary(chat, model, told, "Mind the cake.")
    await chat.delete(told)
    release.set()
    await chat.idle()
    assert len(model.answers) == 5 and "Bo has diabetes." not in model.answers[-1].text


async def test_spelling_fixes_restart_no_answer_and_deletions_use_up_no_attempts(chat, model):
    talk = [
        await chat.say(f"teh order of {what}", by="Bo") for what in ("figs", "tea", "jam", "nuts", "rye", "oil", "ham")
    ]
    model.answer = lambda _: Reply("A lock.", hold=release)
    release, question = threading.Event(), await chat.say("What is a mutex?", addressed=True)
    await eventually(lambda: model.answers)
    for id_ in talk:
        await chat.edit(id_, chat.room.said[id_].message.text.replace("teh", "the"))
    for n, id_ in enumerate(talk[1:], 1):
        await eventually(lambda n=n: len(model.answers) == n)
        await chat.delete(id_)
    await eventually(lambda: len(model.answers) == len(talk))
    release.set()
    await chat.idle()
    assert chat.room.answers(question) == ["A lock."] and len(model.answers) == len(talk)


async def test_removing_a_document_reaches_a_reply_that_only_names_it(chat, model):
    await chat.add_documents({"layoffs.md": "Trains are booked through Railhub."})
    model.script("Hello.", Reply(tools=[("search_documents", {})]), "There is Layoffs.md.")
    assert "layoffs" not in (await chat.prompt("Hello?")).text
    await chat.ask("What is there?")
    assert "layoffs.md" in model.answers[-1].text and "Railhub" not in model.answers[-1].text
    await chat.command("/lore docs remove layoffs.md confirm")
    assert await texts(chat) == ["Hello."]


async def test_forgetting_an_image_reaches_a_later_reply_that_saw_it(chat, model):
    await chat.start(context_tokens=1100)
    await chat.command("/lore settings recall off")
    root = await chat.say("Look.", by="Bo")
    await chat.ask("My scan.", by="Cy", thread=root, files={"scan.png": image()})
    for n in range(30):
        await chat.say(f"Status {n}: the nightly build finished without any trouble.", by="Bo", thread=root)
    request = await chat.prompt("Is it bright?", thread=root)
    assert request.images and await texts(chat)
    await chat.command("/memory forget-me confirm", by="Cy")
    assert await texts(chat) == []
