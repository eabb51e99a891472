import threading

import pytest

from bot.config.settings import Settings
from memory_store.answers.usage import Use
from tests.doubles.chat import eventually
from tests.doubles.model import Reply

pytestmark = pytest.mark.both_databases

QUOTING = "I am quoting what I remember"


@pytest.fixture(autouse=True)
async def known(chat):
    for at in ("general", "random"):
        await chat.say("The osprey server is in Lyon.", by="Cy", at=at)


async def spend(chat, payer, tokens):
    await chat.store.usage.settle("", [payer], Use(None, "answers", "answer", 1, tokens, 0))


async def test_a_hasty_asker_is_told_once_and_gets_quotations_until_they_slow_down(chat, model):
    await chat.start(questions_per_minute=2)
    answers = [await chat.ask("Where is the osprey?", at=at) for at in ("general", "random", "general", "general")]
    assert len(model.answers) == 2 and "more than 2 questions" in answers[2] and "Lyon" in answers[2]
    assert answers[3].startswith(QUOTING)
    assert (await chat.ask("Where is the osprey?", by="Bo")).startswith("Noted")
    chat.now += 60
    assert (await chat.ask("Where is the osprey?")).startswith("Noted")


@pytest.mark.parametrize(
    ("payer", "whose", "others"),
    [("all", "My", [0, 0]), ("channel 1", "This channel's", [0, 1]), ("person test ana", "Your", [1, 0])],
)
async def test_a_spent_budget_is_told_once_outlives_a_restart_and_ends_at_midnight(chat, model, payer, whose, others):
    await spend(chat, payer, 5_000_000)
    assert (await chat.ask("Where is the osprey?")).startswith(f"{whose} budget of tokens for today is used up")
    await chat.start()
    await chat.command("/memory forget-me confirm")
    assert (await chat.ask("Where is the osprey?")).startswith(QUOTING) and not model.answers
    assert "0 model calls" in (await chat.command("/lore why")).text
    asked = [await chat.ask("Where is the osprey?", by="Bo"), await chat.ask("Where is the osprey?", at="random")]
    assert [answer.startswith("Noted") for answer in asked] == others
    chat.now += 86_400
    assert (await chat.ask("Where is the osprey?")).startswith("Noted")


async def test_a_budget_holds_when_many_ask_at_once(chat, model):
    await chat.start(daily_tokens=100_000, answer_tokens=50)
    await spend(chat, "all", 97_000)
    model.script(Reply("Noted.", hold=(hold := threading.Event())))
    ids = [await chat.say("Where is the osprey?", by=f"P{n}", addressed=True) for n in range(20)]
    await eventually(lambda: model.answers)
    hold.set()
    await chat.idle()
    answers = [chat.room.answers(id_)[0] for id_ in ids]
    assert 1 < len(model.answers) < 15 and await chat.store.usage.spent("all") <= 100_000
    assert sum("used up" in answer for answer in answers) == 1 and all("Noted" in a or "Lyon" in a for a in answers)


async def test_background_work_counts_and_leaves_room_for_questions(chat, model):
    await chat.fill(30)
    await chat.upkeep()
    assert await chat.store.usage.spent("channel 1") == 100 * len(model.background) > 0
    await spend(chat, "channel 1", 1_600_000)
    jobs = len(model.background)
    await chat.fill(30)
    await chat.upkeep()
    assert len(model.background) == jobs and (await chat.ask("Well?")).startswith("Noted")
    chat.now += 86_400
    await chat.upkeep()
    assert len(model.background) > jobs


async def test_a_call_that_the_service_refuses_costs_nothing(chat, model):
    model.script(Reply(status=500))
    await chat.ask("Well?")
    assert await chat.store.usage.spent("all") == 0


async def test_usage_shows_this_channel_by_purpose_with_its_cost(chat):
    await chat.start(prices="answer=1000/10000", currency="EUR")
    await chat.ask("Well?", at="random")
    await chat.ask("Well?")
    await chat.command("/memory show")
    text = (await chat.command("/lore usage")).text
    assert "Your budget: 200 of 500,000" in text and "My budget: 300 of 5,000,000" in text
    assert text.endswith("- Answers: 100 tokens in 1 call, costing 0.19 EUR\n- Memory: 100 tokens in 1 call")


def test_a_budget_may_be_written_as_people_write_numbers():
    assert {Settings(LOREBOT_DAILY_TOKENS=n).daily_tokens for n in ("1,000,000", "1.000.000", "1_000_000")} == {10**6}


async def test_a_limit_that_was_told_in_private_is_still_news_to_the_channel(chat):
    await spend(chat, "all", 5_000_000)
    assert "used up" in (await chat.command("/lore ask Where is the osprey?")).text
    assert "used up" in await chat.ask("Where is the osprey?", by="Bo")


@pytest.mark.parametrize(
    ("reply", "least"),
    [(Reply("<think>Hm", finish="length"), 8000), (Reply("word " * 1000, finish=None, piece=5000), 1000)],
)
async def test_what_a_failed_call_wrote_is_paid_for(chat, model, reply, least):
    model.script(reply)
    assert QUOTING in await chat.ask("Where is the osprey?")
    assert sum(use.written for use in await chat.store.usage.since(1)) >= least


async def test_what_a_call_sets_aside_soon_lapses_unless_its_process_lives(chat, model, monkeypatch):
    monkeypatch.setattr("bot.llm.daily_budget._RENEWAL_SECONDS", 0.02)
    usage, renew, renewals = chat.store.usage, chat.store.usage.renew, []

    async def renew_while_alive(*arguments):
        renewals.append(await renew(*arguments) if alive else None)

    async def is_held_a_minute_later():
        chat.now += 60
        before = len(renewals)
        await eventually(lambda: len(renewals) > before + 1)
        return bool(await usage.hold("other", {"all": 9000}, 2000, 0, 0))

    alive = True
    monkeypatch.setattr(usage, "renew", renew_while_alive)
    model.script(Reply("Slow.", hold=(hold := threading.Event())))
    await chat.say("Well?", addressed=True)
    await eventually(lambda: model.answers)
    held = [await is_held_a_minute_later()]
    alive, before = False, len(renewals)
    await eventually(lambda: len(renewals) > before)
    held.append(await is_held_a_minute_later())
    hold.set()
    assert held == [True, False]


async def test_being_forgotten_keeps_the_count_of_questions_for_its_minute_only(chat, model):
    await chat.start(questions_per_minute=2)
    for _ in range(2):
        await chat.ask("Where is the osprey?", by="Cy")
    await chat.command("/memory forget-me confirm", by="Cy")
    assert await chat.store.channels.member((await chat.channel()).id, "cy") is None
    assert "more than 2 questions" in await chat.ask("Where is the osprey?", by="Cy")
    chat.now += 61
    assert await chat.store.usage.has_expired()
    await chat.store.usage.tidy()
    assert not await chat.store.usage.has_expired()
    assert (await chat.ask("Where is the osprey?", by="Cy")).startswith("Noted")
