"""`/lore settings` as a modal."""

import asyncio
import json
from typing import Literal

import pytest
from slack_sdk.models.views import View
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from adapters.slack import commands
from adapters.slack.platform import SlackPlatform
from bot.config.channel_settings import ChannelSettings
from tests.adapters.slack.team import eventually
from tests.doubles.slack import TEAM, Refused, Slack


class SlackWithModals(Slack):
    def __init__(self):
        self.views, self.triggers = [], set()
        super().__init__()

    def trigger(self):
        self.triggers.add(trigger := self.ts())
        return trigger

    def _method(self, method, args):
        if method != "views.open":
            return super()._method(method, args)
        if args["trigger_id"] not in self.triggers:
            raise Refused("invalid_trigger_id")
        self.triggers.remove(args["trigger_id"])
        self.views.append(json.loads(args["view"]))
        return {}


@pytest.fixture
def slack():
    server = SlackWithModals()
    yield server
    server.close()


@pytest.fixture
def person(team, monkeypatch):
    """Record the payload of each acknowledgement, which the loopback server does not keep."""
    person, send = Person(team), SocketModeClient.send_message

    async def noting(client, message):
        person.acknowledgements.append(json.loads(message))
        await send(client, message)

    monkeypatch.setattr(SocketModeClient, "send_message", noting)
    monkeypatch.setattr(commands, "_TIMEOUT_SECONDS", 30)
    return person


class Person:
    def __init__(self, team):
        self.team, self.slack, self.acknowledgements = team, team.slack, []

    async def open(self, by="ana", at="general"):
        payload = {"command": "/lore", "text": "settings", "user_id": self.slack.users[by]["id"], "team_id": TEAM}
        channel = self.slack.channels[at]["id"]
        return await self._trigger("slash_commands", payload | {"channel_id": channel}, f"{channel}/none")

    async def press(self):
        ts = max(self.team.private())
        payload = {"type": "block_actions", "team": {"id": TEAM}, "channel": {"id": "C0GENERAL"}}
        payload |= {"user": {"id": "U0ANA"}, "actions": [self.slack.buttons[ts]["Change settings"]]}
        return await self._trigger("interactive", payload, f"C0GENERAL/{ts}")

    async def save(self, view, by="ana", *, wait=True, **typed):
        """Submit a modal, and return its errors by field."""
        state = {}
        for name, block in inputs(view).items():
            element = block["element"]
            if "options" in element:
                wanted = typed.get(name, element["initial_option"]["value"])
                (chosen,) = [option for option in element["options"] if option["value"] == wanted]
                answer = {"selected_option": chosen}
            else:
                answer = {"value": typed.get(name, element.get("initial_value")) or None}
            state[block["block_id"]] = {element["action_id"]: {"type": element["type"]} | answer}
        payload = {"type": "view_submission", "team": {"id": TEAM}, "user": {"id": self.slack.users[by]["id"]}}
        await self.team.send("interactive", payload | {"view": view | {"state": {"values": state}}})
        errors = self.acknowledgements[-1].get("payload", {}).get("errors", {})
        assert errors.keys() <= state.keys()
        if wait:
            await self._settle()
        return {key.partition(":")[0]: error for key, error in errors.items()}

    async def _settle(self):
        await eventually(lambda: not self.team.app.runner.worker._tasks)

    async def _trigger(self, kind, payload, path):
        before, url = len(self.slack.views), f"http://{self.slack.address}/respond/{path}"
        await self.team.send(kind, payload | {"trigger_id": self.slack.trigger(), "response_url": url})
        await self._settle()
        return within_limits(self.slack.views[-1]) if self.slack.views[before:] else None


def inputs(view):
    return {block["block_id"].partition(":")[0]: block for block in view["blocks"] if block["type"] == "input"}


def within_limits(view):
    View(**view).to_dict()  # the SDK's model checks titles, labels, hints, options and the count of blocks
    assert len(view["private_metadata"]) <= 3000
    for block in inputs(view).values():
        element = block["element"]
        assert len(block["block_id"]) <= 255 and element.get("initial_value") != ""
        assert element.get("max_length", 0) <= 3000 and len(element.get("options", ())) <= 100
        assert "options" not in element or element["initial_option"] in element["options"]
    return view


