"""`/lore settings`, typed and as a form submits it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config import forms
from bot.config.channel_settings import ChannelSettings
from bot.messages import Invocation
from tests.doubles.chat import person, place


async def submit(chat, by="Ana", at="general", **answers):
    form = Invocation(place=place(at), person=person(by), command="/lore settings", argument=forms.submission(answers))
    return await chat.inbox.commands.run(chat.room, form)


async def stored(chat, at="general"):
    return (await chat.channel(at)).settings


async def test_anyone_gets_the_list_and_a_moderator_the_form_with_everyday_settings_first(chat):
    listing, offer = await chat.command("/lore settings", "Bo"), await chat.command("/lore settings")
    assert listing.form is None and not listing.buttons and listing.text == offer.text
    everyday, advanced = listing.text.split("Advanced:")
    assert "`instructions` is **not set**" in everyday and "`mode`" in advanced and "`memory`" in advanced
    assert {field.name for field in offer.form.fields} == ChannelSettings.model_fields.keys() - {"my_channels"}
    assert offer.form.fields[0].name == "instructions" and offer.form.fields[-1].advanced


async def test_the_terminal_gets_the_list_alone(chat):
    chat.room.is_chat_service = False
    listing = await chat.command("/lore settings")
    assert "`window` is **5**" in listing.text and listing.form is None and not listing.buttons


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("instructions Call it ACME_Corp, and x=1 - OK?", {"instructions": "Call it ACME_Corp, and x=1 - OK?"}),
        ("Language = Brazilian Portuguese", {"language": "Brazilian Portuguese"}),
        ("memory Summary buffer", {"memory": "summary-buffer"}),
        ("token-limit=1,500", {"token_limit": 1500}),
        ("follow_threads YES", {"follow_threads": True}),
        ("follow_threads false", {"follow_threads": False}),
        ("follow_threads Asker", {"follow_threads": "asker"}),
        ("window 5", {"window": 5}),
    ],
)
async def test_typed_text_stays_as_it_is_and_other_values_may_be_loose(chat, line, settings):
    assert not (await chat.command(f"/lore settings {line}")).failed
    assert await stored(chat) == settings


async def test_a_form_keeps_words_that_typing_gives_a_meaning(chat):
    await submit(chat, language="default", instructions="Ask first:\n\n  they must  confirm")
    assert await stored(chat) == {"language": "default", "instructions": "Ask first:\n\n  they must  confirm"}
    assert "with a full stop" in (await chat.command("/lore settings instructions They must confirm")).text


async def test_a_form_that_is_filled_to_its_limits_is_taken(chat):
    text = "a" + "\t" * 798 + "z"
    assert not (await submit(chat, instructions=text, language="x" * 40, memory="knowledge-graph")).failed
    assert (await stored(chat))["instructions"] == text


@given(st.text())
def test_any_text_survives_submission(text):
    assert forms.answers_in(forms.submission({"instructions": text})) == {"instructions": text}


async def test_a_change_of_instructions_is_announced_as_text(chat):
    reply = await submit(chat, instructions="Link [this](x) **always**", window="8")
    assert reply.announcement == r"Ana changed my instructions for this channel to: Link \[this\](x) \*\*always\*\*"
    assert (await submit(chat, instructions="Link [this](x) **always**", window="9")).announcement is None
    assert "Ana removed my" in (await chat.command("/lore settings instructions default")).announcement


async def test_each_bad_value_is_named_with_its_remedy_and_nothing_is_written(chat):
    reply = await submit(chat, at="private", mode="react", window="", language="x" * 41, shared="on", web="maybe")
    assert reply.failed and "`window` cannot be empty. Give a whole number from 1 to 100." in reply.text
    assert reply.problems.keys() == {"window", "language", "shared", "web"}
    assert reply.problems["language"] == "Give at most 40 characters."
    assert reply.problems["web"] == "Give one of auto, on, off."
    assert await stored(chat, "private") == {}


@pytest.mark.parametrize("argument", ["window", "instructions =", '{"colour":"red"}', '{"window":[]}', "{", "7"])
async def test_what_is_no_setting_and_value_gets_the_names(chat, argument):
    assert "`retention_days`" in (await chat.command(f"/lore settings {argument}")).text


async def test_a_retention_waits_for_its_answer_and_what_came_with_it_does_not(chat):
    question = await submit(chat, retention_days="30", instructions="Always confirm")
    assert await stored(chat) == {"instructions": "Always confirm"} and "instructions" in question.announcement
    assert "after 30 days" in (await chat.command(question.buttons[0].command)).announcement
    assert not (await submit(chat, retention_days="30")).buttons
    assert "no time limit" in (await submit(chat, retention_days="0")).announcement


async def test_a_longer_retention_needs_no_answer_and_a_shorter_one_does(chat):
    await chat.command("/lore settings retention_days 30 confirm")
    longer = await submit(chat, retention_days="90")
    assert not longer.buttons and "Erased" not in longer.text and "after 90 days" in longer.announcement
    question = await submit(chat, retention_days="60")
    assert "Only a moderator" in (await chat.command(question.buttons[0].command, "Bo")).text
    assert await stored(chat) == {"retention_days": 90}
