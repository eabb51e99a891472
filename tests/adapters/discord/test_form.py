"""`/lore settings` as selects, with modals for what is typed."""

import asyncio
from typing import Literal

import pytest
from pydantic import create_model

from adapters.discord import commands
from bot.config.channel_settings import ChannelSettings
from tests.adapters.discord.scene import Team
from tests.doubles.discord import EPHEMERAL, response

BUTTON, SELECT, LABEL, MODAL = 2, 3, 18, 9


class TeamWithForms(Team):
    def __init__(self):
        self.rows = {}  # by post
        super().__init__()

    def selects(self, post):
        """By the name in their options."""
        found = [each for row in self.rows[post.id] for each in row if each["type"] == SELECT]
        return {select["options"][0]["label"].partition(":")[0]: select for select in found}

    def chosen(self, post):
        options = [option for select in self.selects(post).values() for option in select["options"]]
        return [option["label"] for option in options if option["default"]]

    def choose(self, post, name, value, by="ana"):
        select = self.selects(post)[name]
        assert value in [option["value"] for option in select["options"]]
        data = {"component_type": SELECT, "custom_id": select["custom_id"], "values": [value]}
        self._interact(3, data, by, post.channel, message=post.id)

    def submit(self, post, modal, text, by="ana"):
        entry = {"type": 4, "custom_id": modal["components"][0]["component"]["custom_id"], "value": text}
        data = {"custom_id": modal["custom_id"], "components": [{"type": LABEL, "component": entry}]}
        self._interact(5, data, by, post.channel, message=post.id)

    def _show(self, id_, body, post=None):
        if "components" in body:
            rows = self.rows[id_] = [row["components"] for row in body["components"]]
            body = body | {"components": [{"components": row} for row in rows if row[0]["type"] == BUTTON]}
        return super()._show(id_, body, post)


@pytest.fixture
def team(monkeypatch):
    monkeypatch.setattr(commands, "_TIMEOUT_SECONDS", 30)
    server = TeamWithForms()
    yield server
    server.close()
    assert server.refusals == []
    for _, _, body in server.requests:
        if isinstance(body, dict):
            check_limits([row["components"] for row in body.get("components", ())])


def check_limits(rows):
    ids = [each["custom_id"] for row in rows for each in row]
    assert len(rows) <= 5 and len(set(ids)) == len(ids) and all(len(id_) <= 100 for id_ in ids)
    for row in rows:
        assert len(row) <= (5 if all(each["type"] == BUTTON for each in row) else 1)
        assert all(len(each.get("label", "")) <= 80 and len(each.get("options", ())) <= 25 for each in row)
        assert all(len(option["label"]) <= 100 for option in row[0].get("options", ()))


async def modal_for(bot, post, label):
    await bot.press(post, label)
    response = list(bot.team.interactions.values())[-1]["response"]
    modal = response["data"]
    (row,) = modal["components"]
    assert response["type"] == MODAL and len(modal["title"]) <= 45 and len(modal["custom_id"]) <= 100
    assert len(row["label"]) <= 45 and len(row.get("description", "")) <= 100
    assert len(row["component"]["placeholder"]) <= 100 and row["component"].get("max_length", 0) <= 4000
    return modal


async def choose(bot, *how):
    return await bot._posts_after(lambda: bot.team.choose(*how))


async def submit(bot, *how):
    return await bot._posts_after(lambda: bot.team.submit(*how))


async def test_a_select_changes_its_field_alone_and_modes_are_on_the_advanced_page(bot, team):
    (form,) = await bot.command("/lore settings")
    assert form.flags & EPHEMERAL and "Web tools: auto" in team.chosen(form) and "Mode" not in team.selects(form)
    await bot.press(form, "Advanced")
    await bot.stop()
    await bot.start()
    (reply,) = await choose(bot, form, "Mode", "rewoo")
    assert reply.flags & EPHEMERAL and reply.text == "`mode` is now rewoo."
    assert (await bot.channel()).settings == {"mode": "rewoo"}
    assert "Mode: rewoo" in team.chosen(form) and "`mode` is **rewoo**" in form.text
    await bot.press(form, "Back")
    assert "Instructions…" in form.buttons


async def test_text_from_a_modal_stays_text_and_is_announced_even_after_a_restart(bot, team):
    (form,) = await bot.command("/lore settings")
    modal = await modal_for(bot, form, "Instructions…")
    await bot.stop()
    await bot.start()
    text = "Greet @everyone as ACME_Corp,\n  and confirm".rjust(800, "*")
    _, announcement = await submit(bot, form, modal, text)
    assert (await bot.channel()).settings == {"instructions": text}
    assert not announcement.flags & EPHEMERAL and announcement.text.endswith("ACME_Corp, and confirm")
    assert not any(post.may_ping for post in team.posts.values()) and form.text.startswith("Settings of")
    assert (await modal_for(bot, form, "Instructions…"))["components"][0]["component"]["value"] == text
    assert [post.text for post in await submit(bot, form, modal, "")] == ["Nothing was changed."]


