"""A message or a quotation as the JSON that commands print."""

from bot.context.quotation import Quotation
from bot.text.dates import iso
from memory_store.records import Message


def as_source(source: Message | Quotation) -> dict[str, object]:
    if isinstance(source, Quotation):
        passage = source.passage
        return {"document": passage.document, "page": passage.page, "text": source.words, "link": passage.link}
    return {
        "id": source.external_id,
        "author": source.speaker,
        "time": iso(source.time),
        "text": source.text,
        "link": source.link,
    }
