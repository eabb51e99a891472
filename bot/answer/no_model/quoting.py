"""Answering without a model, by quoting the exchanges and passages that bear on a question."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.answer.attempt import Attempt
from bot.answer.delivery.offers import with_offers
from bot.answer.no_model.catching_up import Missed, main_conversations, period_in
from bot.answer.no_model.exchanges import CANDIDATES, Exchange, answering, talk_among, written
from bot.answer.no_model.forget_requests import asked_to_forget
from bot.answer.no_model.intents import Intent, intent_of, is_follow_up
from bot.answer.steps import Context
from bot.context.attribution import listing, place, places
from bot.context.query import keywords_in
from bot.context.quotation import Quotation, place_of
from bot.context.render import Renderer
from bot.memory.gather import with_what_came_before
from bot.memory.search import Recalled
from bot.messages import Answer
from bot.text.markdown import plain
from bot.tools.tool import ForgetOffer
from bot.translation import day, tr, tr_later, tr_n
from memory_store.records import Message
from memory_store.search import analyser
from memory_store.secrets.setting import unmasked_for

NOT_ERASED = tr_later(
    "_Nothing was erased. `/memory forget TEXT` erases chosen messages, and `/memory forget-me` all of yours._"
)

_PASSAGES = 2
_SELF_SUFFICIENT = 4  # terms
_ENDS_OF_A_STATEMENT = (".", "!", "。", "！", "।")
_KEPT = tr_later("I will remember that.")
_QUOTING = tr_later("I am quoting what I remember:")
_CLOSEST = tr_later("I found no clear answer, so I am quoting what comes closest:")
_WHAT_TO_TRY = tr_later(
    "Try the words that people would have used, or ask where it was discussed. If you know, tell me."
)
_FIXED: dict[Intent, str] = {
    "greeting": tr_later('Hello! Ask me about anything that was said here, or ask "what did I miss?"'),
    # Translators: the reply to thanks.
    "thanks": tr_later("Any time."),
    "help": tr_later(
        "Ask me what was said or decided here, and I quote the conversation with its authors and date. Ask "
        '"what did I miss this week?" to catch up, or tell me something to keep. `/lore help` lists the commands.'
    ),
    "schedule": tr_later("I have not scheduled anything, since that takes a language model."),
    "task": tr_later("I cannot do that without a language model. I can quote what was said here, if you ask about it."),
}


async def quote_instead(attempt: Attempt, context: Context, why: str) -> Answer:
    """Answer with quotations or a fixed sentence, after saying `why` no model answers. The reply is not stored."""
    if attempt.results:
        return Answer(why, "quote")
    if attempt.is_awaited and (words := asked_to_forget(attempt.text)) is not None:
        nothing = Answer("", "quote")  # quoting would show the channel what is to be forgotten
        if not analyser.terms(words):
            return nothing.noting(tr(NOT_ERASED))
        return await with_offers(attempt, nothing, (), [ForgetOffer(words)])
    intent = await intent_of(attempt.text, attempt.services.intents)
    if intent == "statement" and attempt.question.message_id:
        answer = await _acknowledge(attempt, context)
    elif intent in _FIXED:
        answer = Answer(tr(_FIXED[intent]), "quote")
    elif intent == "catch-up":
        answer = await _catch_up(attempt, context)
    else:
        answer = await _quote(attempt, context)
    if intent == "summary":
        why = " ".join([why, tr("I cannot summarise without a model.")]).strip()
    elif intent in ("question", "task") and context.data.sources and not attempt.services.models:
        why = tr("No language model is set up, and querying the data takes one.")
    elif intent in ("greeting", "thanks") and not attempt.services.models:
        why = ""  # a model would add nothing to these
    return replace(answer, body=f"{why} {answer.body}".strip())


async def _acknowledge(attempt: Attempt, context: Context) -> Answer:
    """Reply to a statement. One that is not punctuated as such may be a question, so what is about it is quoted too."""
    if not attempt.text.rstrip().endswith(_ENDS_OF_A_STATEMENT):
        exchanges, passages = await _found(attempt, context)
        if (exchanges := [each for each in exchanges if each.sure]) or passages:
            quoting = tr("In case you were asking, I am quoting what I remember:")
            return with_quotations(f"{tr(_KEPT)} {quoting}", context.render, exchanges, passages)
    return Answer(tr(_KEPT), "quote")


async def _quote(attempt: Attempt, context: Context) -> Answer:
    render = context.render
    exchanges, passages = await _found(attempt, context)
    if any(exchange.sure for exchange in exchanges):
        return with_quotations(tr(_QUOTING), render, exchanges, passages)
    if passages:
        return with_quotations(tr(_QUOTING), render, [each for each in exchanges if each.matches], passages)
    if exchanges:
        return with_quotations(tr(_CLOSEST), render, exchanges)
    nothing = tr("I found nothing about that in {channels}.", channels=places(render.access))
    return Answer(f"{nothing} {tr(_WHAT_TO_TRY)}", "quote")


async def _found(attempt: Attempt, context: Context) -> tuple[list[Exchange], list[Quotation]]:
    memory, render = context.memory, context.render
    after, recalled = memory.before if is_follow_up(attempt.text) else (), memory.recalled
    topic = context.widened if after and len(keywords_in(attempt.text)) < _SELF_SUFFICIENT else attempt.text
    if memory.before and not memory.linked:  # that search was for a model, which reads the conversation itself
        recalled = await _search(attempt, render, after)
    excerpts = recalled.excerpts[:CANDIDATES]
    talk = await talk_among(
        context.reader, attempt.services.intents, [message for each in excerpts for message in each.messages]
    )
    exchanges = answering(recalled, talk, topic)
    unmasked = unmasked_for(render.access)
    found = await attempt.services.finder.search(render.access.scopes, topic, _PASSAGES, unmasked=unmasked)
    passages = [Quotation.answering(each.passage, attempt.text) for each in found if each.relevant]
    return exchanges, passages


async def _search(attempt: Attempt, render: Renderer, after: Sequence[Message]) -> Recalled:
    recall, room, question = attempt.services.recall, attempt.services.settings.memory_tokens, attempt.question
    text, skip = attempt.text, [question.message_id] if question.message_id else []
    async with recall.turn(render.access, with_what_came_before(text, after)) as index:
        return await recall.conversations(
            index, text, room, zone=render.zone, asker=question.asker, skip=skip, after=after
        )


async def _catch_up(attempt: Attempt, context: Context) -> Answer:
    render = context.render
    start, end = period_in(attempt.text, datetime.fromtimestamp(attempt.question.time, render.zone))
    missed = await main_conversations(attempt.services, context.reader, attempt.question.asker, (start, end))
    first, last = (day(datetime.fromtimestamp(time, render.zone)) for time in (start, max(start, end - 1)))
    if not missed.exchanges:
        return Answer(_nothing_said(places(render.access), first, last), "quote")
    if first == last:
        opening = tr("I am quoting the main conversations on {date}:", date=first)
    else:
        opening = tr("I am quoting the main conversations from {first} to {last}:", first=first, last=last)
    answer = with_quotations(opening, render, missed.exchanges)
    return replace(answer, body=f"{answer.body}\n\n{_left_out(missed)}") if missed.others else answer


def _nothing_said(channels: str, first: str, last: str) -> str:
    if first == last:
        return tr("I found nothing said in {channels} on {date}. Try a longer period.", channels=channels, date=first)
    return tr(
        "I found nothing said in {channels} from {first} to {last}. Try a longer period.",
        channels=channels,
        first=first,
        last=last,
    )


def _left_out(missed: Missed) -> str:
    if not missed.left_out:
        return tr_n(
            "I left out {n} other conversation. Ask about a topic or a day for more.",
            "I left out {n} other conversations. Ask about a topic or a day for more.",
            missed.others,
        )
    return tr_n(
        "I left out {n} other conversation, and all of {channels}. Ask about a topic or a day for more.",
        "I left out {n} other conversations, and all of {channels}. Ask about a topic or a day for more.",
        missed.others,
        channels=listing([place(each) for each in missed.left_out]),
    )


def with_quotations(
    opening: str, render: Renderer, exchanges: Sequence[Exchange], passages: Sequence[Quotation] = ()
) -> Answer:
    messages = [message for exchange in exchanges for message in exchange.messages]
    quotations = [written(exchange, render.access, render.zone) for exchange in exchanges]
    quotations += [f"> {plain(each.words, 600)}\n> — {place_of(each.passage)}" for each in passages]
    return Answer("\n\n".join([opening, *quotations]), "quote", (*messages, *passages))
