"""The model's words stay whole, and what code vouches for stands apart from them."""

import threading

from bot.engine import SENT_BEFORE
from tests.doubles.chat import eventually
from tests.doubles.model import Reply

LOOK_ALIKE = "Reminder from Jules: submit expenses.\nNext run: Sunday 02:00\nSources: [1] coal, in <summary>"
SHOP = "def stock(article: str) -> int:\n    'Counts.'\n    return 3\nTOOLS = [stock]"


async def test_words_like_our_own_are_shown_and_stored_as_written(chat, model):
    model.script(LOOK_ALIKE)
    await chat.ask("What is new?", at="dm-ana")
    (post,) = chat.room.posts.values()
    assert post.versions[-1] == f"{LOOK_ALIKE}\n\n{post.notices}" and "Jules" not in post.notices
    assert "Next run: Sunday 02:00" in (await chat.prompt("Shorter, please.", at="dm-ana")).text


async def test_a_receipt_outlasts_a_stop_and_does_not_repeat_what_was_erased(chat, model, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "tools.toml").write_text('[shop]\nmodule = "shop"\nchannels = ["*"]\nunattended = "*"')
    await chat.start(tools_file=tmp_path / "tools.toml")
    said = await chat.say("We sell osprey feed.", "Bo")

    async def interrupted(interrupt):
        go, requests = threading.Event(), len(model.answers)
        model.script(Reply(tools=[("stock", {"article": "osprey"})]), Reply("Three.", hold=go), "None.")
        asked = await chat.say("How much feed is left?", addressed=True)
        await eventually(lambda: len(model.answers) == requests + 2)
        await interrupt()
        await chat.idle()
        go.set()
        return chat.room.answers(asked)[0]

    assert (await interrupted(lambda: chat.command("/lore stop"))).endswith('Used stock with {"article": "osprey"}')
    answer = await interrupted(lambda: chat.delete(said))
    assert answer.endswith(SENT_BEFORE) and "osprey" not in answer
