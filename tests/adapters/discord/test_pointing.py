"""Files further up a chain of replies, link previews and reactions."""

from tests.doubles.discord import GUILD, USERS

RULES = b"Leave is counted in fortnights."


async def react(bot, kind, id_, by="ana", emoji="👍"):
    where = {"message_id": id_, "channel_id": bot.team.messages[id_]["channel_id"], "guild_id": GUILD}
    who = {"user_id": USERS[by], "emoji": {"id": None, "name": emoji}, "type": 0, "burst": False}
    bot.team.send(f"MESSAGE_REACTION_{kind}", where | who)
    await bot.settle()


async def test_the_file_of_a_message_that_is_replied_to_is_read(listening, team):
    posted = await listening.hear("New rules", "bo", attachments=[team.file("rules.txt", RULES)])
    assert "fortnights" in await listening.prompt(reply_to=posted)


async def test_a_forwarded_file_is_read(listening, team):
    original = team.messages[team.say("Terms", "bo", deliver=False, attachments=[team.file("rules.txt", RULES)])]
    reference = {"type": 1, "message_id": original["id"], "channel_id": original["channel_id"]}
    posted = await listening.hear("", message_reference=reference, message_snapshots=[{"message": original}])
    assert "fortnights" in await listening.prompt(reply_to=posted)


async def test_a_rich_preview_does_not_pass_for_a_persons_words(listening, team):
    posted = await listening.hear("See https://a.example", embeds=[{"type": "rich", "description": "Zebra " * 999}])
    assert "See https://a.example" in await listening.kept()
    assert "(link preview, not the author's words: Zebra" in (prompt := await listening.prompt(reply_to=posted))
    assert prompt.count("Zebra") < 100


async def test_reactions_follow_each_kind_of_removal(listening):
    vote = await listening.hear("Vote")
    for by, emoji in [("ana", "👍"), ("bo", "👍"), ("bo", "👍"), ("ana", "🎉"), ("ana", "👀")]:
        await react(listening, "ADD", vote, by, emoji)
    assert "Vote\n(reactions: 👍 ×2, 🎉 ×1, 👀 ×1)" in await listening.prompt()
    await react(listening, "REMOVE", vote)
    await react(listening, "REMOVE_EMOJI", vote, emoji="🎉")
    assert "Vote\n(reactions: 👀 ×1, 👍 ×1)" in await listening.prompt()
    await react(listening, "REMOVE_ALL", vote)
    assert "(reactions" not in await listening.prompt()


async def test_a_reaction_to_the_bots_answer_is_kept(listening):
    (answer,) = await listening.ask("What is a mutex?")
    await react(listening, "ADD", answer.id)
    assert "(reactions: 👍 ×1)" in await listening.prompt()
