"""Showing notes on data sources to people, exactly as the model will read them."""

from bot.context.markup import fenced
from bot.text.markdown import plain
from bot.text.visible import visible
from bot.translation import tr
from memory_store.records import NewNote, Note


def shown(note: NewNote | Note) -> str:
    text = visible(note.text)
    query = "\n".join(map(visible, note.query.expandtabs().splitlines()))
    return f"> {plain(text, len(text))}" + (f"\n\n{fenced(query)}" if query else "")


def confirmation(note: Note, audience: str) -> str:
    values = {"id": note.id, "source": plain(note.source), "audience": plain(audience)}
    if note.query:
        # Translators: an example is a question with its SQL. {audience} is "you alone", or "everybody in #eng".
        saved = tr("Saved example {id} on {source}, for {audience}, with your name:", **values)
    else:
        saved = tr("Saved note {id} on {source}, for {audience}, with your name:", **values)
    return "\n\n".join([saved, shown(note), tr("`/lore data unteach {id}` removes it.", id=note.id)])
