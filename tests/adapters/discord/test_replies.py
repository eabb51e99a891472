"""How an answer reaches the channel."""

import asyncio
import threading
import time

import pytest

from adapters.discord import writing
from bot.platform import Address, Post
from tests.adapters.discord.scene import ME, PATIENCE
from tests.doubles.chat import eventually
from tests.doubles.discord import MODERATORS, NO_EMBEDS, Refused, response
from tests.doubles.model import Reply


def calls(team, method, ending=""):
    return [body for verb, path, body in team.requests if verb == method and path.endswith(ending)]


async def test_the_bot_is_seen_typing_before_the_model_says_anything(bot, team, model):
    model.script(Reply("Done.", hold=(go := threading.Event())))
    asked = team.say(f"{ME} Think hard.", "bo")
    await eventually(lambda: calls(team, "POST", f"{team.channels['general']['id']}/typing"), PATIENCE)
    assert team.posts == {}
    go.set()
    await bot.settle()
    assert [post.text for post in team.answers(asked)] == ["Done."]


async def test_a_typing_indicator_that_hangs_does_not_hold_up_the_answer(bot, team, monkeypatch):
    monkeypatch.setattr("adapters.discord.platform._TYPING_SECONDS", 0.01)
    team.intercept = lambda method, path, body: path.endswith("/typing") and asyncio.sleep(600)
    assert [post.text for post in await bot.ask("Hello?", "bo")] == ["Noted, reply0001."]


async def test_an_answer_streams_into_one_post_by_far_fewer_edits_than_it_has_pieces(bot, team, model):
    text, go = " ".join(f"word{n}" for n in range(200)), threading.Event()
    model.script(Reply(text, hold=go, hold_after=20))
    asked = team.say(f"{ME} Count.", "bo")
    (post,) = await eventually(lambda: team.answers(asked), PATIENCE)
    go.set()
    await bot.settle()
    assert team.answers(asked) == [post] and post.text == text
    assert all(text.startswith(version) for version in post.versions) and 2 <= len(post.versions) < 30


async def test_a_running_tool_is_named_in_the_post_that_the_answer_then_fills(bot, team, model, quick_drafts):
    go = threading.Event()
    model.script(Reply(tools=[("calculator", {"expression": "6*7"})]), Reply("It is 42.", hold=go))
    asked = team.say(f"{ME} Six sevens?", "bo")
    (post,) = await eventually(lambda: team.answers(asked), PATIENCE)
    assert post.text.startswith("_") and post.text.endswith("…_")
    go.set()
    await bot.settle()
    assert team.answers(asked) == [post] and post.text == "It is 42."
    assert "42" in model.answers[1].results[0]


async def test_a_message_that_is_delivered_twice_is_answered_once(bot, team, model):
    asked = team.say(f"{ME} Hello?", "bo")
    team.send("MESSAGE_CREATE", team.messages[asked])
    await bot.settle()
    team.send("MESSAGE_CREATE", team.messages[asked])
    await bot.settle()
    assert len(team.answers(asked)) == len(model.answers) == 1


async def test_posting_a_part_again_changes_the_first_post_by_its_nonce(listening, team):
    to, platform = Address(await listening.channel(), team.say("Hello?")), listening.connection.platform
    first = await platform.post(to, Post("Half"), part=0, draft=True)
    assert await platform.post(to, Post("Half and whole"), part=0, draft=False) == first
    await platform.post(to, Post("More"), part=1, draft=False)
    assert [post.text for post in team.answers(to.message_id)] == ["Half and whole", "More"]


@pytest.mark.parametrize("text", ["A draft", "The answer"])
async def test_a_part_that_was_taken_back_can_be_posted_again_after_a_restart(listening, team, text):
    to, platform = Address(await listening.channel(), team.say("Hello?")), listening.connection.platform
    await platform.delete(to, await platform.post(to, Post("A draft"), part=1, draft=True))
    await listening.stop()
    platform = (await listening.start()).connection.platform
    await platform.post(to, Post(text), part=1, draft=False)
    assert [post.text for post in team.answers(to.message_id)] == [text]


async def test_a_long_answer_is_split_with_its_code_fences_balanced(bot, model):
    lines = [f"print({n}, 'of a rather long listing')" for n in range(150)]
    model.script(Reply("\n".join(["Here:", "```python", *lines, "```", "Done."]), piece=500))
    parts = [post.text for post in await bot.ask("List it.", "bo")]
    assert len(parts) == 3 and all(part.count("```") == 2 and "```python\n" in part for part in parts)
    assert [line for part in parts for line in part.splitlines() if line.startswith("print")] == lines


