"""Whose language the words around an answer are in. The catalogue is a stand-in that marks each text."""

import pytest

from bot.access import NOT_YOU
from bot.jobs.withdrawing import WITHDRAWN, withdraw_posts
from bot.outage import report_delay
from bot.platform import Address
from bot.schedules.wording import FULL, MOST_PER_CHANNEL
from bot.tools.schedule import NOT_SET
from memory_store.records import Channel, DiskFull
from tests.bot.commands.test_withdrawing import citing
from tests.doubles.chat import eventually, place
from tests.doubles.invented_keys import github_token
from tests.doubles.model import Reply
from tests.doubles.schedules import REPORT, add_sales, schedules, set_up, when
from tests.doubles.translation import mark_translations


@pytest.fixture(autouse=True)
async def german_channel_and_french_bo(chat, monkeypatch):
    mark_translations(monkeypatch, lambda language, text: f"⟦{language} {text}⟧")
    await chat.store.channels.configure((await chat.channel()).id, {"language": "de"})
    chat.room.locales["bo"] = "fr"


def assert_sent_english(model):
    assert model.answers and not [each.text for each in model.answers if "⟦" in each.text]


async def test_sources_are_translated_and_the_remembered_turn_is_not(chat, model):
    await chat.say("The vault is painted green.", "Cy")
    model.answer = citing("painted green", "Green ")
    answer = await chat.ask("What colour is the vault?", "Bo")
    assert "⟦de Sources:⟧" in answer and "2. März 2026" in answer
    assert "Green" in (await chat.prompt("Are you sure?", "Bo")).text
    assert_sent_english(model)


async def test_a_direct_conversation_keeps_its_english_name_for_the_model(chat, model):
    model.script(Reply(tools=[("search_memory", {"author": "Zed"})]), "No idea.")
    await chat.ask("Where is the osprey?", "Bo", "dm-bo")
    assert "this conversation" in model.answers[-1].results[0]
    assert_sent_english(model)
    await chat.start(model=False)
    assert "⟦fr this conversation⟧" in await chat.ask("Where is the heron?", "Bo", "dm-bo")


async def test_a_report_is_offered_in_german_and_told_to_the_model_in_english(chat, model, tmp_path):
    await add_sales(chat.app.services, tmp_path)
    schedules(model, REPORT)
    await chat.ask("Please schedule that: Revenue", "Bo")
    offer = chat.room.outcomes[-1]
    assert "⟦de every Montag⟧" in offer.text and "⟦de It does not depend on the day of the run.⟧" in offer.text
    assert offer.buttons[0].label == "⟦de Schedule⟧"
    assert "Mon 9 Mar 2026, 09:00 UTC" in model.answers[-1].results[0]
    await chat.press(offer, "Bo")
    assert "⟦de Scheduled by Bo⟧" in (await chat.tick(when("2026-03-09 09:00")))[0]
    assert "Mon 9 Mar 2026, 09:00 UTC" in model.answers[-1].text
    assert_sent_english(model)


async def test_a_refused_schedule_is_worded_for_each_reader(chat, model):
    answer = await set_up(chat, text="Sum up #secret", kind="question", time="9")
    assert "⟦de Nothing was scheduled, since it could not read #secret.⟧" in answer
    assert "could not read #secret" in model.answers[-1].results[0]
    assert_sent_english(model)


async def test_a_failed_call_that_is_made_good_leaves_no_notice(chat, model):
    schedules(model, {"text": "Lunch"}, {"text": "Lunch", "time": "12:00"})
    assert NOT_SET not in await chat.ask("Remind us of lunch.")


@pytest.mark.parametrize(("at", "language"), [("general", "de"), ("dm-bo", "fr")])
async def test_a_reminder_is_in_the_language_of_those_who_see_it(chat, at, language):
    await set_up(chat, at=at, time="12:00")
    (post,) = await chat.tick(when("2026-03-02 12:00"))
    assert f"**⟦{language} Reminder from Bo⟧**: Send the report" in post


async def test_a_withdrawn_answer_is_in_the_channels_language(chat, model):
    await chat.say("The vault opens with osprey.", "Bo")
    model.answer = citing("opens with osprey", "Osprey ")
    asked = await chat.say("What opens the vault?", addressed=True)
    await chat.idle()
    await chat.press(await chat.command("/memory forget-me", "Bo"), "Bo")
    await withdraw_posts(chat.store, chat.room)
    assert chat.room.answers(asked) == [f"⟦de {WITHDRAWN}⟧"]


@pytest.mark.parametrize(("in_private", "language"), [(True, "fr"), (False, "de")])
async def test_a_refusal_and_a_delay_are_in_the_language_of_those_who_see_them(chat, in_private, language):
    chat.room.replies_in_private = in_private
    await chat.start(deny="person:bo")
    await chat.ask("Well?", "Bo")
    assert (await eventually(lambda: chat.room.outcomes))[0].text == f"⟦{language} {NOT_YOU}⟧"
    to = Address(Channel.unstored(place("general")), "id1", person_id="bo")
    await report_delay(chat.store, chat.room, to, DiskFull("full"))
    assert chat.room.outcomes[-1].text.startswith(f"⟦{language} My disk is full")


async def test_the_author_of_a_secret_is_told_in_their_own_language(chat):
    chat.room.replies_in_private = False
    await chat.say(f"Use {github_token()}", "Bo")
    assert (await eventually(lambda: chat.room.outcomes))[0].text.startswith("⟦fr I masked a secret")


async def test_a_models_failure_is_translated(chat, model):
    model.script(Reply(status=404, error={"message": "no such model"}))
    assert (await chat.ask("Where is the osprey?")).startswith("⟦de The model was not found.⟧")


def test_the_refusal_of_one_schedule_too_many_names_the_limit():
    assert f" {MOST_PER_CHANNEL} schedules" in FULL
