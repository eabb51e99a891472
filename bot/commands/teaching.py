"""Teaching notes on a data source, listing them and removing one."""

from datetime import datetime

from bot.access import teaching
from bot.commands.command import Call, ask_first
from bot.datasets.teaching import confirmation, shown
from bot.errors import ChatError
from bot.messages import CommandReply, File
from bot.text.markdown import bold, plain
from bot.translation import day, tr, tr_n, with_label
from memory_store.answers.offers import Offer
from memory_store.reader import Reader
from memory_store.records import Item, NewNote, Note

_LISTED = 20


async def _refusal(call: Call, reader: Reader, item: Item) -> str | None:
    services = call.services
    return await teaching.refusal(services.settings, services.store, call.platform, reader.access, call.person.id, item)


async def teach(call: Call, reader: Reader, item: Item, new: NewNote, offer: Offer | None = None) -> CommandReply:
    """Store a note that was typed, or that was offered to this person."""
    store = call.services.store
    if refusal := await _refusal(call, reader, item):
        raise ChatError(refusal)
    if not await store.notes.may_keep(call.channel, call.person.id):
        raise ChatError(tr(teaching.NOT_KEPT))
    if offer:
        note = await store.offers.keep_note(offer, new, call.channel, call.person)
    else:
        note = await store.notes.add(new, call.channel, call.person, (call.message_id, call.thread))
    if note is None:
        raise ChatError(tr("Nothing was saved, since its source or its message has just been removed."))
    return CommandReply(confirmation(note, teaching.audience(item, reader.access)))


async def listing(call: Call, reader: Reader, item: Item | None) -> CommandReply:
    """List the notes on one source, or on all that may be read here."""

    def entry(note: Note) -> str:
        title = bold(tr("Example {id}", id=note.id) if note.query else tr("Note {id}", id=note.id))
        # Translators: {title} is "Note 3" or "Example 3", and {source} a data source.
        heading = tr(
            "{title} on {source}, taught by {name} on {date}:",
            title=title,
            source=plain(note.source),
            name=plain(note.person_name),
            date=day(datetime.fromtimestamp(note.time, call.zone)),
        )
        return f"{heading}\n{shown(note)}"

    entries = [entry(note) for note in await reader.notes() if item is None or note.item_id == item.id]
    if not entries:
        return CommandReply(tr("Nothing has been taught. `/lore data teach NAME TEXT` adds a note."))
    heading, file = tr_n("{n} note", "{n} notes", len(entries)), None
    if len(entries) > _LISTED:
        heading += ". " + tr("These are the latest {count}, and the file has all", count=_LISTED)
        file = File("notes.md", "\n\n".join(entries).encode())
    closing = tr("`/lore data unteach NUMBER` removes one.")
    return CommandReply("\n\n".join([with_label(heading), *entries[-_LISTED:], closing]), file=file)


async def unteach(call: Call, reader: Reader, number: int) -> CommandReply:
    """Remove a note, for its author or for anybody who may teach its source."""
    note = next((each for each in await reader.notes() if each.id == number), None)
    item = next((each for each in await reader.items("data") if note and each.id == note.item_id), None)
    if not (note and item):
        raise ChatError(tr("No note here has that number. `/lore data notes` lists them."))
    if note.person_id != call.person.id and (refusal := await _refusal(call, reader, item)):
        # Translators: follows a sentence on who can teach a data source or remove its notes.
        raise ChatError(f"{refusal} " + tr("So can {name}, for this one.", name=plain(note.person_name)))
    if not call.confirmed:
        question = (
            tr("This erases the example and all that I drew from it:")
            if note.query
            else tr("This erases the note and all that I drew from it:")
        )
        return ask_first(f"{question}\n\n{shown(note)}", tr("Erase"), f"/lore data unteach {note.id}")
    await call.services.store.notes.remove(note)
    if note.query:
        return CommandReply(tr("Removed example {id} from {name}.", id=note.id, name=plain(item.name)))
    return CommandReply(tr("Removed note {id} from {name}.", id=note.id, name=plain(item.name)))
