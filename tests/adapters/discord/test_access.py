from adapters.discord.reading import place_of
from bot.access import NOT_A_MEMBER, NOT_YOU
from tests.doubles.chat import eventually
from tests.doubles.discord import GUILD
from tests.doubles.model import Reply


async def test_a_direct_message_from_outside_the_server_is_refused(bot, team, model):
    team.left.add("bo")
    id_ = await bot.hear("Hello?", "bo", "dm-bo")
    (answer,) = await eventually(lambda: team.answers(id_))
    assert answer.text == NOT_A_MEMBER and not model.answers


async def test_a_role_can_be_required(offline_bot, team):
    bot = await offline_bot.start(LOREBOT_ALLOW=f"role:{team.member('ana')['roles'][0]}")
    ids = [await bot.hear("Hello?", name, f"dm-{name}") for name in ("ana", "bo")]
    await eventually(lambda: all(map(team.answers, ids)))
    assert [team.answers(id_)[0].text.splitlines()[0] for id_ in ids] == ["Noted, reply0001.", NOT_YOU]


async def test_why_after_a_mention_keeps_a_private_question_out_of_the_channel(bot, model):
    model.script(Reply(tools=[("calculator", {"expression": "2 + 2"})]), "Four.")
    await bot.command("/lore ask", question="What is my raise?")
    assert [post.text for post in await bot.ask("/lore why")] == ["I have answered in a direct message."]
    await bot.ask("Well?")
    assert "directly" in (await bot.ask("/lore why"))[0].text


async def test_those_who_manage_messages_are_stored_as_moderators(listening, team):
    team.open_thread("plans")
    await listening.hear("Hello.", "ana", "plans", member=team.member("ana"))
    await listening.hear("Hello.", "bo", member=team.member("bo"))
    channel = await listening.store.channels.find(place_of(int(GUILD), int(team.channels["general"]["id"])))
    stored = await listening.store.messages.page(channel.id, None, 10)
    assert [message.author.is_moderator for message in stored[-2:]] == [True, False]
