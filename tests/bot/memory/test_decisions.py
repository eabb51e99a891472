"""Facts that rest on several lines."""

import pytest

from bot.llm import tokens
from tests.doubles.model import digest

pytestmark = pytest.mark.both_databases

PROPOSAL = "What about keeping Redis with AOF?"
AGREEMENT = "OK let's go with that, have it done by the 18th"
DECISION = ("the team", "decided to keep", "Redis with AOF")


async def claim(chat, line, lines=None, **changes):
    """Summarise with a model that claims the decision from the lines that hold these words."""

    def reply(request):
        fact = dict(zip(("subject", "relation", "object"), DECISION, strict=True)) | changes
        fact |= {"line": int(request.mark(line)[1:]), "sentence": "The team keeps Redis with AOF."}
        return digest(request, [fact | ({"lines": [int(request.mark(each)[1:]) for each in lines]} if lines else {})])

    chat.model.utility = reply
    assert await chat.app.services.models.summariser.bring_up_to_date((await chat.channel()).id)
    chat.model.utility = digest


@pytest.mark.parametrize("erased", [0, 1])
@pytest.mark.parametrize(("line", "lines"), [(AGREEMENT, None), (AGREEMENT, [PROPOSAL]), (PROPOSAL, [AGREEMENT])])
async def test_a_decision_rests_on_the_proposal_and_the_agreement_and_goes_with_either(chat, line, lines, erased):
    proposal, aside = await chat.say(PROPOSAL), await chat.say("Lunch is here.", "Cy")
    agreement = await chat.say(AGREEMENT, "Bo")
    await claim(chat, line, lines, subject="we")
    await chat.delete(aside)
    assert await chat.facts() == [DECISION]
    await chat.delete((proposal, agreement)[erased])
    assert await chat.facts() == []


@pytest.mark.parametrize(("link", "shown"), [("thread", "in the thread of L1"), ("reply_to", "replying to L1")])
async def test_a_proposal_from_an_earlier_batch_is_shown_with_its_answer(chat, model, link, shown):
    proposal = await chat.say(PROPOSAL)
    await chat.fill(40)
    await chat.learn()
    await chat.say("do it", "Cy", **{link: proposal})
    await claim(chat, ": do it")
    assert PROPOSAL in model.background[-1].section("earlier")
    assert f"Cy ({shown}), Mon 2026-03-02: do it" in model.background[-1].section("messages")
    assert await chat.facts() == [DECISION]
    await chat.delete(proposal)
    assert await chat.facts() == []


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "by", "changes"),
    [
        (PROPOSAL, "Lunch is here.", "Bo", {}),
        (PROPOSAL, "Is that ok?", "Bo", {}),
        (PROPOSAL, "okay", "Ana", {}),
        (PROPOSAL, "okay", "alertbot", {}),
        (PROPOSAL, AGREEMENT, "Bo", {"object": "Redis with Sentinel"}),
        (PROPOSAL, AGREEMENT, "Bo", {"subject": "Acme"}),
        ("Redis with AOF crashed.", "okay", "Bo", {}),
        ("Shall we keep Redis with AOF? Disks are cheap.", "hello", "Bo", {}),
    ],
)
async def test_what_was_not_agreed_is_dropped(chat, first, second, by, changes, named):
    await chat.say(first)
    await chat.say(second, by)
    await claim(chat, f": {second}", [first] if named else None, **changes)
    assert await chat.facts() == []


@pytest.mark.parametrize("lines", [None, [PROPOSAL]])
async def test_agreement_in_another_thread_settles_nothing(chat, lines):
    queue, lunch = await chat.say("The queue is slow."), await chat.say("Pizza?")
    await chat.say(PROPOSAL, thread=queue)
    await chat.say(AGREEMENT, "Bo", thread=lunch)
    await claim(chat, AGREEMENT, lines)
    assert await chat.facts() == []


async def test_agreeing_with_the_bot_yields_no_fact(chat, model):
    model.script(PROPOSAL)
    await chat.ask("Any ideas for the queue?")
    await chat.say(AGREEMENT, "Bo")
    await claim(chat, AGREEMENT, ["Any ideas"])
    assert await chat.facts() == []


@pytest.mark.parametrize(("answer", "subject"), [("Max", "Max"), ("I do", "Bo")])
async def test_a_short_answer_rests_on_its_question(chat, answer, subject):
    await chat.say("Who owns billing?")
    await chat.say(answer, "Bo")
    await chat.learn((f": {answer}", subject, "owns", "billing"))
    assert await chat.facts() == [(subject, "owns", "billing")]


async def test_facts_may_spell_out_what_the_talk_abbreviates(chat):
    await chat.say("want to get postgres to 17, starting in sept")
    await chat.say("does sinch do delivery receipts", "Bo")
    await chat.say("yep")
    facts = [("Sinch", "supports", "delivery receipts"), ("the Postgres 17 upgrade", "starts in", "September")]
    await chat.learn((": yep", *facts[0]), ("want to", *facts[1]))
    assert await chat.facts() == facts


async def test_long_threads_stay_within_a_small_window(chat, model):
    await chat.start(model_window=2048)
    roots = [await chat.say(f"Topic {n}: " + "many words " * 200) for n in range(8)]
    await chat.learn()
    for root in roots:
        await chat.say(AGREEMENT, "Bo", thread=root)
    await chat.learn()
    assert any("Topic" in job.section("earlier") for job in model.background if AGREEMENT in job.text)
    assert max(tokens.count(job.text) for job in model.background) <= 1536
