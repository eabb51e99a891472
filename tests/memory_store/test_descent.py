"""What each kind of erasure reaches, and what it spares."""

import json
import random
import threading

import pytest

from memory_store.database.connections import column
from tests.doubles.chat import Chat, eventually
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


async def test_a_deletion_takes_the_replies_that_cite_or_answer_it(chat, model):
    cited = await chat.say("The launch is in spring.", by="Bo")
    model.script("Soon [m1].", "Yes.", "No.")
    await chat.ask("When?")
    asked = await chat.say("Really?", addressed=True)
    await chat.idle()
    await chat.ask("Lunch?")
    await chat.delete(cited, asked)
    assert await texts(chat) == ["No."]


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


async def test_a_spelling_fix_in_a_correction_leaves_the_new_fact(chat):
    await chat.say("Jules owns billing.")
    correction = await chat.say("From now on Max owns billing, teh whole of it.")
    await chat.learn(("Jules owns", "Jules", "owns", "billing"), ("Max owns", "Max", "owns", "billing", "Jules owns"))
    await chat.edit(correction, "From now on Max owns billing, the whole of it.")
    assert await chat.facts() == [("Max", "owns", "billing")]
    await chat.edit(correction, "From now on Maxi owns billing, the whole of it.")
    await chat.learn()
    assert await chat.facts() == [("Jules", "owns", "billing")]


async def test_during_a_pause_a_spelling_fix_is_applied_and_an_addition_is_not(chat):
    message = await chat.say("teh vault is open")
    await chat.command("/memory pause")
    await chat.edit(message, "the vault is open")
    await chat.edit(message, "the vault is open and empty")
    assert await chat.search("vault") == ["the vault is open"]


async def test_an_edit_erases_what_repeats_the_old_value_and_spares_the_rest(chat, model):
    message = await chat.say("We meet in room 14 after lunch.", by="Bo")
    model.script("It is 14, I think, though I may well be quite wrong.", "Bring a pen.")
    await chat.ask("Where?")
    await chat.ask("Anything else?")
    await chat.edit(message, "We meet in room 15 after lunch.")
    assert await texts(chat) == ["Bring a pen."]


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


async def test_fixing_the_spelling_of_one_message_in_twenty_costs_nothing(tmp_path, model):
    async def run(folder, share):
        (tmp_path / folder).mkdir()
        chat, chance, said = await Chat(tmp_path / folder, model).start(), random.Random(1), []
        calls, edits = len(model.background), 0
        for n in range(160):
            word = chance.choice(["teh", "recieve", "tomorow", "wiht"])
            said.append(await chat.say(f"Note {n} on {word} plan", by="Bo", addressed=not n % 20))
            chat.now += 1
            if chance.random() < 0.05 and (earlier := chat.room.said[chance.choice(said)].message) and share:
                right = {"teh": "the", "recieve": "receive", "tomorow": "tomorrow", "wiht": "with"}
                chat.now, edits = chat.now - 1, edits + 1
                await chat.edit(earlier.id, " ".join(right.get(each, each) for each in earlier.text.split()))
            await chat.idle()
            if not n % 10:
                await chat.upkeep()
        outcome = len(model.background) - calls, len(await texts(chat))
        await chat.stop()
        return edits, outcome

    (_, plain), (edits, edited) = await run("plain", False), await run("edited", True)
    assert edits >= 6 and edited == plain and plain[0] > 4 and plain[1] == 8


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
