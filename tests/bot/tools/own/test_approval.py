"""An operator's tool runs once, and only after the asker's button."""

import asyncio
import json
import threading

import pytest

from bot.answer.approved import CUT_SHORT, RAN_BEFORE, UNAVAILABLE
from bot.answer.delivery.offers import CALL_SECONDS, NOT_YET_RUN
from tests.doubles.chat import eventually, marker, on_disk
from tests.doubles.model import Reply
from tests.doubles.schedules import set_up, when

TABLE = '[shop]\nmodule = "shop"\nchannels = ["general", "terminal"]\n'
SHOP = """
import time

def refund(order: str) -> str:
    "Pays an order back."
    with open("ran.txt", "a") as ran:
        print(order, file=ran)
    time.sleep(60 if order == "slow" else 0)
    return f"Paid {order}."

TOOLS = [refund]
"""


def refund(*orders):
    return Reply(tools=[("refund", {"order": order}) for order in orders])


@pytest.fixture
async def ran(configure, tmp_path):
    await configure(TABLE, shop=SHOP)
    (path := tmp_path / "ran.txt").touch()
    return lambda: path.read_text().split()


async def offered(chat, *orders):
    chat.model.script(refund(*orders), "It waits.")
    asked = await chat.say("Pay my order back.", "Bo", addressed=True)
    await chat.idle()
    assert chat.room.answers(asked) == [f"It waits.\n\n{NOT_YET_RUN}"]
    return asked, *chat.room.outcomes[-len(orders) :]


@pytest.mark.both_databases
async def test_only_the_askers_press_runs_it_and_only_once_and_the_model_goes_on_from_the_result(chat, model, ran):
    asked, offer = await offered(chat, "A1")
    assert "`refund`" in offer.text and '{"order": "A1"}' in offer.text
    for by, at in (("Ana", "general"), ("Bo", "random")):
        refusal = await chat.press(offer, by, at)
        assert refusal.failed and refusal.keeps_buttons and not ran()
    await chat.start()
    model.script(refund("A1"), refund("A2"), "One is paid.", "Both are paid.")
    replies = await asyncio.gather(chat.press(offer, "Bo"), chat.press(offer, "Bo"))
    assert sorted(reply.failed for reply in replies) == [False, True] and ran() == ["A1"]
    assert "Paid A1." in model.answers[-3].text and "Paid A1." in model.answers[-1].results[0]
    await chat.press(chat.room.outcomes[-1], "Bo")
    receipts = ['Used refund with {"order": "A1"}', 'Used refund with {"order": "A2"}']
    assert chat.room.answers(asked) == ["\n\n".join(["Both are paid.", *receipts])]
    await chat.command("/lore retry", "Bo")
    assert (await chat.press(offer, "Bo")).failed and ran() == ["A1", "A2"]


async def test_a_press_while_the_answer_is_being_written_is_not_lost(chat, model, ran):
    _, first, second = await offered(chat, "A1", "A2")
    model.script(Reply("One is paid.", hold=(go := threading.Event())), "Both are paid.")
    await chat.command(first.buttons[0].command, "Bo")
    await eventually(lambda: len(model.answers) == 3)
    await chat.command(second.buttons[0].command, "Bo")
    go.set()
    await chat.idle()
    assert ran() == ["A1", "A2"] and "Paid A2." in model.answers[-1].text


async def test_a_call_that_a_restart_cuts_short_is_not_made_again(chat, ran):
    asked, offer = await offered(chat, "slow")
    await chat.command(offer.buttons[0].command, "Bo")
    await eventually(ran)
    await chat.start()
    await chat.idle()
    assert ran() == ["slow"] and CUT_SHORT in chat.room.answers(asked)[0]


async def test_the_result_is_shown_though_the_model_then_fails(chat, model, ran):
    asked, offer = await offered(chat, "A1")
    model.script(Reply(status=400))
    await chat.press(offer, "Bo")
    assert chat.room.answers(asked)[0].endswith('Used refund with {"order": "A1"}\n\nrefund: Paid A1.')


@pytest.mark.both_databases
async def test_an_offer_is_erased_with_what_it_was_written_from_and_when_it_lapses(chat, model, ran):
    secret, other = marker(), marker()
    await chat.say(f"My order is {secret}.", "Cy")
    _, offer = await offered(chat, secret)
    await chat.command(f"/memory forget {secret} confirm", "Cy")
    await chat.upkeep()
    assert (await chat.press(offer, "Bo")).failed and not on_disk(chat.folder, secret)
    model.script(refund(other), "It waits.")
    offer = await chat.command(f"/lore ask Pay {other} back.", "Bo")
    await chat.tick(chat.now + CALL_SECONDS)
    await chat.upkeep()
    assert (await chat.press(offer, "Bo")).failed and not on_disk(chat.folder, other) and not ran()


@pytest.mark.both_databases
async def test_the_smallest_edit_of_the_question_takes_its_offer(chat, ran):
    asked, offer = await offered(chat, "A1")
    await chat.edit(asked, "Pay my orders back.")
    assert (await chat.press(offer, "Bo")).failed and not ran()


@pytest.mark.both_databases
async def test_a_colleagues_small_edit_takes_only_an_offer_that_holds_the_old_word(chat, ran):
    lunch, order = await chat.say("Lunch is at teh usual place.", "Cy"), await chat.say("The other order is B27.", "Cy")
    _, kept, taken = await offered(chat, "A1", "B27")
    await chat.edit(lunch, "Lunch is at the usual place.")
    await chat.edit(order, "The other order is B28.")
    assert (await chat.press(taken, "Bo")).failed and not (await chat.press(kept, "Bo")).failed and ran() == ["A1"]


