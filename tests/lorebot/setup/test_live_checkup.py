import json

import pytest
from aiohttp import web

from tests.doubles.discord import Discord, response
from tests.doubles.shards import Sharded

STEPS = ["Read", "Post", "Stream", "Edit", "Upload", "Read back", "Clean up"]


class DescribedDiscord(Sharded, Discord):
    pass


@pytest.fixture
def discord(discord):
    server = DescribedDiscord()
    yield server
    server.close()


@pytest.fixture
def live(command, tmp_path):
    """Gives the status and the text of each step, by its name."""

    def run(channel, env):
        found = json.loads(command("doctor", "--json", "--live", channel, env=env).stdout)
        assert list(tmp_path.iterdir()) == []
        return {f["text"].partition(":")[0]: f"{f['status']} {f['text']}" for f in found if f["check"] == "live"}

    return run


def not_ok(steps):
    return [name for name, text in steps.items() if not text.startswith("ok")]


def test_every_step_is_tried_on_slack_and_nothing_is_left(live, slack):
    ts = slack.ts()
    slack.messages[ts] = {"type": "message", "ts": ts, "user": "U0BO", "channel": "C0GENERAL", "text": "Hello"}
    steps = live("#general", slack.env())
    assert list(steps) == STEPS and not_ok(steps) == []
    assert slack.calls["chat.startStream"][0]["recipient_user_id"] == "U0BO" and slack.calls["chat.appendStream"]
    assert slack.uploads and slack.calls["files.delete"] == [{"file": "F0UP"}]
    assert list(slack.messages) == [ts] and not slack.calls["socket"]


def test_slacks_refusals_get_remedies_and_a_post_whose_reply_was_lost_is_deleted(live, slack):
    async def lost():
        return web.json_response({"ok": False, "error": "internal_error"})

    slack.faults["chat.startStream"].append(lost)
    slack.faults["files.getUploadURLExternal"].append("missing_scope")
    steps = live("C0GENERAL", slack.env())
    assert not_ok(steps) == ["Stream", "Upload"] and "files:write" in steps["Upload"]
    assert len(slack.posts) == 2 and slack.messages == {}


def test_a_declined_stream_warns_and_a_failed_deletion_does_not_stop_the_next(live, slack):
    slack.faults["chat.startStream"].append("invalid_arguments")
    slack.faults["chat.delete"].append("cant_delete_message")
    steps = live("general", slack.env())
    assert steps["Stream"].startswith("warning") and "by hand" in steps["Clean up"] and len(slack.messages) == 1


def test_every_step_is_tried_on_discord_and_nothing_is_left(live, discord):
    steps = live("general", discord.env())
    assert list(steps) == STEPS and not_ok(steps) == []
    assert any(body.get("files") for _, _, body in discord.requests)
    assert discord.messages == {} and not discord.greetings


def test_a_discord_channel_that_forbids_posting_names_the_permission(live, discord):
    refusal = {"code": 50013, "message": "Missing Permissions"}
    discord.intercept = lambda method, *_: response(refusal, 403) if method == "POST" else None
    steps = live(discord.channels["general"]["id"], discord.env())
    assert list(steps) == ["Read", "Post"] and "Send Messages" in steps["Post"]


def test_nothing_is_posted_unless_one_channel_is_meant(live, slack, discord):
    assert "needs a Slack or Discord token" in str(live("general", {}))
    assert "no text channel" in str(live("typo", slack.env()))
    assert "C0GENERAL (slack" in str(live("general", slack.env() | discord.env()))
    assert not slack.posts and not discord.posts
