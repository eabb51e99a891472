from bot.access import NOT_A_MEMBER, NOT_YOU
from tests.adapters.slack.team import eventually


async def test_roles_and_membership_are_slacks_own(offline, slack):
    slack.channels["dm-olga"] = slack.channels["dm-ana"] | {"id": "D999", "user": slack.users["olga"]["id"]}
    team = await offline.start(LOREBOT_DENY="role:guest")
    asked = [await team.mention("Well?", "gus"), await team.say("Well?", "olga", "dm-olga")]
    asked.append(await team.say("Well?", "ana", "dm-ana"))
    await eventually(lambda: len(team.private()) == 2)
    await team.idle()
    assert [bool(team.answers(ts)) for ts in asked] == [False, False, True]
    assert {post.text for post in team.private().values()} == {NOT_YOU, NOT_A_MEMBER}
    assert await team.stored("dm-olga") == []


async def test_a_question_that_is_written_as_a_command_does_not_open_a_denied_channel(offline, slack):
    team = await offline.start(LOREBOT_DENY=f"channel:{slack.channels['general']['id']}")
    await team.mention("/lore ask Where is the osprey?")
    await team.edit(await team.say("Secret."), "More secret.")
    await eventually(team.private)
    await team.idle()
    assert await team.stored() == [] and team.notices() == []


async def test_admins_and_the_channels_creator_are_stored_as_moderators(team):
    for name in ("ana", "bo", "cy", "olga"):
        await team.say("Hello.", name)
    await team.idle()
    stored = await team.store.messages.page((await team.channel()).id, None, 10)
    assert [message.author.is_moderator for message in stored] == [True, False, True, False]
