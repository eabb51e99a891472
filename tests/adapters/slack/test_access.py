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
