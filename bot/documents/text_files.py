"""Posted files of text or code, as they were written."""

import asyncio

from bot.context.turns import TextFile
from memory_store.records import Item
from memory_store.store import Store

_MOST_PASSAGES = 2000


async def text_file(store: Store, item: Item) -> TextFile | None:
    """Return a document's own text, or None if it is another kind of file or too long to have been kept whole."""
    if "text" not in item.files:
        return None
    await store.files.fetch(item)
    try:
        text = await asyncio.to_thread(item.files["text"].read_text, "utf-8")
    except OSError:  # it has just been erased, or the database was restored without its files
        return None
    passages = await store.passages.of(item.id, _MOST_PASSAGES)
    return TextFile(text, passages) if passages else None