async def test_a_bad_number_is_named_and_a_retention_asks_first(bot):
    (form,) = await bot.command("/lore settings")
    modal = await modal_for(bot, form, "Days to keep…")
    (refusal,) = await submit(bot, form, modal, "a month")
    assert "`retention_days` cannot be a month. Give a whole number from 0 to 10,000." in refusal.text
    (question,) = await submit(bot, form, modal, "30")
    assert (await bot.channel()).settings == {}
    await bot.press(question, "Erase")
    assert (await bot.channel()).settings == {"retention_days": 30}


async def test_a_form_grants_nothing_and_refused_text_is_given_back(bot, team):
    (listing,) = await bot.command("/lore settings", "bo")
    assert "`window` is **5**" in listing.text and not team.rows.get(listing.id)
    (form,), (other,) = await bot.ask("/lore settings"), await bot.command("/lore settings")
    assert "somebody else's" in (await choose(bot, form, "Web tools", "on", "bo"))[0].text
    modal = await modal_for(bot, form, "Instructions…")
    team.roles["ana"] = []
    (refusal,) = await submit(bot, form, modal, "Be brief.\nBe kind.")
    assert refusal.text.startswith("Only a moderator") and refusal.text.endswith("Be brief.\nBe kind.")
    await bot.press(other, "Language…")
    assert (await bot.channel()).settings == {} and team.rows[form.id] == team.rows[other.id] == []


async def test_a_slow_check_of_rights_is_answered_in_time_and_the_button_works_again(bot, team, monkeypatch):
    (form,) = await bot.command("/lore settings")
    team.intercept = lambda method, path, body: asyncio.sleep(1) if "/members/" in path else None
    with monkeypatch.context() as hurried:
        hurried.setattr(commands, "_TIMEOUT_SECONDS", 0.1)
        (reply,) = await bot.press(form, "Language…")
    assert reply.flags & EPHEMERAL and "Press the button again" in reply.text
    assert (await modal_for(bot, form, "Language…"))["title"] == "Language"


async def test_a_failed_check_of_rights_writes_nothing_and_leaves_the_form(bot, team, caplog):
    (form,) = await bot.command("/lore settings")
    refusal = {"code": 50001, "message": "Missing Access"}
    team.intercept = lambda method, path, body: response(refusal, 403) if "/members/" in path else None
    replies = await choose(bot, form, "Web tools", "on") + await bot.press(form, "Advanced")
    assert ["failed on my side" in reply.text for reply in replies] == [True, True]
    assert (await bot.channel()).settings == {} and "Web tools: auto" in team.chosen(form)
    assert {str(record.exc_info[1]) for record in caplog.records if record.exc_info} == {
        "Discord answered 403: Missing Access"
    }
    caplog.clear()


async def test_fields_added_to_the_model_get_pages_of_their_own(bot, team, monkeypatch):
    added = {f"flag{n}": (bool, False) for n in range(5)} | {f"note{n}": (str, "") for n in range(4)}
    model = create_model("More", __base__=ChannelSettings, size=(Literal[tuple(map(str, range(30)))], "0"), **added)
    monkeypatch.setattr("bot.commands.settings.ChannelSettings", model)
    form, seen = (await bot.command("/lore settings"))[-1], []
    while True:
        seen += [*team.selects(form), *(label[:-1] for label in form.buttons if label.endswith("…"))]
        if not (onward := form.buttons.keys() & {"More", "Advanced"}):
            break
        await bot.press(form, onward.pop())
    titles = [each["title"] for each in model.model_json_schema()["properties"].values()]
    assert sorted([*seen, "My channels"]) == sorted(titles)


@pytest.mark.parametrize("models", [["small"], ["small", *map(str, range(25))], ["small", "x" * 101]])
async def test_the_model_is_chosen_from_a_select_or_typed_if_none_can_hold_the_list(offline_bot, team, models):
    bot = await offline_bot.start(LOREBOT_MODELS=",".join(models))
    (form,) = await bot.command("/lore settings")
    await bot.press(form, "Advanced")
    if models == ["small"]:
        assert "Model: answer" in team.chosen(form)
        await choose(bot, form, "Model", "small")
    else:
        modal = await modal_for(bot, form, "Model…")
        assert "Give one of answer, small" in (await submit(bot, form, modal, "dearest"))[0].text
        await submit(bot, form, modal, "small")
    assert (await bot.channel()).settings == {"model": "small"}
