"""Settings that channels inherit from their workspace, or from the defaults for all channels."""

import pytest

from bot.access import read_access
from bot.config.channel_settings import ChannelSettings
from bot.messages import Invocation
from bot.platform import PlatformError
from memory_store.records import Place
from tests.doubles.chat import person

PERSONA = {"instructions": "You are Ferris."}


@pytest.mark.both_databases
async def test_the_nearest_value_wins_and_default_inherits_again(chat):
    await chat.store.channels.set_defaults({"instructions": "You are nobody.", "language": "Italian"})
    await chat.store.channels.set_defaults(PERSONA, "test", "team")
    await chat.store.channels.set_defaults({"language": "Dutch"}, "test", "another")
    for at in ("general", "dm-ana"):
        prompt = (await chat.prompt("Who are you?", at=at)).text
        assert "Ferris" in prompt and "Italian" in prompt and "You are nobody" not in prompt
    assert "`language` is **Italian** (inherited)" in (await chat.command("/lore settings")).text
    await chat.command("/lore settings language Polish")
    assert "`language` is **Polish**." in (await chat.command("/lore settings")).text
    reply = await chat.command("/lore settings language default")
    assert "now Italian" in reply.text and "inherited again" in reply.text and not (await chat.channel()).settings


@pytest.mark.parametrize("value", [5, 9], ids=["the built-in value", "the inherited value"])
async def test_a_chosen_value_outlasts_a_change_of_the_default(chat, value):
    await chat.store.channels.set_defaults({"window": 9})
    await chat.command(f"/lore settings window {value}")
    await chat.store.channels.set_defaults({"window": 20})
    assert ChannelSettings.of(await chat.channel()).window == value


async def test_sharing_and_retention_are_not_inherited_even_if_stored(chat):
    await chat.store.channels.set_defaults({"shared": True, "retention_days": 1})
    assert ChannelSettings.of(await chat.channel()) == ChannelSettings.model_validate({})


@pytest.mark.both_databases
async def test_a_dm_outside_any_workspace_follows_its_writers_one_server_with_defaults(chat):
    direct = Place("test", "@me", "dm", "dm", "direct", "direct messages")

    async def listing(*servers):
        async def roles(channel, person_id):
            if not servers:
                raise PlatformError("down", permanent=False)
            return {server: {"member"} for server in servers}

        chat.room.roles = roles
        asked = Invocation(place=direct, person=person("Ana"), command="/lore settings", argument="")
        return (await chat.inbox.commands.run(chat.room, asked)).text

    await chat.store.channels.set_defaults(PERSONA, "test", "team")
    await chat.store.channels.set_defaults({"instructions": "You are Gopher."}, "test", "go")
    assert "Ferris" in await listing("team", "plain")
    await listing()
    assert (await chat.store.channels.find(direct)).defaults == PERSONA
    assert "Gopher" in await listing("go")
    assert "`instructions` is **not set**" in await listing("go", "team")
    assert "`instructions` is **not set**" in await listing("plain")

    for server in ("plain", "other"):  # as a rollout does
        await chat.store.channels.set_defaults({"my_channels": True}, "test", server)
    assert "Ferris" in await listing("team", "plain")
    assert "`my_channels` is **on**" in await listing("plain", "other")


async def test_a_default_for_my_channels_opens_only_its_own_workspace(chat):
    await chat.say("The vault is green.", at="private-board")
    chat.room.members = {"private-board": {person("Ana").id}}
    await chat.store.channels.set_defaults({"my_channels": True}, "test", "go")
    direct = await chat.store.channels.ensure(Place("test", "go", "dm", "dm", "direct", "go"))

    async def own():
        return (await read_access(chat.app.services.settings, chat.store, chat.room, direct, person("Ana").id)).own

    assert not await own()
    await chat.store.people.set_my_channels("test", person("Ana").id, True)
    assert await own()
