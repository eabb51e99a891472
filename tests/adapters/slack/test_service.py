"""Slack's less usual ways: Enterprise Grid, refused blocks, proxies, and mentions that come by an edit."""

import time
from functools import partial

import pytest
from aiohttp import web

from adapters.slack import writing
from bot.platform import Post
from tests.doubles.slack import BOT, TEAM


async def test_a_response_url_that_fails_on_markdown_gets_mrkdwn(team, slack):
    slack.faults["respond"] = [web.Response(status=500)]
    assert "`/memory reset [THREAD]`" in await team.command("/lore help")
    assert slack.calls["respond"][1]["blocks"][0]["text"]["type"] == "mrkdwn" and not slack.calls["chat.postEphemeral"]


def test_mrkdwn_keeps_links_and_code_and_makes_no_link_of_peoples_text():
    text = r"**A** [b](https://a.example/?x&y) `**c**` \[d\](https://a.example) <e>"
    assert writing._mrkdwn(text) == "*A* <https://a.example/?x&amp;y|b> `**c**` [d](https://a.example) &lt;e&gt;"


async def test_an_edit_that_may_not_replace_rich_text_sends_rich_text(team, slack):
    call = partial(team.connection.platform._api.call, channel="C0GENERAL")
    ts = (await writing.send(partial(call, "chat.postMessage"), Post("Draft")))["ts"]
    slack.faults["chat.update"] = ["invalid_blocks", "block_mismatch"]
    await writing.send(partial(call, "chat.update", ts=ts), Post("Final"))
    assert slack.posts[ts].text == "Final" and slack.calls["chat.update"][-1]["blocks"][0]["type"] == "rich_text"


async def test_a_grid_member_from_another_workspace_is_no_guest_and_may_moderate(offline, slack):
    slack.users["ana"] |= {"team_id": "T0OTHER", "enterprise_user": {"teams": ["T0OTHER", TEAM]}}
    team = await offline.start()
    assert [await team.connection.platform.is_guest(id_) for id_ in ("U0ANA", "U0OLGA")] == [False, True]
    assert (await team.command("/memory reset confirm")).startswith("Erased")


async def test_a_download_goes_through_the_sdks_proxy(team, slack):
    api, targets = team.connection.platform._api, []
    api.client.proxy = f"http://{slack.address}"
    slack.gate = lambda request, handle: targets.append(request.raw_path) or handle(request)
    file = slack.file("a.txt", b"Hi")
    assert await api.download(file["id"]) == b"Hi" and file["url_private"] in targets


@pytest.mark.parametrize("auto_answer", ["off", "on"])
async def test_a_mention_that_an_edit_adds_is_answered_once_if_the_message_is_recent(team, model, auto_answer):
    await team.command(f"/lore settings auto_answer {auto_answer}")
    old = await team.say("What is a lock?", ts=f"{time.time() - 7200:.6f}")
    new = await team.say("How do I reset the mutex on the build server?")
    await team.idle()
    for ts in (old, new, new):
        await team.edit(ts, f"<@{BOT}> How do I reset the mutex on the build server?")
        await team.idle()
    assert team.answers(old) == [] and len(team.answers(new)) == len(model.answers) == 1
