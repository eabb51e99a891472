"""How an answer appears: streamed or edited, split, defused, and within Slack's rate limits."""

import re
import threading
import time

import pytest
from aiohttp import web

from bot.answer.delivery import reply
from tests.adapters.slack.team import eventually
from tests.doubles.model import Reply

MARKDOWN = (
    "# Plan\n\n**Bold** & [a link](https://a.example)\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```py\nx = 1 < 2\n```"
)


@pytest.fixture
async def team(team):
    """Ana has had her first direct message, whose answer ends with an offer."""
    await team.store.people.introduce("slack", team.slack.users["ana"]["id"])
    return team


def too_many(seconds):
    return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": str(seconds)})


def ever_shown(slack):
    return "\n".join(text for post in list(slack.posts.values()) for _, text in post.versions)


async def test_an_answer_is_streamed_natively_to_its_asker(team, slack):
    async with team.halfway("One tw", "o three.", by="olga", at="partners") as ts:
        assert team.answers(ts) == ["One"] and slack.streaming
    (start,) = slack.calls["chat.startStream"]
    assert (start["recipient_user_id"], start["recipient_team_id"]) == ("U0OLGA", "T0PARTNER")
    assert team.answers(ts) == ["One two three."] and not slack.streaming and not slack.calls["chat.update"]


async def test_a_stream_ends_with_its_sources_in_a_context_block(team, slack):
    await team.say("The backup runs on Sundays.", "bo")
    async with team.halfway("The backup ru", "ns on Sundays."):
        pass
    (block,) = slack.calls["chat.stopStream"][-1]["blocks"]
    assert block["type"] == "context" and re.match(r"Related: Bo.*<https://", block["elements"][0]["text"])


async def test_where_slack_declines_a_stream_one_post_is_edited(team, slack):
    slack.faults["chat.startStream"] = ["channel_type_not_supported"]
    async with team.halfway("One tw", "o three.") as ts:
        assert team.answers(ts) == ["One"] and not slack.streaming
    assert team.answers(ts) == ["One two three."]
    assert all(call["unfurl_links"] == call["unfurl_media"] == "false" for call in slack.calls["chat.postMessage"])


async def test_a_stream_that_slack_closes_is_finished_by_an_edit(team, slack):
    async with team.halfway("One tw", "o three.") as ts:
        slack.streaming.clear()
    assert team.answers(ts) == ["One two three."]


async def test_a_stream_that_closes_between_two_calls_is_still_finished(team, slack):
    async with team.halfway("One tw", "o three.") as ts:
        slack.streaming.clear()
        slack.faults["chat.update"] = ["streaming_state_conflict"]
    assert team.answers(ts) == ["One two three."]


async def test_a_direct_message_shows_a_sign_of_life_that_becomes_the_answer(team, model):
    model.script(Reply("Hello.", hold=(hold := threading.Event())))
    ts = await team.say("Hi", at="dm-ana")
    await eventually(lambda: team.answers(ts) == ["_Thinking…_"])
    hold.set()
    await team.idle()
    assert team.answers(ts) == ["Hello."]


async def test_the_status_names_the_running_tool(team, slack, model):
    hold = threading.Event()
    model.script(Reply(tools=[("calculator", {"expression": "6*7"})]), Reply("42.", hold=hold))
    ts = await team.mention("Six sevens?")
    await eventually(lambda: "calculat" in slack.statuses.get(ts, ""))
    hold.set()
    await team.idle()
    assert model.answers[1].results == ["42"] and team.answers(ts) == ["42."] and not slack.statuses.get(ts)


async def test_a_status_that_was_renewed_during_a_long_answer_ends_with_it(team, slack, monkeypatch):
    monkeypatch.setattr(reply, "_SIGNAL_SECONDS", 0.01)
    async with team.halfway("One tw", "o three.") as ts:
        await eventually(lambda: slack.statuses.get(ts))
    assert not slack.statuses.get(ts)


@pytest.mark.parametrize("at", ["general", "dm-ana"])
async def test_markdown_code_and_tables_arrive_unchanged(team, slack, at):
    async with team.halfway(MARKDOWN[:-9], MARKDOWN[-9:], at=at) as ts:
        pass
    assert team.answers(ts) == [MARKDOWN] and slack.refusals == []


async def test_markdown_that_slack_cannot_make_blocks_of_is_shown_as_it_stands(team, slack):
    text = "\n".join(f"Heading {n}\n---" for n in range(400))
    async with team.halfway(text[:-3], text[-3:], at="dm-ana") as ts:
        slack.faults["chat.update"] = ["invalid_blocks", None] * 2
    assert team.answers(ts) == [text]
    assert {block["type"] for block in slack.calls["chat.update"][-1]["blocks"]} == {"section"}


