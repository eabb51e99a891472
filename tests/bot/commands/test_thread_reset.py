"""`/memory reset` in a thread."""

import pytest

from tests.doubles.chat import eventually, marker, on_disk
from tests.doubles.model import Reply


async def typed(chat, line, thread=None):
    chat.room.outcomes.clear()
    await chat.say(line, addressed=True, thread=thread)
    return (await eventually(lambda: chat.room.outcomes))[0]


@pytest.mark.both_databases
async def test_the_second_button_erases_the_thread_and_its_descendants_and_spares_documents(chat, model, tmp_path):
    kept, filed, *gone = (marker() for _ in range(7))
    await chat.say(f"The vault is named {kept}.", "Bo")
    model.script(Reply(f"It is {gone[0]}."), Reply(f"Also {gone[1]}."), Reply("Noted."))
    root = await chat.say(f"Where is {gone[2]}?", addressed=True, files={"plan.md": f"The plan is {filed}."})
    await chat.idle()
    inside = await chat.say(f"I saw {gone[3]}.", "Bo", thread=root)
    await chat.say(f"And I saw {gone[4]}.", "Bo", thread=root, deliver=False)
    await chat.ask("What did Bo see?")
    question = await typed(chat, "/memory reset", root)
    assert "whole of #general" in question.text and "4 messages" in question.text
    assert "this thread alone: 2 messages" in question.text
    whole, alone = question.buttons
    assert whole.command == "/memory reset confirm" and (await chat.command(alone.command, "Bo")).failed
    await chat.start()
    receipt = await chat.command(alone.command)
    assert receipt.text.startswith("Erased 2 messages and 2 replies of mine") and "a thread" in receipt.announcement
    await chat.deliver(inside)
    await chat.command("/memory backfill")
    prompt = (await chat.prompt("What are the vault and the plan?", thread=root)).text
    await chat.store.scrubber.run()
    assert kept in prompt and filed in prompt
    assert not [word for word in gone if word in prompt or on_disk(tmp_path, word)]


async def test_confirm_alone_still_erases_the_channel_and_the_word_thread_needs_a_thread(chat):
    root = await chat.say("The vault is named osprey.", "Bo")
    await chat.say("The vault is blue.", "Bo")
    assert (await typed(chat, "/memory reset thread confirm")).failed
    assert (await typed(chat, "/memory reset threads confirm", root)).failed
    assert "this thread for good: 1 message" in (await typed(chat, "/memory reset thread", root)).text
    assert (await typed(chat, "/memory reset confirm", root)).text == "Erased 2 messages."
