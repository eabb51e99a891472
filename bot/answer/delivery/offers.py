"""Storing what the tools have offered, and putting it to the asker with a button."""

from collections.abc import Sequence
from dataclasses import replace

from bot.access import teaching
from bot.answer.attempt import Attempt
from bot.answer.delivery.close_offers import offer_to_close
from bot.answer.delivery.forget_offers import offer_to_forget
from bot.datasets.teaching import shown as shown_note
from bot.execution.cancellation import Erased
from bot.messages import Answer, Button, CommandReply
from bot.platform import PlatformError
from bot.schedules import wording
from bot.text.markdown import plain
from bot.text.visible import visible
from bot.tools.schedule import NOT_SET
from bot.tools.tool import CallOffer, CloseOffer, ForgetOffer, NoteOffer, Offer, ScheduleOffer
from bot.translation import speaking, tr, tr_later
from memory_store.answers.offers import Change
from memory_store.search import analyser

CALL_SECONDS, SCHEDULE_SECONDS, NOTE_SECONDS = 3600, 86_400, 86_400  # for which an offer holds

NOT_YET_SET = tr_later("_Nothing is scheduled until you confirm it with its button._")
NOT_YET_CLOSED = tr_later("_Nothing is closed or cancelled until you press its button._")
NOT_YET_RUN = tr_later("_A tool waits for your approval, and has not run._")
NOT_YET_SAVED = tr_later("_No note is saved until you confirm it with its button._")
LEAVES_PRIVATE = tr_later(
    "**It was worded in private, or from private text.** Save it only if all of them may read it."
)
NOT_YET_ERASED = tr_later(
    "_Nothing has been erased yet. I am showing you in private what matches, as `/memory forget TEXT` does._"
)


async def with_offers(attempt: Attempt, answer: Answer, notices: Sequence[str], offers: Sequence[Offer]) -> Answer:
    """Add the tools' notices and offers to an answer, with a notice that what is offered has not been done."""
    shown, said = list(answer.offers), list(notices)
    for offer in offers:
        match offer:
            case ScheduleOffer():
                reply, notice = await _schedule(attempt, offer), NOT_YET_SET
            case CallOffer():
                reply, notice = await _call(attempt, offer), NOT_YET_RUN
            case ForgetOffer():
                with speaking(await attempt.askers_language()):
                    reply, notice = await offer_to_forget(attempt, offer.words), NOT_YET_ERASED
            case CloseOffer():
                with speaking(await attempt.askers_language()):
                    matches = await offer_to_close(attempt, offer)
                if not matches:
                    said.append(f"_{_none_to_close(offer)}_")
                    continue
                reply, notice = matches, NOT_YET_CLOSED
            case NoteOffer():
                if refusal := await _why_not_taught(attempt, offer):
                    said.append(" ".join([tr("No note was saved."), refusal]))
                    continue
                reply, notice = await _note(attempt, offer), NOT_YET_SAVED
        shown += [] if reply in shown else [reply]
        said.append(tr(notice))
    said = [each for each in dict.fromkeys(said) if not (each == tr(NOT_SET) and tr(NOT_YET_SET) in said)]
    return replace(answer.noting(*said), offers=tuple(shown))


def _none_to_close(offer: CloseOffer) -> str:
    if offer.kind == "task":
        return tr("I found no such task of yours here. `/memory todo` and `/lore schedules` list them.")
    return tr("I found no such reminder of yours here. `/memory todo` and `/lore schedules` list them.")


async def _stored(attempt: Attempt, change: Change, seconds: float) -> str:
    """Store an offer, and return its id."""
    offers, evidence = attempt.services.store.offers, attempt.record.evidence
    offer = await offers.add(attempt.question, change, evidence, attempt.receipts, attempt.platform.name, seconds)
    if not offer:
        raise Erased
    return offer.id


async def _schedule(attempt: Attempt, offer: ScheduleOffer) -> CommandReply:
    """Offer a schedule. If the question mentions somebody, the asker chooses whom a reminder notifies."""
    new = offer.schedule
    if new.queries or not set(analyser.words(new.text)) <= set(analyser.words(attempt.text)):  # not the asker's own
        new = replace(new, drawn_from=attempt.record.evidence.channels_besides(attempt.question.channel.id))
    other = await attempt.services.store.schedules.addressee(attempt.question) if new.kind == "reminder" else None
    id_ = await _stored(attempt, replace(new, addressee_id=other.id) if other else new, SCHEDULE_SECONDS)
    line = f"/lore schedules accept {id_}"
    # Translators: a verb on a button, of at most 75 characters.
    buttons = [Button(tr("Schedule"), line, dangerous=False)]
    if other:
        name = other.name or other.id
        # Translators: buttons, of at most 75 characters.
        them, me = tr("Remind {name}", name=name[:60])[:75], tr("Remind me")
        buttons = [Button(them, line, False), Button(me, f"{line} me", False)]
        if set(analyser.words(name)) <= set(analyser.words(new.text)):  # it is about them, as in "Call Bo"
            buttons.reverse()
    return CommandReply(wording.proposal(new, offer.why_this_zone, offer.on_data), tuple(buttons))


async def _call(attempt: Attempt, offer: CallOffer) -> CommandReply:
    attempt.may_be_approved = True
    line = f"/lore approve {await _stored(attempt, offer.call, CALL_SECONDS)}"
    # Translators: a button, of at most 75 characters.
    button = Button(tr("Run {tool}", tool=offer.call.tool)[:75], line)
    arguments = visible(offer.shown).replace("`", "\\u0060")  # which could end its code block
    question = tr("Shall I run `{tool}` with these arguments?", tool=offer.call.tool)
    return CommandReply(f"{question}\n\n```json\n{arguments}\n```", (button,), approves_call=True)


async def _why_not_taught(attempt: Attempt, offer: NoteOffer) -> str | None:
    services, person_id = attempt.services, attempt.asker_id or ""
    if not await services.store.notes.may_keep(attempt.question.channel, person_id):
        return tr(teaching.NOT_KEPT)
    try:
        return await teaching.refusal(
            services.settings, services.store, attempt.platform, offer.access, person_id, offer.item
        )
    except PlatformError:
        return None  # the button checks again


async def _note(attempt: Attempt, offer: NoteOffer) -> CommandReply:
    readers, source = teaching.audience(offer.item, offer.access), plain(offer.item.name)
    if offer.note.query:
        # Translators: an example is a question with its SQL, and {source} is a data source.
        question = tr("Shall I save this example on {source}?", source=source)
    else:
        question = tr("Shall I save this note on {source}?", source=source)
    effect = tr(
        "It will be visible to {readers}, with your name, and shape my answers wherever that source serves.",
        readers=plain(readers),
    )
    lines = [question, shown_note(offer.note), effect, *([tr(LEAVES_PRIVATE)] if offer.leaves_private else [])]
    line = f"/lore approve {await _stored(attempt, offer.note, NOTE_SECONDS)}"
    # Translators: a button, of at most 75 characters. {readers} is such as "everybody in #sales".
    label = tr("Save for {readers}", readers=readers)[:75]
    return CommandReply("\n\n".join(lines), (Button(label, line, dangerous=False),))
