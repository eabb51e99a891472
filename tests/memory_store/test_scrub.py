import random
import re

from memory_store.opening import open_store
from memory_store.records import NewMessage, Person, Place


async def test_no_erased_word_is_left_in_any_file_after_heavy_churn(tmp_path):
    rng, live, gone = random.Random(1), [], set()
    async with open_store(tmp_path / "churn.db") as store:
        channel = await store.channels.ensure(Place("test", "team", "general"))
        for start in range(0, 6000, 200):
            ids = [f"{n:06}" for n in range(start, start + 200)]
            talk = [NewMessage(id_, Person("ana"), f"zq{id_}x {'a ' * rng.randint(5, 150)}", 1) for id_ in ids]
            await store.messages.add(channel, talk, "batch")
            live += ids
            rng.shuffle(live)
            gone.update(live[:100])
            await store.erasure.messages(channel.id, live[:100])
            del live[:100]
        assert await store.scrubber.run() and not await store.scrubber.run()
        content = b"".join(path.read_bytes() for path in tmp_path.glob("churn.db*"))
    assert {found.decode() for found in re.findall(rb"zq(\d{6})x", content)} == set(live)