async def test_a_table_becomes_a_code_block_with_its_columns_lined_up(bot, model):
    model.script(
        "Owners:\n\n| Who | What |\n|---|--:|\n| **Ana** | `billing` |\n| 山田さん | a \\| b |\n\nThat is all."
    )
    (post,) = await bot.ask("Who owns what?", "bo")
    assert post.text.splitlines() == [
        *("Owners:", "", "```"),
        *("Who       What", "--------  -------", "Ana       billing", "山田さん  a | b"),
        *("```", "", "That is all."),
    ]


def test_a_table_within_a_code_block_is_left_as_it_is():
    text = "```\n| a | b |\n|---|---|\n| 1 | 2 |\n```"
    assert writing.layout(text) == [text]


async def test_no_post_or_edit_can_ping_anybody_or_unfurl_a_link(bot, team, model, quick_drafts):
    text, go = f"@everyone @here <@&{MODERATORS}> see https://example.com/a and more", threading.Event()
    model.script(Reply(text, hold=go, hold_after=20))
    asked = team.say(f"{ME} @everyone should see https://example.com/b")
    (answer,) = await eventually(lambda: team.answers(asked), PATIENCE)
    go.set()
    await bot.ask("/memory search everyone")
    await bot.command("/memory search", text="everyone")
    assert answer.text == text and len(answer.versions) > 1 and len(team.posts) == 4
    assert all(post.flags & NO_EMBEDS and not post.may_ping for post in team.posts.values())


async def cited(bot, team, model, text):
    await bot.hear(f"{ME} The backup runs on Sundays.")
    model.answer = lambda request: Reply(f"{text} [{request.mark('on Sundays')}]")
    return team.answers(await bot.hear(f"{ME} When does the backup run?", "bo"))


async def test_sources_are_in_an_embed_below_links_that_are_unchanged_and_do_not_unfurl(bot, team, model):
    text, sources = await cited(bot, team, model, "See https://a.example/x_, or [this](https://b.example).")
    assert text.content == "See https://a.example/x_, or [this](https://b.example). [1]" and text.flags & NO_EMBEDS
    assert sources.embedded.startswith("Sources: [1]") and not sources.flags & NO_EMBEDS and not text.may_ping


@pytest.mark.parametrize("text", ["Run `curl https://a.example`", r"See \https://a.example", "HTTP://a.b/?id[]=1"])
def test_any_link_leaves_the_embed_to_a_post_of_its_own(text):
    assert writing.posts(text, ["Sources: Bo"]) == [Post(text.strip()), Post("", "Sources: Bo")]


async def test_where_embeds_are_dropped_the_sources_are_quoted_below(bot, team, model):
    team.may_embed = False
    (post,) = await cited(bot, team, model, "Weekly")
    assert post.content.startswith("Weekly [1]\n>>> Sources: [1]") and post.flags & NO_EMBEDS


async def test_a_rate_limit_is_waited_out(bot, team, model):
    lifted, early = [], []

    def limit(method, path, body):
        if path.endswith("/messages") and not lifted:
            lifted.append(time.monotonic() + 0.2)
            return response({"retry_after": 0.25, "global": False}, 429, Via="1.1 google")
        return path.endswith("/messages") and time.monotonic() < lifted[0] and early.append(body)

    team.intercept = limit
    assert [post.text for post in await bot.ask("Hello?", "bo")] == ["Noted, reply0001."]
    assert lifted and not early and len(model.answers) == 1


async def test_a_post_that_fails_for_a_while_is_tried_again(bot, team, monkeypatch):
    monkeypatch.setattr("bot.jobs.local_runner.RETRY_SECONDS", (0, 0))
    failures = [response({"message": "upstream connect error"}, 503)]
    team.intercept = lambda method, path, _: method == "POST" and "messages" in path and failures and failures.pop()
    assert len(await bot.ask("Hello?", "bo")) == 1 and not failures


async def test_where_the_bot_may_not_write_it_gives_up_after_one_model_call(bot, team, model, caplog):
    team.intercept = lambda method, *_: method == "POST" and response({"code": 50013, "message": "Missing"}, 403)
    assert await bot.ask("The vault is called osprey.", "bo") == []
    assert len(model.answers) == 1 and await bot.store.questions.open(["discord"]) == []
    assert "403" in caplog.text and "osprey" not in caplog.text


async def test_where_the_bot_may_not_read_the_history_it_answers_in_a_plain_post(bot, team):
    def no_replies(method, path, body):
        if "message_reference" in body:
            raise Refused(400, 160002, "Cannot reply without permission to read message history")

    team.intercept = no_replies
    await bot.ask("Hello?", "bo")
    await bot.ask("/memory opt-in", "bo")
    assert [post.text for post in team.posts.values()] == ["Noted, reply0001.", "You had not opted out."]
