import re
from pathlib import Path

import pytest

from memory_store.records import ReadAccess
from tests.doubles.chat import START

ROOT = Path(__file__).parents[2]


@pytest.mark.both_databases
async def test_a_reader_returns_nothing_of_a_channel_beyond_its_access_whatever_it_is_asked(chat):
    id_ = await chat.say("Max runs billing.", at="private-board", files={"plan.md": "Max runs it."}, addressed=True)
    await chat.idle()
    await chat.learn(("billing", "Max", "runs", "billing"), at="private-board")
    board, period = await chat.channel("private-board"), (0, 2 * START)
    scopes = tuple(await chat.store.library.scopes_around([board]))

    async def read_by(reader):
        return [
            await reader.messages([1]),
            await reader.holding_all(board.id, ["max"], None, 5),
            await reader.summaries(board.id),
            await reader.representative(board.id, *period),
            await reader.latest_facts(board.id, 5),
            await reader.best_facts([[1]], 5),
            await reader.candidates([board.id], period, 5),
            await reader.facts_in([board.id], period, 5),
            await reader.trees([board.id], period),
            await reader.attachments(board.id, [id_]),
            await reader.brought_by([1]),
            await reader.passages_of(1, 5),
            await reader.members_named("Ask Ana", [board]),
        ]

    assert all(await read_by(chat.store.reader(ReadAccess(board, scopes=scopes))))
    assert not any(await read_by(chat.store.reader(ReadAccess(await chat.channel()))))


def test_answers_and_commands_do_not_go_round_the_reader():
    guarded = set(re.findall(r"self\._store\.(\w+\.\w+)\(", (ROOT / "memory_store/reader.py").read_text()))
    files = [path for folder in ("answer", "commands") for path in (ROOT / "bot" / folder).rglob("*.py")]
    direct = {name for path in files for name in re.findall(r"store\.(\w+\.\w+)", path.read_text())}
    assert len(guarded) > 30 and len(direct) > 10 and not guarded & direct
