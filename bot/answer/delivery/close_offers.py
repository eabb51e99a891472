"""Offering to close a task or cancel a schedule. The buttons carry the usual commands, which check rights."""

from collections.abc import Mapping

from bot.answer.attempt import Attempt
from bot.context.query import keywords_in
from bot.messages import Button, CommandReply
from bot.text.markdown import plain
from bot.tools.tool import CloseOffer
from bot.translation import tr
from memory_store.search import analyser

_SHOWN = 5


async def offer_to_close(attempt: Attempt, offer: CloseOffer) -> CommandReply | None:
    """List the asker's own tasks or schedules that match best. None if none does."""
    store, access, person_id = attempt.services.store, offer.access, attempt.asker_id or ""
    if offer.kind == "task":
        texts = {each.id: each.sentence for each in await store.reader(access).open_tasks([person_id])}
        one, several, command = tr("Shall I close this?"), tr("Shall I close one of these?"), "/memory done"
    else:
        own = [each for each in await store.schedules.of(attempt.question.channel.id) if each.creator.id == person_id]
        texts = {each.id: each.text for each in own if all(id_ in access.by_id for id_ in each.drawn_from)}
        one, several, command = tr("Shall I cancel this?"), tr("Shall I cancel one of these?"), "/lore schedules cancel"
    if not (ids := _best(texts, offer.words)):
        return None
    question = one if len(ids) == 1 else several
    text = "\n- ".join([question, *(f"`{id_}` {plain(texts[id_], 200)}" for id_ in ids)])
    buttons = tuple(Button(_label(offer, id_), f"{command} {id_}", dangerous=False) for id_ in ids)
    return CommandReply(text, buttons, confidential=True)


def _label(offer: CloseOffer, id_: int) -> str:
    # Translators: buttons of at most 75 characters. {id} is the number of a task, or of a schedule.
    return tr("Done {id}", id=id_) if offer.kind == "task" else tr("Cancel {id}", id=id_)


def _best(texts: Mapping[int, str], words: str) -> list[int]:
    wanted = set(keywords_in(words))
    shared = {id_: len(wanted.intersection(analyser.terms(text))) for id_, text in texts.items()}
    most = max([*shared.values(), min(len(wanted), 1)])
    return [id_ for id_, count in shared.items() if count == most][:_SHOWN]