@pytest.mark.both_databases
async def test_a_call_is_not_offered_again_when_a_deletion_restarts_its_answer(chat, model, ran):
    lunch = await chat.say("Lunch is soon.", "Cy")
    asked, offer = await offered(chat, "A1")
    model.script(Reply("It is paid.", hold=(go := threading.Event())), refund("A1"), "It was done.")
    await chat.command(offer.buttons[0].command, "Bo")
    await eventually(lambda: len(model.answers) == 3)
    await chat.delete(lunch)
    go.set()
    await chat.idle()
    [answer] = chat.room.answers(asked)
    assert RAN_BEFORE.format(tool="refund") in answer and NOT_YET_RUN not in answer and ran() == ["A1"]
    assert RAN_BEFORE.format(tool="refund") in model.answers[-1].results[0]


@pytest.mark.both_databases
async def test_approving_one_call_leaves_the_later_offers_that_read_its_answer(chat, ran):
    (_, first), (_, second) = await offered(chat, "A1"), await offered(chat, "B2")
    await chat.press(first, "Bo")
    await chat.press(second, "Bo")
    assert ran() == ["A1", "B2"]


async def test_the_result_gets_a_new_post_if_the_first_answer_was_deleted(chat, model, ran):
    asked, offer = await offered(chat, "A1")
    [post] = [id_ for id_, each in chat.room.posts.items() if each.to.message_id == asked]
    await chat.inbox.deleted(chat.room.said[asked].place, [post])
    model.script("It is paid.")
    await chat.press(offer, "Bo")
    assert [id_ != post for id_, each in chat.room.posts.items() if "It is paid." in each.versions[-1]] == [True]


async def test_the_receipts_from_before_the_press_stay(chat, model, configure):
    look = "def look(who: str) -> str:\n    'Looks.'\n    return who\nTOOLS.append(look)"
    await configure(TABLE + 'unattended = ["look"]', shop=SHOP + look)
    model.script(Reply(tools=[("look", {"who": "Cy"})]), refund("A1"), "It waits.", "It is paid.")
    asked = await chat.say("Pay Cy back.", "Bo", addressed=True)
    await chat.idle()
    await chat.press(chat.room.outcomes[-1], "Bo")
    assert chat.room.answers(asked)[0].endswith('Used look with {"who": "Cy"}\n\nUsed refund with {"order": "A1"}')


async def test_a_press_says_so_if_the_operator_has_removed_every_tool(chat, configure, ran):
    _, offer = await offered(chat, "A1")
    await configure("")
    assert (await chat.press(offer, "Bo")).text == UNAVAILABLE and not ran()


async def test_a_private_question_goes_on_in_private(chat, model, ran):
    model.script(refund("A1\u202e```"), "It waits.", "It is paid.")
    offer = await chat.command("/lore ask Pay my order back.", "Bo")
    assert r"A1\u202e\u0060\u0060\u0060" in offer.text
    reply = await chat.press(offer, "Bo")
    assert reply.text == "It is paid." and reply.confidential and reply.notices[0].startswith("Used refund")
    assert "Pay my order back." in model.answers[-1].section("question") and not chat.room.posts


async def test_the_offer_of_a_private_question_is_erased_with_its_asker(chat, model, ran):
    secret = marker()
    model.script(refund(secret), "It waits.")
    offer = await chat.command(f"/lore ask Pay {secret} back.", "Bo")
    await chat.command("/memory forget-me confirm", "Bo")
    await chat.upkeep()
    assert not on_disk(chat.folder, secret) and (await chat.press(offer, "Bo")).failed and not ran()


async def test_a_tool_that_is_no_longer_granted_does_not_run(chat, configure, ran):
    asked, offer = await offered(chat, "A1")
    await configure(TABLE.replace("general", "ops"))
    await chat.press(offer, "Bo")
    assert not ran() and chat.room.answers(asked)[0].endswith(UNAVAILABLE)


async def test_a_plan_waits_for_the_button_and_a_schedule_is_not_offered_the_tool(chat, model, ran):
    plan = "#E1 = refund[A1]\n#E2 = llm[Reword: #E1]"
    model.script(plan, "It waits.", plan, "Reworded.", "It is paid.")
    await chat.ask("/lore ask rewoo Pay my order back.", "Bo")
    assert not ran() and len(model.answers) == 2
    await chat.press(chat.room.outcomes[-1], "Bo")
    assert ran() == ["A1"] and "Paid A1." in model.answers[3].text
    await set_up(chat, kind="question", time="12:00")
    assert await chat.tick(when("2026-03-02 12:00")) and "refund" not in model.answers[-1].tools


def test_the_command_line_runs_it_with_yes_and_does_not_offer_it_with_nobody_to_ask(lorebot, model, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "tools.toml").write_text(TABLE)
    env = model.env() | {"LOREBOT_TOOLS_FILE": str(tmp_path / "tools.toml")}
    assert "need --yes: refund" in lorebot("ask", "Pay it back.", env=env).stderr
    assert "refund" not in model.answers[0].tools
    model.script(refund("A1"), "It waits.", "It is paid.")
    printed = json.loads(lorebot("ask", "Pay it back.", "--yes", "--json", env=env).stdout)
    assert printed["answer"] == 'It is paid.\n\nUsed refund with {"order": "A1"}' and printed["model_calls"] == 3
