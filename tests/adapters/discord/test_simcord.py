"""The same client against a Discord that somebody else wrote, with its own checks of permissions and payloads."""

from contextlib import asynccontextmanager

import discord
import simcord

from adapters.discord.client import Client
from bot.answer.delivery.my_channels import OFFER
from bot.config.settings import Settings
from lorebot.app import open_app
from tests.doubles.model import Reply


@asynccontextmanager
async def simulated(model):
    """The bot goes by the simulation's clock, which is not the real one."""
    running = []
    async with (
        open_app(Settings(**model.env()), lambda: running[0].now().timestamp() if running else 0) as app,
        simcord.run(Client(app.inbox), settle_timeout=30) as env,
    ):
        running.append(env)
        yield env


def furnish(env):
    guild = env.create_guild()
    moderators = guild.create_role("Mods", permissions=discord.Permissions(manage_messages=True))
    ana = guild.add_member(env.create_user("ana"), roles=[moderators])
    return guild.create_text_channel("general"), ana, guild.add_member(env.create_user("bo"))


async def test_talk_is_remembered_edited_and_deleted(model):
    async with simulated(model) as env:
        general, ana, bo = furnish(env)
        await ana.send(general, f"{env.bot.user.mention} Hello.")
        await bo.edit(await bo.send(general, "The vault is called osprey."), "The vault is called heron.")
        await bo.delete(await bo.send(general, "My locker code is 4417."))
        asked = await bo.send(general, f"{env.bot.user.mention} What is the vault called?")
        assert (general.last_message.content, general.last_message.reference.message_id) == (
            "Noted, reply0002.",
            asked.id,
        )
    assert [word in model.answers[1].text for word in ("heron", "osprey", "4417")] == [True, False, False]


async def test_a_long_answer_to_a_direct_message_is_accepted(model):
    model.script(Reply(text := " ".join(f"word{n}" for n in range(600)), piece=1000))
    async with simulated(model) as env:
        env.create_guild().add_member(bo := env.create_user("bo"))
        await bo.send_dm("Count.")
        assert " ".join(message.content for message in bo.dm_channel.history()[1:]).split() == text.split()
        assert [embed.description for embed in bo.dm_channel.history()[-1].embeds] == [OFFER]
    assert "Count." in model.answers[0].text


async def test_a_slash_command_asks_privately_and_its_button_erases(model):
    async with simulated(model) as env:
        general, ana, bo = furnish(env)
        await bo.send(general, f"{env.bot.user.mention} The vault is called osprey.")
        refused = await bo.slash(general, "memory reset", confirm=True)
        asked = await ana.slash(general, "memory reset")
        refusal, question = (
            result.followups[-1] if result.followups else result.response for result in (refused, asked)
        )
        assert "Only a moderator" in refusal.content and question.ephemeral
        await ana.click(question, label="Erase")
        assert general.history(viewer=bo)[-1].content == "ana erased my memory of this channel."
        await bo.send(general, f"{env.bot.user.mention} What is the vault called?")
    assert "osprey" not in model.answers[1].text
