import asyncio
import sys
from pathlib import Path

import pytest

from memory_store.opening import open_store
from memory_store.records import StoreError

HOLDER = """
import pathlib, sys
from memory_store.sqlite.lock import locked
with locked(pathlib.Path(sys.argv[1]), ""):
    print("held", flush=True)
    input()
"""


async def test_the_lock_holds_under_any_name_bars_only_serving_and_ends_with_a_kill(chat, tmp_path):
    (tmp_path / "alias.db").symlink_to(tmp_path / "memory.db")
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    command = (sys.executable, "-c", HOLDER, tmp_path / "alias.db")
    holder = await asyncio.create_subprocess_exec(*command, cwd=Path(__file__).parents[2], **pipes)
    try:
        assert await holder.stdout.readline() == b"held\n"
        async with open_store(tmp_path / "memory.db") as store:
            await store.counters.put("written", 1)
            with pytest.raises(StoreError, match="Another lorebot is running"):
                async with store.serving_lock():
                    pass
    finally:
        holder.kill()
        await holder.communicate()
    for _ in range(2):
        async with chat.store.serving_lock():
            assert await chat.store.counters.get("written") == 1