async def test_a_long_answer_is_split_with_balanced_fences(team, slack):
    lines = [f"print('line {n:04} of a long listing')" for n in range(600)]
    text = "\n".join(["Here:", "```python", *lines, "```", "Done."])
    async with team.halfway(text[:7000], text[7000:]) as ts:
        pass
    parts = team.answers(ts)
    assert len(parts) == 3 and all(part.count("```") == 2 and "```python\n" in part for part in parts)
    assert [line for part in parts for line in part.splitlines() if line.startswith("print")] == lines
    assert parts[-1].endswith("Done.") and not slack.streaming


@pytest.mark.parametrize("at", ["general", "dm-ana"])
async def test_pings_and_thoughts_that_are_split_over_chunks_are_never_visible(team, slack, at):
    for first, rest in [
        ("Well, hello <!chan", "nel> <!here|here> <!subteam^S1> @everyone <@U0BO> bye."),
        ("<think> a secret</think>Well, hello <", "!here> bye."),
    ]:
        async with team.halfway(first, rest, at=at) as ts:
            assert team.answers(ts) in (["Well,"], ["Well, hello"])
        assert team.answers(ts)[0].endswith("bye.")
    assert not any(post.pinged for post in list(slack.posts.values()))
    assert not any(part in ever_shown(slack) for part in ("<!", "<th", "secret", "ink>"))


async def test_a_rate_limit_is_waited_out(team, slack, model):
    retried = []

    async def note():
        retried.append(time.monotonic())

    slack.faults["chat.postMessage"] = [too_many(1), note]
    asked = time.monotonic()
    ts = await team.ask("Hello?", at="dm-ana")
    assert retried[0] >= asked + 1  # Slack's own demand, which a slow machine can only exceed
    assert team.answers(ts) == ["Noted, reply0001."] and len(model.answers) == 1


async def test_rate_limited_streams_and_statuses_are_done_without_until_slack_allows_them(team, slack):
    methods = ("chat.startStream", "assistant.threads.setStatus")
    slack.faults[methods[0]], slack.faults[methods[1]] = [too_many(600)], [too_many(600)]
    for _ in range(2):
        async with team.halfway("One tw", "o three.") as ts:
            pass
        assert team.answers(ts) == ["One two three."]
    assert [len(slack.calls[method]) for method in methods] == [1, 1]


@pytest.mark.parametrize(("method", "at"), [("chat.startStream", "general"), ("chat.postMessage", "dm-ana")])
@pytest.mark.parametrize("kind", ["text/html", "text/plain"])
async def test_a_post_whose_confirmation_is_lost_is_found_and_not_repeated(team, slack, caplog, method, at, kind):
    async def bad_gateway():
        return web.Response(status=502, text="Bad gateway", content_type=kind)

    slack.faults[method] = [bad_gateway]
    async with team.halfway("One tw", "o three.", at=at) as ts:
        pass
    assert team.answers(ts) == ["One two three."] and not slack.streaming
    assert len(team.model.answers) == 1 and "Traceback" not in caplog.text


async def test_a_channel_that_refuses_posts_costs_one_model_call(team, slack, model):
    slack.faults["chat.postMessage"] = ["restricted_action"] * 1000
    ts = await team.ask("Hello?", at="dm-ana")
    assert team.answers(ts) == [] and len(model.answers) == 1 and await team.store.questions.open(["slack"]) == []


async def test_the_asker_needs_no_second_mention_until_a_colleague_writes_even_one_who_opted_out(team, model):
    await team.command("/memory opt-out", "bo")
    root = await team.ask("What did we decide?")
    follow_up = await team.say("yes please", thread=root)
    await team.idle()
    assert len(team.answers(follow_up)) == 1 and "yes please" in model.answers[1].text
    await team.say("I think it was Lisbon", "bo", thread=root)
    await team.say("are you sure?", thread=root)
    await team.idle()
    assert len(model.answers) == 2


@pytest.mark.parametrize("first", ["See htt", "See https://example.org/?q=private and "])
async def test_a_link_is_never_streamed_since_slack_would_fetch_it(team, slack, first):
    whole = "See https://example.org/?q=private and more."
    async with team.halfway(first, whole.removeprefix(first)) as ts:
        pass
    streamed = [slack.calls[f"chat.{method}Stream"] for method in ("start", "append", "stop")]
    assert "example.org" not in str(streamed) and not slack.streaming
    assert "example.org/?q=private" in team.answers(ts)[0]
