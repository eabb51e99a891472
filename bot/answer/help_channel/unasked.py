"""The steps of answering a question that nobody put to the bot. Whatever is not a good answer becomes silence."""

import logging
from dataclasses import replace

from bot.access import refusal
from bot.answer.agent import AgentRun, cite, with_cost
from bot.answer.attempt import Attempt
from bot.answer.delivery import citations
from bot.answer.help_channel.matching import CLOSE_UNREAD, Match
from bot.answer.help_channel.open_questions import Questions, is_answered
from bot.answer.help_channel.replies import NO_ANSWER, answers_from
from bot.answer.no_model.exchanges import Exchange, shortened
from bot.answer.no_model.quoting import with_quotations
from bot.answer.prompt import Prompt
from bot.answer.steps import Context
from bot.config.channel_settings import ChannelSettings
from bot.context.quotation import Quotation
from bot.context.render import Renderer
from bot.errors import ChatError
from bot.llm.model import LimitReached, ModelError
from bot.llm.part import NOTHING
from bot.messages import Answer, Button
from bot.services import Models
from bot.text.dates import zone_of
from bot.translation import tr
from memory_store.records import Message, ReadAccess

log = logging.getLogger(__name__)

SILENCE = Answer("", "refused")
RULE = f"""\
Nobody has asked you: the question was put to the whole channel, and you cannot search further. Answer only if a \
message or passage here really answers it, and cite that with a few of its exact words, untranslated, like \
[m3 "restart the router"]. An earlier asking that nobody solved is no answer, and neither is general knowledge. \
Otherwise, in place of saying what is missing or where you looked, reply with {NO_ANSWER} alone, untranslated. Never \
cite a source that is only related."""

_STALE_SECONDS = 3600  # after an outage, an answer that nobody asked for would only disturb
_LINES = 4


async def still_open(attempt: Attempt) -> Message | None:
    """Return the question's message, unless it is stale, a person has answered, or the bot may no longer answer."""
    services, store, question = attempt.services, attempt.services.store, attempt.question
    channel = await store.channels.find(question.channel.place)
    if not (channel and ChannelSettings.of(channel).auto_answer and question.message_id) or channel.paused:
        return None
    if services.clock() - question.time > _STALE_SECONDS:
        return None
    if await refusal(services.settings, store, attempt.platform, channel, attempt.asker_id or ""):
        return None
    reader = store.reader(ReadAccess(channel))
    found = await reader.messages([question.message_id])
    return found[0] if found and not is_answered(found[0], await reader.after(found[0])) else None


def link_earlier(attempt: Attempt, access: ReadAccess, match: Match) -> Answer:
    """Quote and link what matched, if it is close enough to show without a model having read it."""
    render = Renderer(access, zone_of(attempt.question.asker))
    if (excerpt := match.excerpt) and excerpt.closeness >= CLOSE_UNREAD:
        exchange = shortened(Exchange(dict(excerpt.messages), excerpt.best), _LINES)
        return with_quotations(tr("This came up before, and may help:"), render, [exchange])
    if not match.passages:
        return SILENCE
    passages = [Quotation.answering(match.passages[0], attempt.text)]
    return with_quotations(tr("This may help:"), render, [], passages)


async def answer_if_sourced(attempt: Attempt, context: Context, models: Models) -> Answer:
    """Ask the model once, with no tools. Return its answer only if that draws on a source which it cites."""
    run = AgentRun(attempt, context, models)
    documents = run.tool_context.documents
    try:
        async with run.budget.deadline():
            passages = await documents.passages_for(context.in_context, [attempt.text], [])
            sections = [documents.section(passages)] if documents.count else []
            prompt = Prompt(context, sections, attempt.services.settings, [RULE])
            result = await run.task(prompt).conclude(lambda _: NOTHING)
    except (ChatError, LimitReached, ModelError) as error:
        log.warning("Question %d, which was not put to the bot, is left unanswered. %s", attempt.question.id, error)
        return SILENCE
    return with_cost(run, await cite(run, result)) if await _is_sourced(attempt, result.text) else SILENCE


def with_feedback_buttons(attempt: Attempt, answer: Answer) -> Answer:
    # Translators: buttons under an answer, of at most 75 characters.
    choices = {"helped": tr("That helped"), "wrong": tr("Not right"), "person": tr("Ask a person")}
    line = f"/lore feedback {attempt.question.id}"
    return replace(answer, buttons=tuple(Button(label, f"{line} {word}", False) for word, label in choices.items()))


async def _is_sourced(attempt: Attempt, reply: str) -> bool:
    """Whether a reply answers from a source that is no question. In a thread, "have you tried this?" is an answer."""
    cited, prose = citations.cited_in(reply, attempt.record.citable), citations.without_marks(reply)
    top_level = [each for each in cited if isinstance(each, Message) and not (each.thread or each.reply_to)]
    asked = list(filter((await Questions.among(attempt.services, top_level)).asks, top_level))
    sources = {source: words for source, words in cited.items() if source not in asked}
    scores = await attempt.services.reply_kinds.scores(prose) if sources else None
    return answers_from(prose, scores, attempt.text, sources)
