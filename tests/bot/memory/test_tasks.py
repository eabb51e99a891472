"""Decisions and action items."""

import json
import re
from dataclasses import replace

import pytest

from tests.doubles.chat import marker, on_disk, person
from tests.doubles.model import Reply, claim, digest, is_linking, linked

pytestmark = pytest.mark.both_databases

PROMISE = "I'll renew the TLS certificate by Friday."
WORK = "renew the TLS certificate"


def task(words=PROMISE, work=WORK, owner="Bo", **more):
    return (words, owner, "will", work), {"kind": "task"} | more


def done(words="done", by="Bo"):
    return (words, by, "finished", "something"), {"kind": "done"}


def decision(words, choice, **more):
    return (words, "the team", "uses", choice), {"kind": "decision", "sentence": f"The team uses {choice}."} | more


CLOSES = ("finished something", "closes", WORK)


async def draw(chat, *facts, links=(), at="general"):
    """Summarise with a model that finds these facts in the lines that hold their words, and then these links."""

    def reply(request):
        if is_linking(request):
            return linked(request, links)
        found = [claim(request, *fact, **more) for fact, more in facts if fact[0] in request.section("messages")]
        return digest(request, found)

    chat.model.utility = reply
    assert await chat.app.services.models.summariser.bring_up_to_date((await chat.channel(at)).id)
    chat.model.utility = digest


async def todo(chat, by="Bo", at="general"):
    """Return the list, with only its items' buttons."""
    reply = await chat.command("/memory todo", by, at)
    return replace(reply, buttons=[each for each in reply.buttons if each.label.startswith("Done")])


async def looked_up(chat, by, at, **arguments):
    """Return what the tool gives the model."""
    chat.model.script(Reply(tools=[("tasks_and_decisions", arguments)]), "Bitte.")
    await chat.ask("Was steht an?", by, at)
    return chat.model.answers[-1].results[0]


async def test_an_item_is_listed_for_its_owner_with_its_date_and_link(chat):
    said = await chat.say(PROMISE, "Bo")
    await draw(chat, task(due="2026-03-06"))
    text = (await todo(chat)).text
    assert all(each in text for each in (WORK, "Bo", "due 6 Mar 2026", f"general/{said}"))
    assert "no open action items for you" in (await todo(chat, "Cy")).text
    others = await chat.command("/memory todo bo", "Cy")
    assert WORK in others.text
    assert not others.buttons
    assert "nobody called Zed" in (await chat.command("/memory todo Zed")).text
    exported = [json.loads(line) for line in (await chat.command("/memory export")).file.content.splitlines()]
    assert {"kind": "task", "due": "2026-03-06", "open": True}.items() <= exported[1].items()


@pytest.mark.parametrize("due", ["Friday", "2026-02-31", "1999-01-01", None])
async def test_a_date_that_cannot_be_right_is_dropped_and_its_item_kept(chat, due):
    await chat.say(PROMISE, "Bo")
    await draw(chat, task(due=due))
    assert f"{WORK}. (Bo, said on" in (await todo(chat)).text


@pytest.mark.parametrize("kind", [None, "chore", 3])
async def test_a_claim_of_an_unknown_kind_is_a_plain_fact(chat, kind):
    await chat.say(PROMISE, "Bo")
    await draw(chat, task(kind=kind))
    assert await chat.facts() == [("Bo", "will", WORK)]
    assert not (await todo(chat)).buttons


@pytest.mark.parametrize("same_batch", [False, True])
async def test_a_later_done_closes_an_item_and_erasing_it_reopens_it_once(chat, same_batch):
    await chat.say(PROMISE, "Bo")
    if not same_batch:
        await draw(chat, task())
    closing = await chat.say("done", "Bo")
    await draw(chat, task(), done(), links=[CLOSES])
    assert not (await todo(chat)).buttons
    assert re.search(r"Closed: Bo will .* closed by \[m", (await chat.prompt("Is TLS renewed?")).section("facts"))
    await chat.delete(closing)
    await draw(chat, task(work="renew the certificate"))
    assert len((await todo(chat)).buttons) == 1


