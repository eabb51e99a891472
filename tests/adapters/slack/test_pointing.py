"""Files further up a thread, link previews and reactions."""

import pytest

from bot.jobs.backfill import backfill
from tests.doubles.slack import BOT

RULES = b"Leave is counted in fortnights."
LINK = "https://docs.example/pricing"
PAGE = {"from_url": LINK, "title": "Pricing", "text": "The team plan is called Zebra."}


async def unfurl(team, ts, *previews):
    message = team.slack.messages[ts] | {"attachments": list(previews)}
    await team.changed(message, subtype="message_changed", message=message)


async def react(team, ts, by, kind="added", at=None):
    item = {"type": "message", "channel": team.slack.messages[ts]["channel"], "ts": ts}
    event = {"type": f"reaction_{kind}", "user": team.slack.users[by]["id"], "reaction": "+1", "item": item}
    await team.event(event | {"event_ts": at or team.slack.ts()})


async def first(team):
    return (await team.store.messages.page((await team.channel()).id, None, 1))[0]


async def counts(team):
    return {each.emoji: each.count for each in (await first(team)).reactions}


async def test_a_file_up_the_thread_is_read_only_when_asked_about_and_goes_with_its_message(team, slack):
    root = await team.say("New rules", "cy", subtype="file_share", files=[slack.file("rules.txt", RULES)])
    await team.app.services.attachment_reader.read_waiting(team.connection.platform)
    assert "[file, not read: rules.txt]" in (await team.prompt("When is lunch?", thread=root)).text
    assert not slack.calls["files.info"]
    for question in ("What does this file say?", "Read rules.txt again"):
        assert "fortnights" in (await team.prompt(question, thread=root)).text
    assert len(slack.calls["files.info"]) == 1
    await team.delete(root)
    assert "rules.txt" not in await team.command("/lore docs")


@pytest.mark.parametrize(("before", "after"), [("opt-out", "opt-in"), ("pause", "resume"), ("show", "forget-me")])
async def test_a_file_that_may_not_be_kept_is_not_read(team, slack, before, after):
    await team.command(f"/memory {before}", "cy")
    root = await team.say("New rules", "cy", subtype="file_share", files=[slack.file("rules.txt", RULES)])
    await team.command(f"/memory {after}", "cy")
    if after == "forget-me":
        await team.press("Erase", "cy")
    assert "rules.txt" not in (await team.prompt("What does this file say?", thread=root)).text
    assert not slack.calls["files.info"] and not await team.store.attachments.of((await team.channel()).id, [root])


async def test_a_forwarded_file_is_read(team, slack):
    shared = {"is_share": True, "is_msg_unfurl": True, "text": "Terms", "files": [slack.file("rules.txt", RULES)]}
    assert "fortnights" in (await team.prompt("What does this say?", attachments=[shared])).text


async def test_a_preview_is_marked_searchable_and_no_edit(team):
    ts = await team.say(f"It is final: <{LINK}>")
    before = await first(team)
    await unfurl(team, ts, PAGE)
    await team.deliver(ts, retry=1)
    assert "\n(link preview, not the author's words: Pricing The team plan" in (await team.prompt("Which plan?")).text
    assert "It is final" in await team.command("/memory search zebra")
    await unfurl(team, ts)
    assert await first(team) == before and "It is final" not in await team.command("/memory search zebra")


async def test_a_preview_may_come_before_its_question_which_is_answered_once(team):
    await team.ask("hello")
    ts = team.write(f"<@{BOT}> Is <{LINK}> right?")
    await unfurl(team, ts, PAGE)
    await team.deliver(ts)
    await team.idle()
    await unfurl(team, ts, PAGE, PAGE | {"title": "Plans"})
    await team.idle()
    assert len(team.answers(ts)) == 1 and len(team.model.answers) == 2


async def test_no_preview_is_kept_of_another_message_or_during_a_pause(team):
    link = "https://acme.slack.example/archives/C9/p1700000000000100"
    ts = await team.say(f"See <{link}>")
    before = await first(team)
    for marks in ({"is_msg_unfurl": True}, {"is_msg_unfurl": True, "is_share": True}):
        await unfurl(team, ts, {"from_url": link, "text": "A secret"} | marks)
        assert await first(team) == before
    await team.command("/memory pause")
    await unfurl(team, ts, PAGE)
    assert await first(team) == before


async def test_reactions_are_counted_once_survive_an_edit_and_follow_removals(team, slack):
    ts, early = await team.say("Vote on plan 1"), slack.ts()
    for by in ("ana", "ana", "cy"):
        await react(team, ts, by, at=early)
    await team.edit(ts, "Vote on plan 2")
    assert "Vote on plan 2\n(reactions: :+1: ×2)" in (await team.prompt("Did the vote pass?")).text
    await react(team, ts, "ana", "removed")
    await react(team, ts, "ana", at=early)
    assert await counts(team) == {":+1:": 1}


async def test_forgetting_and_opting_out_reach_reactions_even_in_a_history(team, slack):
    ts = await team.say("Vote")
    await team.command("/memory opt-out", "gus")
    for by in ("ana", "cy", "gus"):
        await react(team, ts, by)
    await team.command("/memory forget-me", "cy")
    await team.press("Erase", "cy")
    assert await counts(team) == {":+1:": 1}
    people = [slack.users[name]["id"] for name in ("ana", "cy", "gus")]
    slack.messages[ts]["reactions"] = [{"name": "tada", "users": people, "count": 3}]
    await backfill(team.app.services, team.connection.platform, await team.channel(), 0)
    assert await counts(team) == {":tada:": 1}
