import struct

from bot.memory.picture import MOST_FACTS


async def test_the_graph_is_a_png_that_says_when_it_leaves_facts_out(chat):
    for n in range(40):
        await chat.say(f"Max maintains part{n} for $5^{{x$.")
    await chat.learn(*((f"part{n} ", "Max", "maintains", f"part{n} for $5^{{x$") for n in range(40)))
    outcome = await chat.command("/memory graph max", by="Bo")
    assert outcome.text.startswith(f"{MOST_FACTS} facts around max. There are more")
    width, height = struct.unpack(">II", outcome.file.content[16:24])
    assert outcome.file.content.startswith(b"\x89PNG") and height > MOST_FACTS * 50 and width > 600


async def test_with_no_facts_there_is_no_picture(chat):
    outcome = await chat.command("/memory graph")
    assert (outcome.text, outcome.file) == ("I know no facts of #general yet.", None)