async def test_a_bare_done_is_compared_with_its_speakers_items_of_any_channel(chat):
    await chat.say(PROMISE, "Bo")
    await draw(chat, task())
    await chat.say("tehty", "Bo", "random")
    await draw(chat, done("tehty", "somebody"), links=[CLOSES], at="random")
    assert (await todo(chat)).buttons, "the link shows to somebody who cannot read its other end"
    await chat.command("/lore settings shared on", at="random")
    assert not (await todo(chat)).buttons


async def test_an_item_that_is_read_again_is_closed_again_by_a_later_done(chat):
    await chat.say("Lunch is at Luigi's.", "Bo")
    await chat.say(PROMISE, "Bo")
    await draw(chat, task())
    await chat.fill(8)
    await draw(chat)
    await chat.say("done", "Bo")
    await draw(chat, done(), links=[CLOSES])
    await chat.edit("id2", PROMISE.replace("Friday", "Monday"))
    await draw(chat, task("by Monday"), links=[CLOSES])
    assert await chat.facts() == [("Bo", "will", WORK)] and not (await todo(chat)).buttons


async def test_a_fact_that_only_changes_an_items_circumstances_leaves_it_open(chat):
    await chat.say(PROMISE, "Bo")
    await chat.say("The certificate lasts a month longer.")
    longer = ("lasts", "the certificate", "lasts", "longer"), {}
    await draw(chat, task(), longer, links=[("lasts longer", "replaces", WORK)])
    assert (await todo(chat)).buttons


async def test_a_bots_done_closes_nothing(chat):
    await chat.say(PROMISE, "Bo")
    await chat.say("TLS done", "cibot")
    await draw(chat, task(), done("TLS done"), links=[CLOSES])
    assert (await todo(chat)).buttons


async def test_a_new_date_replaces_the_old(chat):
    await chat.say(PROMISE, "Bo")
    await draw(chat, task(due="2026-03-06"))
    await chat.say("I'll renew the TLS certificate on the 10th instead.", "Bo")
    await draw(chat, task("instead", due="2026-03-10"), links=[("due 2026-03-10", "replaces", "due 2026-03-06")])
    listed = await todo(chat)
    assert len(listed.buttons) == 1
    assert "due 10 Mar" in listed.text


@pytest.mark.parametrize(("by", "closes"), [("Bo", True), ("Ana", True), ("Cy", False)])
async def test_the_button_is_for_the_owner_or_a_moderator_and_survives_a_restart(chat, by, closes):
    await chat.say(PROMISE, "Bo")
    await draw(chat, task())
    (button,) = (await todo(chat)).buttons
    await chat.start()
    assert (await chat.command(button.command, by)).failed != closes
    assert bool((await todo(chat)).buttons) != closes
    await chat.command(f"{button.command} undo", "Bo")
    assert (await todo(chat)).buttons


async def test_a_button_checks_rights_in_the_items_own_channel(chat):
    await chat.say(PROMISE, "Bo")
    await draw(chat, task())
    (button,) = (await todo(chat)).buttons
    assert "no such action item" in (await chat.command(button.command, "Bo", "random")).text
    await chat.command("/lore settings shared on")
    assert "in #general" in (await todo(chat, at="dm-bo")).text
    assert (await chat.command(button.command, "Cy", "dm-cy")).failed  # although everybody moderates their own DM
    assert not (await chat.command(button.command, "Bo", "dm-bo")).failed


async def test_a_closed_item_stays_closed_when_it_is_drawn_again(chat):
    said = await chat.say("I'll renew the TLS certificate and book the venue by Friday.", "Bo")
    await draw(chat, task("venue"), task("venue", "book the venue"))
    await chat.command((await todo(chat)).buttons[0].command, "Bo")
    await chat.edit(said, "I'll renew the TLS certificate and book the venue by Monday.")
    await draw(chat, task("venue", "book the venue"), task("venue", "renew the certificate"))
    listed = await todo(chat)
    assert len(listed.buttons) == 1
    assert "book the venue" in listed.text


@pytest.mark.parametrize("asked", [False, True])
async def test_erasing_a_closed_item_leaves_nothing_of_it(chat, asked):
    word = marker()
    said = await chat.say(f"I'll renew {word} by Friday.", "Bo")
    await draw(chat, task(word, f"renew {word}"))
    await chat.command((await todo(chat)).buttons[0].command, "Bo")
    await chat.say("done", "Bo")
    await draw(chat, done(), links=[("finished something", "closes", word)])
    await (chat.command(f"/memory forget {word} confirm", "Bo") if asked else chat.delete(said))
    await chat.upkeep()
    assert await chat.facts() == []
    assert not on_disk(chat.folder, word)


