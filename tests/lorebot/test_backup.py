import json
import stat
from pathlib import Path

import pytest

from bot.errors import OperatorError
from lorebot.cli import backup
from lorebot.cli.importing import import_history
from memory_store.records import StoreError


async def test_a_running_bot_is_backed_up_and_restored_once_it_has_stopped(lorebot, chat, capsys):
    settings = chat.app.services.settings
    await chat.say("The vault is osprey.")
    async with chat.store.serving_lock():
        made = json.loads(lorebot("backup", "--json").stdout)
    assert made == {"path": made["path"], "messages": 1, "files": 0, "missing_files": 0}
    await chat.say("The vault is heron.")
    await chat.stop()
    with pytest.raises(OperatorError, match="--yes"):
        backup.restore(settings, Path(made["path"]), False, False)
    assert "erased since the backup comes back" in capsys.readouterr().err
    backup.restore(settings, Path(made["path"]), True, False)
    out, err = capsys.readouterr()
    assert "Restored 1 message" in out and "before-restore" in err
    await chat.start()
    assert await chat.search("vault") == ["The vault is osprey."]


async def test_a_place_that_will_not_do_is_refused(chat, tmp_path):
    settings = chat.app.services.settings
    await chat.say("Hello.")
    (tmp_path / "taken").write_text("mine")
    (tmp_path / "memory.db-files").mkdir()
    for path, cause in {"taken": "exists", "memory.db-files": "own files", "no/such": "no folder"}.items():
        with pytest.raises(OperatorError, match=cause):
            backup.back_up(settings, Path(path), False)
        with pytest.raises(OperatorError, match=cause):
            await backup.export(settings, "general", Path(path))
    assert (tmp_path / "taken").read_text() == "mine"
    with pytest.raises(StoreError, match="no database"):
        backup.back_up(settings.model_copy(update={"database": tmp_path / "typo.db"}), Path(), False)
    assert not (tmp_path / "typo.db").exists()


async def test_an_export_is_what_chat_gives_and_is_imported_unchanged(chat, tmp_path, capsysbinary):
    settings = chat.app.services.settings
    first = await chat.say("Teo owns billing.\nЁж \u2028 🦔")
    await chat.say("Noted.", "Bo", thread=first)
    await chat.say("Elsewhere.", at="random")
    await chat.learn(("Teo owns", "Teo", "owns", "billing"))
    in_chat = (await chat.command("/memory export")).file.content
    await backup.export(settings, "general", Path("-"))
    assert capsysbinary.readouterr().out == in_chat and b'"derived": "fact"' in in_chat
    await backup.export(settings, "general", Path("copy.jsonl.gz"))
    await import_history(settings, Path("copy.jsonl.gz"), None, False)
    await backup.export(settings, "copy", Path())
    assert (tmp_path / "copy.jsonl").read_bytes().splitlines() == in_chat.splitlines()[:2]
    assert stat.S_IMODE((tmp_path / "copy.jsonl").stat().st_mode) == 0o600
