"""The language of commands' replies and announcements, with catalogues that only mark each text."""

import re
from dataclasses import replace

import pytest

from adapters.discord import writing
from bot import commands
from bot.commands.home import Press
from bot.config.channel_settings import ChannelSettings
from bot.memory.fact_lines import labelled, labelled_for_model
from bot.translation import speaking
from tests.doubles.chat import person, place
from tests.doubles.translation import mark_translations


@pytest.fixture(autouse=True)
def catalogues(monkeypatch):
    mark_translations(monkeypatch, lambda language, text: f"{language}«{text}{'·' * (len(text) // 2)}»")


async def choose(chat, language, by="Ana"):
    return await chat.command(f"/lore settings language {language}", by, f"dm-{by}")


async def test_a_language_set_in_a_direct_message_holds_at_once_and_everywhere(chat):
    assert (await choose(chat, "de")).text.startswith("de«`language` is now de.")
    assert (await chat.command("/memory opt-in")).text.startswith("de«You had not opted out.")
    assert (await chat.command("/memory opt-in", "Bo")).text == "You had not opted out."
    assert (await choose(chat, "default")).text == "`language` is now not set."


async def test_somebody_who_opted_out_has_their_language_kept_without_their_name(chat):
    await chat.command("/memory opt-out")
    await choose(chat, "de")
    store, ana = chat.store, person("Ana")
    (direct,) = await store.channels.directs_of(chat.room.name, ana.id)
    assert (await store.channels.member(direct.id, ana.id)).name == ana.id != ana.name


@pytest.mark.parametrize("line", ["/memory pause", "/memory reset confirm", "/lore settings auto_answer on"])
async def test_a_reply_is_in_the_callers_language_and_its_announcement_in_the_channels(chat, line):
    await choose(chat, "de")
    await chat.command("/lore settings language fr")
    reply = await chat.command(line)
    assert reply.text.startswith("de«") and "fr«" not in reply.text
    assert reply.announcement.startswith("fr«Ana ") and "de«" not in reply.announcement


@pytest.mark.parametrize("change", ["window many", "window 0", "web maybe", "escalate_to some body"])
async def test_a_refused_value_is_explained_in_the_callers_language(chat, change):
    await choose(chat, "de")
    (remedy,) = (await chat.command(f"/lore settings {change}")).problems.values()
    assert re.match("de«(Give de«|Mention one person)", remedy)


async def test_the_form_is_translated_and_the_models_fields_stay_english(chat):
    await choose(chat, "de")
    form = (await chat.command("/lore settings")).form
    assert all(field.label.startswith("de«") and field.hint.startswith("de«") for field in form.fields)
    with speaking("de"):
        assert ChannelSettings.model_fields["model"].description == "The model that answers"


async def test_the_home_page_is_in_the_persons_language(chat):
    await choose(chat, "de")
    home = await chat.inbox.commands.home(chat.room, place("dm-Ana"), person("Ana"), Press("/memory done 1", 999))
    assert home.reply.text.startswith("de«")


@pytest.mark.parametrize("line", ["/lore help", "/lore settings"])
async def test_a_longer_translation_reaches_discord_whole(chat, line):
    await choose(chat, "de")
    reply = await chat.command(line)
    *earlier, last = messages = list(writing.messages_for(reply, "1"))
    assert earlier and all(len(each["content"]) <= 2000 for each in messages)
    assert " ".join(each["content"] for each in messages).split() == reply.text.split()
    assert ("view" in last) == bool(reply.form)


async def test_a_facts_label_is_translated_for_people_and_not_for_the_model(chat):
    await chat.say("Ana chose Postgres")
    await chat.learn(("Postgres", "Ana", "chose", "Postgres"))
    (fact,) = await chat.store.facts.latest((await chat.channel()).id, 1)
    fact = replace(fact, kind="decision")
    with speaking("de"):
        assert labelled(fact, "x").startswith("de«Decision: x") and labelled_for_model(fact, "x") == "Decision: x"


async def test_where_replies_are_public_only_a_confidential_one_is_in_the_callers_language(chat):
    await choose(chat, "de")
    await chat.command("/lore settings language fr")
    await chat.say("The door is blue.")
    chat.room.replies_in_private = False
    for line, language in ("/lore help", "fr«"), ("/memory export-me", "de«"), ("/memory forget door", "de«"):
        typed = replace(commands.parse(place("general"), person("Ana"), line), message_id="typed")
        assert (await chat.inbox.commands.run(chat.room, typed)).text.startswith(language)


async def test_a_language_without_a_catalogue_is_said_to_have_none(chat):
    assert "not translated" in (await choose(chat, "Italian")).text
    assert "not translated" not in (await choose(chat, "Francais")).text
