"""The `model` setting, which chooses among the operator's models."""

import time

from tests.doubles.model import Reply


async def answered_by(chat, by="Ana", at="general"):
    """Ask a question, and return the name of the model whose answer was posted."""
    chat.model.answer = chat.model.utility = lambda request: Reply(request.body["model"])
    return (await chat.ask("Who are you?", by, at)).splitlines()[0]


async def test_a_moderator_or_a_person_in_private_chooses_and_usage_goes_by_name(chat, lorebot):
    chat.now = time.time()  # `lorebot usage` goes by the real clock
    await chat.start(models="Acme/Big_1, small,,answer")
    assert "Only a moderator" in (await chat.command("/lore settings model small", "Bo")).text
    assert not (await chat.command("/lore settings model small", "Bo", "dm-bo")).failed
    assert not (await chat.command("/lore settings model acme/big_1")).failed
    asked = [await answered_by(chat), await answered_by(chat, "Bo", "dm-bo"), await answered_by(chat, at="random")]
    assert asked == ["Acme/Big_1", "small", "answer"]
    usage = lorebot("usage", "--json").stdout
    assert all(f'"model": "{name}"' in usage for name in asked)
    assert (await chat.command("/lore settings model default")).text == "`model` is now answer."
    assert await answered_by(chat) == "answer"


async def test_a_name_outside_the_list_is_refused_with_the_choices(chat):
    await chat.start(models="small")
    refusal = await chat.command("/lore settings model utility")
    assert refusal.problems == {"model": "Give one of answer, small."} and "answer, small" in refusal.text
    await chat.start(model=False)
    assert "no model to choose" in (await chat.command("/lore settings model small")).text
    assert "`model`" not in (await chat.command("/lore settings")).text
    assert (await chat.channel()).settings == {}


async def test_a_dropped_model_gives_way_to_the_default_and_the_listing_says_so(chat):
    await chat.start(models="small")
    await chat.command("/lore settings model small")
    await chat.start(models="other")
    assert await answered_by(chat) == "answer"
    assert "`model` is **answer**" in (await chat.command("/lore settings")).text
    await chat.command("/lore settings model answer")
    assert (await chat.channel()).settings == {"model": "answer"}


async def test_each_model_has_its_own_window(chat, model):
    model.pages["/v1/models"]["data"].append({"id": "small", "context_length": 4000})
    await chat.start(models="small")
    await chat.command("/lore settings model small")
    await answered_by(chat)
    await answered_by(chat, at="random")
    assert (model.background[0].body["max_tokens"], model.answers[0].body["max_tokens"]) == (1000, 8000)
