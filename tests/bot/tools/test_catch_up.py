import pytest

from tests.bot.memory.test_tasks import decision, draw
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
    assert "I kept nothing from Mon 2 Mar 2026, 10:00 to Tue 3 Mar 2026" in answer and "a shorter period" in answer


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


async def join(chat, *channels):
    chat.room.members = {name: {"ana"} for name in channels}
    await chat.command("/lore settings my_channels on", at="dm-ana")


async def in_private(chat, model, **arguments):
    model.script(Reply(tools=[("catch_up", {"since": "2026-03-03"} | arguments)]), "Here it is.")
    answer = await chat.ask("What did I miss?", at="dm-ana")
    return answer, model.answers[-1].results[0]


async def test_in_private_mentions_come_first_and_a_busy_channel_leaves_room_for_the_others(chat, model):
    for at in ("general", "private-leads", "private-board"):
        await chat.say("Hello.", "Bo", at)
    chat.now += DAY
    await chat.say("The budget is frozen.", "Bo", "private-leads")
    await chat.say("The secret news.", "Bo", "private-board")
    await chat.say("@Ana please sign the lease.", "Bo")
    await chat.say("Bananas are in the kitchen.", "Bo")
    await chat.fill(500)
    await join(chat, "general", "private-leads")
    answer, result = await in_private(chat, model)
    mentions, _, rest = result.partition("In #general:")
    assert "sign the lease" in mentions and "Bananas" not in mentions and "sign the lease" not in rest
    assert "budget is frozen" in rest.partition("In #private-leads:")[2] and "secret" not in result
    assert "kept nothing" not in answer and "main conversations of #general, and" in answer
    _, result = await in_private(chat, model, channel="#private-leads")
    assert "budget is frozen" in result and "the lease" not in result
    assert (await in_private(chat, model, channel="private-board"))[1].startswith("Error")


async def test_channels_without_room_are_named(chat, model):
    await chat.start(context_tokens=2000)
    chat.now += DAY
    names = [f"team-{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    for name in names:
        await chat.fill(2, name)
    await join(chat, *names)
    answer, result = await in_private(chat, model)
    left_out = [name for name in names if f"In #{name}:" not in result]
    assert 0 < len(left_out) < len(names) and f"no room for #{', #'.join(left_out[:3])}" in answer


async def test_a_private_digest_reads_what_its_creator_may_read_when_it_runs(chat, model):
    await join(chat, "private-board")
    await set_up(chat, "Ana", "dm-ana", text="This week's news?", kind="question", time="16:00", repeat="fri")
    await chat.say("We chose osprey.", "Bo", "private-leads")
    await chat.say("We chose heron.", "Bo", "private-board")
    chat.room.members = {"private-leads": {"ana"}}
    calls = [("catch_up", {"since": "2026-03-02"})]
    model.answer = lambda r: Reply("That was all.") if r.results else Reply(tools=calls)
    await chat.tick(when("2026-03-06 16:00"))
    (result,) = model.answers[-1].results
    assert "osprey" in result and "heron" not in result


async def test_without_a_model_mentions_come_first_and_every_channel_has_its_turn(chat):
    await chat.start(model=False)
    await chat.say("We moved the *launch* to the ninth of April.", "Bo")
    await chat.say("@Ana please sign the lease.", "Bo", "private-leads")
    await join(chat, "general", "private-leads")
    answer = await chat.ask("What did I miss?", at="dm-ana")
    assert answer.index("sign the lease") < answer.index("the launch to") and answer.count("the lease") == 1


@pytest.mark.parametrize("with_model", [True, False])
async def test_an_early_incident_outlasts_later_chatter(chat, model, with_model):
    await chat.start(model=with_model, context_tokens=3000)
    chat.now += DAY
    thread = await chat.say("Die Kasse ist seit neun Uhr ausgefallen, niemand kann bezahlen.", "Bo")
    await chat.say("Ursache war ein abgelaufenes Zertifikat, ich habe es erneuert.", "Cy", thread=thread)
    for _ in range(4):
        await chat.say("danke", "Bo", thread=thread)
    chat.now += DAY
    await chat.fill(100)
    shown = (await catch_up(chat, model, since="2026-03-03"))[1] if with_model else await chat.ask("What did I miss?")
    assert "Zertifikat" in shown


async def test_a_short_decision_that_is_a_fact_comes_before_longer_talk(chat, model):
    await chat.start(context_tokens=3000)
    chat.now += DAY
    await chat.say("Kafka it is", "Bo")
    await draw(chat, decision("Kafka it is", "Kafka"))
    for _ in range(40):
        await chat.say(f"I walked past the {marker()} bakery this morning, and the queue went round the corner.", "Cy")
    _, result = await catch_up(chat, model, since="2026-03-03")
    assert "Decision: The team uses Kafka." in result and result.count("bakery") < 40


async def test_a_long_period_gives_facts_as_they_stand_and_the_summaries_of_shared_channels(chat, model):
    await chat.command("/lore settings shared on", at="eng")
    for at, choice in (("eng", "Kafka"), ("eng", "Pulsar"), ("private-board", "Osprey")):
        await chat.say(f"{choice} it is", "Bo", at)
        earlier = {"Pulsar": "Kafka", "Osprey": "Pulsar"}.get(choice)
        links = [(f"uses {choice}", "replaces", f"uses {earlier}")] if earlier else []
        await draw(chat, decision(f"{choice} it is", choice), links=links, at=at)
    await chat.say("The till has been down since nine, and nobody can pay: its certificate has expired.", "Cy")
    await chat.fill(300)
    _, result = await catch_up(chat, model, since="2026-03-02")
    assert "Since replaced: The team uses Kafka." in result and "Decision: The team uses Pulsar." in result
    assert "In #eng:\n<summary>" in result and "certificate" in result and "Osprey" not in result
