import pytest

from tests.doubles.chat import marker
from tests.doubles.model import Reply
from tests.doubles.schedules import set_up, when

pytestmark = pytest.mark.both_databases

DAY = 86_400


async def catch_up(chat, model, **period):
    model.script(Reply(tools=[("catch_up", period)]), "Here it is.")
    answer = await chat.ask("What did I miss?")
    return answer, model.answers[-1].results[0]


async def test_a_quiet_period_is_given_word_for_word(chat, model):
    for text in ("Monday's news.", "Tuesday's news.", "Wednesday's news."):
        await chat.say(text, by="Bo")
        await chat.say("The secret news.", at="private-board")
        chat.now += DAY
    _, result = await catch_up(chat, model, since="2026-03-03", until="2026-03-03")
    assert "Tuesday's news" in result and "[m" in result and result.count("news") == 1


async def test_a_busy_period_is_covered_whole_by_summaries_with_messages_to_cite(chat, model):
    words = [marker() for _ in range(6)]
    for word in words:
        await chat.say(f"We decided on {word}.", by="Bo")
        await chat.fill(120)
        assert await chat.app.services.models.summariser.bring_up_to_date((await chat.channel()).id)
        chat.now += DAY
    answer, result = await catch_up(chat, model, since="2026-03-03")
    assert [word in result for word in words] == [False, *[True] * 5]
    assert "<summary>" in result and "[m" in result and answer == "Here it is."


async def test_gaps_are_stated_whatever_the_model_says(chat, model):
    await chat.say("Before.")
    await chat.command("/memory pause")
    chat.now += DAY
    await chat.command("/memory resume")
    await chat.fill(500)
    answer, _ = await catch_up(chat, model, since="2026-03-02")
    assert "I kept nothing from Mon 2026-03-02 10:00 to Tue 2026-03-03" in answer and "with no summary yet" in answer


@pytest.mark.parametrize("period", [{}, {"since": "last week"}, {"since": "2027-01-01"}, {"since": "0001-01-01"}])
async def test_a_bad_period_goes_back_to_the_model(chat, model, period):
    assert (await catch_up(chat, model, **period))[1].startswith("Error")


async def test_a_scheduled_digest_cites_the_week_and_is_charged_to_its_creator(chat, model):
    await set_up(chat, text="This week's decisions?", kind="question", time="16:00", repeat="fri")
    said = await chat.say("We decided on Postgres.", by="Cy")
    calls = [("catch_up", {"since": "2026-03-02"})]
    model.answer = lambda r: Reply(f"Postgres [{r.mark('Postgres')}].") if r.results else Reply(tools=calls)
    (digest,) = await chat.tick(when("2026-03-06 16:00"))
    assert "Postgres" in digest and f"/{said}" in digest and await chat.store.usage.spent("person test bo") == 200
