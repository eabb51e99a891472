"""Whose language the adapters' own words and the receipts of files are in."""

import json

import pytest

from adapters.discord import registration
from bot.access import NOT_HERE
from bot.datasets import catalogue, showing
from bot.datasets.results import Result
from bot.documents import adding
from bot.translation import speaking
from tests.adapters.discord import scene
from tests.adapters.discord.conftest import library_options  # noqa: F401
from tests.adapters.slack.conftest import offline, slack, team  # noqa: F401
from tests.adapters.slack.team import eventually
from tests.doubles.discord import response
from tests.doubles.slack import BOT
from tests.doubles.translation import mark_translations

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def marked(monkeypatch):
    mark_translations(monkeypatch)


@pytest.fixture
async def discord_bot(model):
    """Not yet started. Ana's Discord is in German."""
    bot = scene.Bot(scene.Team(), model)
    bot.team.locales["ana"] = "de"
    yield bot
    await bot.stop()
    bot.team.close()


async def test_on_slack_the_inviters_locale_picks_the_language_of_the_notice(team):
    team.slack.locales |= {"ana": "de-DE", "bo": "fr-FR"}
    await team.event({"type": "member_joined_channel", "user": BOT, "channel": "C0GENERAL", "inviter": "U0BO"})
    (notice,) = await eventually(team.notices)
    assert notice.startswith("fr«From now on I remember") and "de«" not in notice


async def test_on_slack_a_persons_locale_picks_the_language_of_a_commands_reply(team):
    team.slack.locales["ana"] = "de-DE"
    await team.say("Hello.")
    assert "de«The file is in our direct messages.»" in await team.command("/memory export")
    assert "«" not in await team.command("/lore help", "bo")


async def test_the_home_tab_is_in_its_readers_language(team):
    team.slack.locales["bo"] = "fr-FR"
    await team.event({"type": "app_home_opened", "tab": "home", "user": "U0BO"})
    view = await eventually(lambda: team.slack.homes.get("U0BO"))
    assert "fr«What I can do»" in json.dumps(view, ensure_ascii=False)


async def test_a_receipt_is_in_the_channels_language_and_what_is_stored_or_prompted_in_english(team, model):
    await team.say("Hello.")
    await team.command("/lore settings language fr")
    file = team.slack.file("plan.md", b"The launch is in May.")
    ts = await team.ask("When is the launch?", subtype="file_share", files=[file])
    assert "fr«Added plan.md to this channel's documents: fr«1 passage».»" in team.answers(ts)[0]
    assert "fr«" not in model.answers[0].text
    (item,) = await team.store.library.every("document")
    assert "fr«" not in str(item.details)
    with speaking("de"):
        assert adding.contents(item.details) == "de«1 passage»"


async def test_a_file_that_is_read_in_the_background_gets_its_report_in_the_channels_language(team):
    await team.say("Hello.")
    await team.command("/lore settings language fr")
    ts = await team.say("Here.", subtype="file_share", files=[team.slack.file("plan.md", b"The launch is in May.")])
    channel = await team.channel()
    (attachment,) = await team.store.attachments.of(channel.id, [ts])
    await team.store.attachments.want(attachment.id)
    await team.app.services.attachment_reader.read_waiting(team.connection.platform)
    assert (await team.store.attachments.of(channel.id, [ts]))[0].report.startswith("fr«Added plan.md")


def test_an_item_of_an_older_store_is_described_as_it_was_stored():
    with speaking("de"):
        assert adding.contents({"contents": "2 passages"}) == "2 passages"
        assert catalogue.contents({"contents": "2 rows in 1 column"}) == "2 rows in 1 column"


def test_the_model_is_told_of_a_chart_in_english():
    pytest.importorskip("matplotlib")
    run = showing.QueryRun(None, "SELECT 1", Result(("month", "sales"), [("May", 2)], False), chart="bar")
    with speaking("de"):
        assert "a bar chart of sales by month." in showing.what_the_asker_gets(run)


async def test_discord_gets_translated_descriptions_that_fit_and_no_translated_names(discord_bot, monkeypatch):
    monkeypatch.setattr(registration, "_PAUSE_SECONDS", 0)
    mark_translations(monkeypatch, lambda language, text: f"{language} {text}".ljust(101, "."))
    server = (await discord_bot.start()).team
    await eventually(lambda: server.commands[0].get("description_localizations"))
    commands = [command for group in server.commands for command in group["options"]]
    for each in (*server.commands, *commands, *(option for command in commands for option in command["options"])):
        assert set(each["description_localizations"]) == {"de", "fr"} and not each.get("name_localizations")
        assert each["description_localizations"]["de"] == f"de {each['description']}".ljust(100, ".")[:100]


async def test_a_restart_leaves_the_commands_translated_and_waits_for_no_catalogue(discord_bot, monkeypatch):
    monkeypatch.setattr(registration, "_PAUSE_SECONDS", 0)
    server = (await discord_bot.start()).team
    await eventually(lambda: server.commands[0].get("description_localizations"))
    await discord_bot.stop()
    monkeypatch.setattr(registration, "_PAUSE_SECONDS", 600)
    registered = server.commands
    await discord_bot.start()
    assert server.commands is registered


async def test_if_discord_refuses_the_translations_the_commands_are_registered_in_english(discord_bot, monkeypatch):
    def refuse(method, path, body):
        is_translated = method == "PUT" and "description_localizations" in body[0]
        return is_translated and response({"code": 50035, "message": "Invalid Form Body"}, 400)

    monkeypatch.setattr(registration, "_PAUSE_SECONDS", 0)
    server = discord_bot.team
    server.commands = [{"id": "1", "application_id": "1", "name": "old", "description": "Of an earlier release"}]
    server.intercept = refuse
    await discord_bot.start()
    await eventually(lambda: {group["name"] for group in server.commands} == {"memory", "lore"})


async def test_on_discord_a_stranger_is_refused_in_their_own_language(discord_bot):
    discord_bot.team.application = {"bot_public": True}
    discord_bot.team.left.add("owner")
    await discord_bot.start()
    assert [post.text for post in await discord_bot.command("/memory resume")] == [f"de«{NOT_HERE}»"]


async def test_on_discord_somebody_elses_button_is_refused_in_the_pressers_language(discord_bot):
    discord_bot.team.locales["bo"] = "fr"
    await discord_bot.start()
    await discord_bot.command("/memory resume")
    await discord_bot.hear("The vault is called osprey.", "bo")
    (question,) = await discord_bot.command("/memory reset")
    (refusal,) = await discord_bot.press(question, next(iter(question.buttons)), "bo")
    assert refusal.text == "fr«That button is somebody else's.»"