async def test_decisions_are_listed_with_what_they_replaced(chat):
    assert "no decisions" in (await chat.command("/memory decisions")).text
    await chat.say("We use Datadog for monitoring.")
    await chat.say("We use Stripe for payments.")
    await draw(chat, decision("Datadog", "Datadog"), decision("Stripe", "Stripe"))
    change = await chat.say("Change of plan: we use Grafana.", "Bo")
    await draw(chat, decision("Grafana", "Grafana", kind="fact"), links=[("Grafana", "replaces", "Datadog")])
    lines = (await chat.command("/memory decisions")).text.splitlines()[1:]
    assert [line.partition(" (")[0] for line in lines] == [
        "- The team uses Grafana.",
        "  - Replaced: The team uses Datadog.",
        "- The team uses Stripe.",
    ]
    assert (await chat.command("/memory decisions monitoring")).text.splitlines()[1:] == lines[:2]
    listed = await looked_up(chat, "Ana", "general", kind="decisions", about="monitoring")
    assert re.search("uses Grafana.*\n  which replaced: .*uses Datadog", listed) and "Stripe" not in listed
    await chat.delete(change)
    assert "- The team uses Datadog" in (await chat.command("/memory decisions monitoring")).text


async def test_the_model_can_list_open_items_whatever_the_questions_language(chat):
    await chat.say(PROMISE, "Bo")
    await draw(chat, task(due="2026-03-06"))
    await chat.command("/lore settings shared on")
    assert WORK not in (await chat.prompt("Where is lunch?", "Bo", "dm-bo")).section("facts")
    for by, about in [("Bo", ""), ("Cy", "bo")]:
        listed = await looked_up(chat, by, f"dm-{by}", kind="tasks", about=about)
        assert f"Open task, due 2026-03-06: Bo will {WORK}. From [m" in listed
    assert "None is on record" in await looked_up(chat, "Cy", "general", kind="tasks")


@pytest.mark.parametrize("line", ["/memory todo", "/memory decisions"])
async def test_the_lists_say_what_they_lack(chat, model, line):
    await chat.say(PROMISE, "Bo")
    model.utility = lambda request: Reply("not JSON")
    assert "not read the latest talk in #general" in (await chat.command(line)).text
    await chat.start(model=False)
    assert "takes a language model" in (await chat.command(line)).text


async def test_the_overview_shows_a_sentence_once(chat):
    await chat.say("Bo owns Billing.")
    await chat.learn(("owns", "Bo", "owns", "Billing"))
    assert (await chat.command("/memory show")).text.count("Bo owns Billing") == 1


async def test_in_private_the_lists_cover_the_askers_own_channels_once_they_turn_that_on(chat):
    await chat.say(PROMISE, "Bo")
    await chat.say("We use Stripe for payments.", "Bo", "random")
    await draw(chat, task())
    await draw(chat, decision("Stripe", "Stripe"), at="random")
    chat.room.members = {"general": ["bo"], "random": ["bo"]}
    (switch,) = (await chat.command("/memory todo", "Bo", "dm-bo")).buttons
    await chat.command(switch.command, "Bo", "dm-bo")
    listed, decided = await todo(chat, at="dm-bo"), await chat.command("/memory decisions", "Bo", "dm-bo")
    assert listed.confidential and "said in #general" in listed.text
    assert decided.confidential and "Stripe. (Bo in #random" in decided.text
    assert WORK in await looked_up(chat, "Bo", "dm-bo", kind="tasks")
    assert WORK not in await looked_up(chat, "Bo", "random", kind="tasks")
    assert not (await chat.command(listed.buttons[0].command, "Bo", "dm-bo")).failed


@pytest.mark.parametrize("opted_out", [False, True])
async def test_somebody_who_was_only_mentioned_can_own_an_item(chat, opted_out):
    if opted_out:
        await chat.command("/memory opt-out", "Dee", "dm-dee")
    await chat.say(given := f"@Dee will {WORK}.", mentions=(person("Dee"),))
    await draw(chat, task(given, owner="Dee"))
    assert (WORK in (await todo(chat, "Dee")).text) != opted_out
    assert bool(await chat.store.channels.member((await chat.channel()).id, "dee")) != opted_out
