"""Autocomplete and choices in slash commands."""

from dataclasses import replace
from typing import get_args

from bot.commands.ask import ASK
from bot.commands.command import Prefix
from bot.config.modes import Mode
from tests.doubles.discord import response


async def offered(bot, line, typed="", by="ana", at="general"):
    """The values by their labels."""
    bot.team.type(line, typed, by, at)
    await bot.settle()
    choices = list(bot.team.interactions.values())[-1]["response"]["data"]["choices"]
    assert len(choices) <= 25 and all(0 < len(text) <= 100 for choice in choices for text in choice.values())
    return {choice["name"]: choice["value"] for choice in choices}


async def test_settings_offer_their_names_and_then_their_values_within_discords_limits(offline_bot, model):
    bot = await offline_bot.start(LOREBOT_MODELS=",".join(["x" * 100, *(f"m{n}" for n in range(30)), "small"]))
    assert list(await offered(bot, "/lore settings", "foll")) == ["follow_threads"]
    assert len(await offered(bot, "/lore settings", "model")) == 25
    (chosen,) = (await offered(bot, "/lore settings", "model  SMA")).values()
    assert (await bot.command("/lore settings", change=chosen))[0].text == "`model` is now small."
    assert model.answers == model.background == []


async def test_a_long_name_is_shortened_and_still_removes_its_document(bot, team):
    await bot.ask("", attachments=[team.file(f"{'n' * 120}.md", b"The vault is called osprey.")])
    (chosen,) = (await offered(bot, "/lore docs", "nnn")).values()
    assert (await bot.command("/lore docs", change=chosen, confirm=True))[0].text.startswith("Removed nnn")


async def test_nothing_is_offered_if_the_rights_cannot_be_checked(bot, team):
    team.intercept = lambda _, path, __: "/members/" in path and response({"code": 50001, "message": "No"}, 403)
    assert await offered(bot, "/lore settings") == {}


async def test_a_prefix_is_an_option_with_choices_that_goes_before_the_argument(offline_bot, team, model, monkeypatch):
    argument = replace(ASK.argument, prefix=Prefix("mode", "How to answer", get_args(Mode)))
    monkeypatch.setattr("adapters.discord.commands.COMMANDS", [replace(ASK, argument=argument)])
    bot = await offline_bot.start()
    (ask,) = [command for group in team.commands for command in group["options"]]
    assert [choice["value"] for choice in ask["options"][1]["choices"]] == list(get_args(Mode))
    model.script("Plan: Think.\n#E1 = llm[Think]", "Because.")
    (reply,) = await bot.command("/lore ask", question="Why?", mode="rewoo")
    assert reply.text.startswith("Because.") and len(model.answers) == 3 and "rewoo Why" not in model.answers[0].text
