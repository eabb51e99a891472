import pytest

from bot.commands import COMMANDS
from tests.doubles.chat import eventually, marker, on_disk


async def test_reset_asks_first_and_its_button_erases_one_channel(chat):
    gone, kept = marker(), marker()
    await chat.ask(gone)
    await chat.say(kept, at="random")
    question = await chat.command("/memory reset")
    assert question.text.startswith("This erases my memory of #general for good: 1 message and 1 reply of mine.")
    assert on_disk(chat.folder, gone)
    receipt = await chat.command(question.buttons[0].command)
    assert (receipt.text, receipt.announcement) == (
        "Erased 1 message and 1 reply of mine.",
        "Ana erased my memory of this channel.",
    )
    await chat.upkeep()
    assert not on_disk(chat.folder, gone) and on_disk(chat.folder, kept)


async def test_after_a_reset_old_messages_stay_out_and_new_ones_are_kept(chat, model):
    old, late, new = marker(), marker(), marker()
    ids = [await chat.say(old), await chat.say(late, addressed=True, deliver=False)]
    await chat.command("/memory reset confirm")
    for id_ in ids:
        await chat.deliver(id_)
    await chat.say(new)
    prompt = await chat.prompt("Well?", thread=ids[0])
    assert new in prompt.text and old not in prompt.text and late not in prompt.text and len(model.answers) == 1


async def test_a_member_moderates_their_dm_and_channels_for_which_the_operator_lists_them(chat):
    assert "Only a moderator" in (await chat.command("/memory reset confirm", by="Bo")).text
    assert not (await chat.command("/memory reset confirm", by="Bo", at="dm-bo")).failed
    await chat.start(moderators="cy, bo")
    assert not (await chat.command("/memory reset confirm", by="Bo")).failed


async def test_a_command_in_a_mention_runs_once_and_is_not_stored(chat, model):
    word = marker()
    command = await chat.say(f"/memory show {word}", addressed=True)
    await chat.deliver(command)
    await eventually(lambda: chat.room.outcomes)
    await chat.app.wind_down(5)
    assert len(chat.room.outcomes) == 1 and model.answers == [] and not on_disk(chat.folder, word)


async def test_a_bare_mention_gets_help(chat):
    await chat.say("", addressed=True)
    assert "/memory reset" in (await eventually(lambda: chat.room.outcomes))[0].text


async def test_show_brings_the_channel_up_to_date_first(chat, model):
    word = marker()
    await chat.say(word)
    assert f"- 2 Mar 2026: Summary: {word}" in (await chat.command("/memory show", by="Bo")).text
    await chat.command("/memory show")
    assert len(model.background) == 1


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("/memory rest", "Did you mean `/memory reset`?"),
        ("/lore what did we decide", "Did you mean `/lore ask what did we decide`?"),
        ("/memory serch the old plan", "Did you mean `/memory search`?"),
        ("/lore reset", "Did you mean `/memory reset`?"),
        ("/memory reset everything", "Write it as `/memory reset`,"),
        ("/memory *xyzzy*", "I have no command /memory \\*xyzzy\\*. `/lore help`"),
        ("/memory show " + "x" * 2000, "at most 1,000 characters"),
    ],
)
async def test_a_wrong_command_gets_a_hint(chat, line, hint):
    reply = await chat.command(line)
    assert reply.failed and hint in reply.text


async def test_every_command_is_in_the_help(chat):
    help_ = (await chat.command("/lore help")).text
    assert [c.usage for c in COMMANDS if f"`{c.usage}`" not in help_] == []


async def test_every_command_accepts_a_closing_confirm_and_a_question_keeps_the_word(chat, model):
    for line in ("/lore help", "/lore usage", "/lore schedules list", "/memory todo", "/memory show"):
        assert await chat.command(f"{line} Confirm") == await chat.command(line), line
    await chat.command("/lore ask Did Bo confirm")
    assert "Did Bo confirm" in model.answers[-1].section("question")
