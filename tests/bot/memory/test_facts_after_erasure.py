"""The facts and links that remain, or are drawn again, after an edit or erasure."""

import asyncio
import json
import threading

import pytest

from memory_store.erasure.expiring import DAY
from tests.bot.memory.test_links import JULES, MAX, finding, read, state
from tests.doubles.chat import eventually
from tests.doubles.model import Reply, claim, digest, is_linking, linked

pytestmark = pytest.mark.both_databases


def code_in(request):
    return "4821" if "4821" in request.text else "4937"


async def test_a_small_edit_reaches_a_colleagues_fact_that_holds_the_old_word(chat, model):
    said = await chat.say("The door code is 4821.", "Bo")
    await chat.say("I will put that on the wiki.")

    def reply(r):
        return linked(r) if is_linking(r) else digest(r, [claim(r, "I will put", "Ana", "posts", code_in(r))])

    model.utility = reply
    await read(chat)
    await chat.edit(said, "The door code is 4937.")
    await read(chat)
    assert await chat.facts() == [("Ana", "posts", "4937")]


async def test_a_batch_is_read_again_if_an_earlier_line_is_edited_meanwhile(chat, model):
    proposal, go = await chat.say("Shall we set the door code to 4821?", "Bo"), threading.Event()
    await read(chat)
    await chat.say("Yes, do that.")

    def reply(r):
        facts = [claim(r, [f"code to {code_in(r)}", "Yes, do"], "the door code", "is", code_in(r))]
        return Reply(json.dumps({"summary": "A code.", "facts": facts}), hold=go)

    model.utility, calls = reply, len(model.background)
    reading = asyncio.create_task(read(chat))
    await eventually(lambda: len(model.background) > calls)
    await chat.edit(proposal, "Shall we set the door code to 4937?")
    go.set()
    await reading
    await read(chat)
    assert await chat.facts() == [("the door code", "is", "4937")]


async def test_erasing_the_person_that_a_correction_names_restores_what_it_replaced(chat):
    await chat.say("Hello.", "Max")
    await chat.fill(8)
    await read(chat)
    await state(chat, JULES)
    await state(chat, MAX, ("replaces", JULES))
    await chat.command("/memory forget-me confirm", "Max")
    await read(chat)
    assert await chat.facts() == [JULES]


async def test_a_fact_that_went_as_a_repetition_is_drawn_again_beside_the_others_of_its_message(chat, model):
    question, search = await chat.say("Does Jules own billing?", "Bo"), ("Teo", "owns", "search")
    await chat.say("Jules owns billing, and Teo owns search.")
    model.utility = finding([JULES, search])
    await read(chat)
    await chat.delete(question)
    await read(chat)
    assert set(await chat.facts()) == {JULES, search}


async def test_a_finished_task_stays_closed_when_its_batch_is_read_again(chat, model):
    def reply(r):
        if is_linking(r):
            return linked(r, [("by Friday", "replaces", "by Monday"), ("finished", "closes", "by Friday")])
        said = r.section("messages")
        days = [day for day in ("by Monday", "by Friday") if day in said]
        tasks = [claim(r, day, "Ana", "will", f"send the report {day}", kind="task") for day in days]
        return digest(
            r, [claim(r, "Done!", "Ana", "finished", "the report", kind="done")] if "Done!" in said else tasks
        )

    model.utility = reply
    await chat.say("I will send the report by Monday.")
    await read(chat)
    lunch = await chat.say("Lunch is at Luigi's.", "Bo")
    await chat.fill(6)
    await chat.say("Make that by Friday.")
    await chat.fill(6)
    await read(chat)
    assert "by Friday" in (await chat.command("/memory todo")).text
    await chat.say("Done!")
    await read(chat)
    chat.now += 8 * DAY
    await chat.delete(lunch)
    await read(chat)
    assert "report" not in (await chat.command("/memory todo")).text
