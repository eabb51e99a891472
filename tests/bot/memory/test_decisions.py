"""Facts that rest on several lines."""

import pytest

from bot.llm import tokens
from tests.doubles.model import claim, digest

pytestmark = pytest.mark.both_databases

PROPOSAL = "What about keeping Redis with AOF?"
AGREEMENT = "OK let's go with that, have it done by the 18th"
DECISION = ("the team", "decided to keep", "Redis with AOF")


async def agree(chat, *lines):
    """Summarise with a model that draws the decision from the lines that hold these words."""
    chat.model.utility = lambda request: digest(request, [claim(request, lines, *DECISION)])
    assert await chat.app.services.models.summariser.bring_up_to_date((await chat.channel()).id)
    chat.model.utility = digest


@pytest.mark.parametrize("erased", [0, 1])
async def test_a_decision_rests_on_the_proposal_and_the_agreement_and_goes_with_either(chat, erased):
    proposal, aside = await chat.say(PROPOSAL), await chat.say("Lunch is here.", "Cy")
    agreement = await chat.say(AGREEMENT, "Bo")
    await agree(chat, AGREEMENT, PROPOSAL)
    assert "(Bo, " in (await chat.command("/memory show Redis")).text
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
    await agree(chat, PROPOSAL, ": do it")
    assert PROPOSAL in model.background[-1].section("earlier")
    assert f"Cy ({shown}), Mon 2026-03-02: do it" in model.background[-1].section("messages")
    assert await chat.facts() == [DECISION]
    await chat.delete(proposal)
    assert await chat.facts() == []


async def test_lines_that_were_read_before_yield_no_fact_by_themselves(chat):
    proposal = await chat.say(PROPOSAL)
    await chat.learn()
    await chat.say("Lunch is here.", "Bo", thread=proposal)
    await agree(chat, PROPOSAL)
    assert await chat.facts() == []


async def test_long_threads_stay_within_a_small_window(chat, model):
    await chat.start(model_window=2048)
    roots = [await chat.say(f"Topic {n}: " + "many words " * 200) for n in range(8)]
    await chat.learn()
    for root in roots:
        await chat.say(AGREEMENT, "Bo", thread=root)
    await chat.learn()
    assert any("Topic" in job.section("earlier") for job in model.background if AGREEMENT in job.text)
    assert max(tokens.count(job.text) for job in model.background) <= 1536
