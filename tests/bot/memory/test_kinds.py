import pytest


@pytest.fixture
async def talked(chat):
    await chat.say("I'm Jules, I pair with Max. He does the firmware.", by="Jules")
    await chat.learn(("pair", "Ana", "pairs with", "Max"), ("pair", "Max", "works on", "firmware"))
    await chat.fill(59)
    await chat.upkeep()
    await chat.say("Not yet summarised.")
    await chat.command("/lore settings recall off")
    await chat.command("/lore settings token_limit 200")
    return chat


@pytest.mark.parametrize(
    ("kind", "lines", "summary", "fact"),
    [
        ("buffer", 61, False, ""),
        ("window", 5, False, ""),
        ("summary", 1, True, ""),
        ("summary-buffer", 5, True, ""),
        ("entity", 5, False, "Max works on firmware."),
        ("knowledge graph", 5, False, "(Max, works on, firmware)"),
        ("combined", 5, True, "Max works on firmware."),
    ],
)
async def test_each_kind_shows_its_own_view(talked, kind, lines, summary, fact):
    assert not (await talked.command(f"/lore settings memory {kind}")).failed
    prompt = await talked.prompt("What does Max do?")
    assert len(prompt.section("recent").splitlines()) == lines
    assert bool(prompt.section("summary")) == summary and prompt.section("recalled") == ""
    assert fact in prompt.section("facts") and bool(fact) == bool(prompt.section("facts"))


async def test_the_window_counts_exchanges_and_switching_loses_nothing(talked):
    await talked.command("/lore settings memory window")
    await talked.command("/lore settings window=2")
    await talked.ask("Zero?")
    await talked.ask("One?")
    await talked.ask("Two?")
    prompt = await talked.prompt("Three?")
    assert len(prompt.earlier) == 4 and "Zero?" not in prompt.text and not prompt.section("recent")
    await talked.command("/lore settings memory buffer")
    await talked.start()
    assert "He does the firmware" in (await talked.prompt("Four?")).section("recent")


@pytest.mark.parametrize(
    ("line", "by", "complaint"),
    [
        ("window 3", "Bo", "Only a moderator"),
        ("window 0", "Ana", "a whole number from 1 to 100"),
        ("memory elephant", "Ana", "summary, summary-buffer"),
        ("colour red", "Ana", "`token_limit`"),
    ],
)
async def test_a_refused_change_says_why_and_changes_nothing(chat, line, by, complaint):
    assert complaint in (await chat.command(f"/lore settings {line}", by=by)).text
    assert (await chat.channel()).settings == {}
    assert "`window` is **5**" in (await chat.command("/lore settings", by="Bo")).text