def last_reply(team):
    return list(team.private().values())[-1].text


async def test_the_modal_has_every_field_and_one_added_to_the_model_needs_no_other_edit(team, person, monkeypatch):
    class More(ChannelSettings):
        tone: Literal["Dry", "very_warm"] = "Dry"
        motto: str = ""

    monkeypatch.setattr("bot.commands.settings.ChannelSettings", More)
    monkeypatch.setattr("bot.config.setting_values.ChannelSettings", More)
    view = await person.open()
    order = [block.get("block_id", block["type"]).partition(":")[0] for block in view["blocks"]]
    assert inputs(view).keys() == More.model_fields.keys() - {"my_channels"} and team.private() == {}
    assert order[0] == "instructions" and order.index("tone") < order.index("header") < order.index("mode")
    assert await person.save(view, tone="very_warm", motto="Onwards") == {}
    assert (await team.channel()).settings == {"tone": "very_warm", "motto": "Onwards"}


async def test_a_modal_outlives_a_restart_and_writes_only_what_was_changed_in_it(team, person, slack):
    view = await person.open()
    await team.command("/lore settings window 9", "cy")
    await team.start()
    text = "Greet <!channel> &amp; <@U0BO>,\n  as ACME_Corp. Then confirm"
    assert await person.save(view, instructions=text, follow_threads="on") == {}
    assert (await team.channel()).settings == {"window": 9, "instructions": text, "follow_threads": True}
    assert "`follow_threads` is now on" in last_reply(team) and "Ana changed my instructions" in team.notices()[-1]
    assert not any(post.pinged for post in list(slack.posts.values()))
    view = await person.open()
    assert inputs(view)["instructions"]["element"]["initial_value"] == text
    await person.save(view, instructions="")
    assert (await team.channel()).settings["instructions"] == ""


async def test_a_refusal_keeps_the_modal_open_and_rights_are_those_of_whoever_submits(team, person):
    view = await person.open(at="board")
    errors = await person.save(view, instructions="Be brief.", window="0", shared="on")
    assert errors.keys() == {"window", "shared"} and errors["window"] == "Give a whole number from 1 to 100."
    assert "Only a moderator" in (await person.save(view, "bo", language="French"))["language"]
    assert (await team.channel("board")).settings == {} and team.private() == {}


async def test_a_retention_from_the_modal_asks_first(team, person):
    await person.save(await person.open(), retention_days="30", language="Italian")
    assert (await team.channel()).settings == {"language": "Italian"} and "30 days ago" in last_reply(team)
    await team.press("Erase")
    assert (await team.channel()).settings["retention_days"] == 30


async def test_with_no_trigger_or_an_expired_one_a_button_brings_the_modal(team, person, slack):
    await team.mention("/lore settings")
    await eventually(team.private)
    assert "`window` is **5**" in last_reply(team) and await person.press()
    slack.faults["views.open"] = ["expired_trigger_id"]
    assert await person.open() is None and await person.press()
    assert await person.open("bo") is None and "`window` is **5**" in last_reply(team)
    assert slack.buttons[max(team.private())] == {}


async def test_a_slow_verdict_leaves_the_modal_open_and_comes_as_a_reply(team, person, monkeypatch):
    view, known = await person.open(), asyncio.Event()
    monkeypatch.setattr(commands, "_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(SlackPlatform, "moderates", lambda *_: known.wait())
    assert "taking me a while" in (await person.save(view, wait=False, window="0"))["window"]
    known.set()
    await eventually(team.private)
    assert "`window` cannot be 0" in last_reply(team)


async def test_a_model_that_was_dropped_while_the_modal_was_open_is_refused_with_the_choices(team, person):
    await team.start(LOREBOT_MODELS="small,large")
    view = await person.open()
    await team.start(LOREBOT_MODELS="small")
    assert await person.save(view, model="large") == {"model": "Give one of answer, small."}
    assert await person.save(view, model="small") == {}
    assert (await team.channel()).settings == {"model": "small"}
