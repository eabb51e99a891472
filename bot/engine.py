"""One turn: from a stored question to its one reply.

`ingest.inbox` stores each message and routes it, and a runner calls `turn` for each unanswered question.
`_answer` lists the steps in order, and `_answer_unasked` those of `auto_answer`.
Each step is a function in `bot.answer`.
"""

import logging
from dataclasses import replace
from functools import partial

from bot import language_choice
from bot.access import NARROWED
from bot.answer.agent import AgentRun, build_prompt, cite, run_agent, with_cost, without_moderators_notes
from bot.answer.approved import run_approved
from bot.answer.attempt import GAVE_UP, Attempt
from bot.answer.clips import wait_for_transcript
from bot.answer.delivery import citations
from bot.answer.delivery.fuller_answer import with_offer_of_more
from bot.answer.delivery.my_channels import with_offer_of_my_channels
from bot.answer.delivery.offers import with_offers
from bot.answer.help_channel import unasked
from bot.answer.help_channel.matching import find_match
from bot.answer.history import read_above
from bot.answer.no_model.quoting import quote_instead
from bot.answer.report import WRITTEN_AFRESH, report, schedule_of, without_unapproved_data
from bot.answer.steps import (
    Context,
    check_access,
    check_rate,
    gather_context,
    has_only_files,
    read_attachments,
    read_dialogue,
    reader_for,
)
from bot.attachments import Read
from bot.errors import ChatError
from bot.execution.cancellation import Erased, ensure, until_erased
from bot.execution.overlap import both
from bot.llm.model import LimitReached, ModelError
from bot.messages import Answer, Tell
from bot.platform import Platform
from bot.services import Models, Services
from bot.tools.schedule import without_superseded
from bot.tools.tool import ForgetOffer
from bot.translation import speaking, tr, tr_later
from memory_store.chat import transcripts
from memory_store.chat.dialogues import Dialogue
from memory_store.evidence import Evidence
from memory_store.records import Question

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
MAX_RESTARTS = 8
KEEPS_CHANGING = tr_later("Messages kept being erased while I was answering from them.")
STOPPED = tr_later("Stopped.")
SENT_BEFORE = tr_later("I had to start again. My first try had already used the web or one of your team's tools.")
NOT_AGAIN = tr_later("I could not come up with a new answer, so I kept this one. Try again later.")
NO_MODEL = tr_later("No language model is set up.")
STILL_LOADING = tr_later(
    "I have just started, and searched only part of my memory. Ask again in a minute for all of it."
)


async def turn(services: Services, platform: Platform, question_id: int, tell: Tell | None = None) -> Answer | None:
    """Answer a question, unless that has been done. Safe to run again after a failure at any point.

    With `tell`, nothing is posted, and progress is reported through that.
    """
    restarts = 0
    interrupted: Attempt | None = None
    while question := await services.store.questions.attempt(question_id):
        attempt = Attempt(services, platform, question, tell)
        steps = _answer_unasked if question.origin == "unasked" else _answer
        with speaking(await language_choice.for_question(services.store, platform, question)):
            try:
                if not (answer := await _written_so_far(attempt, interrupted) or _ended_early(question)):
                    attempt.start()  # from here on, drafts are streamed to the platform
                    answer = await until_erased(attempt.still_valid, partial(steps, attempt, restarts))
                    if answer.route == "quote":
                        await ensure(partial(attempt.may_show, answer))
                    attempt.record_trace(answer)
            except Erased:  # it was stopped, or something that it had read was erased, so start again without that
                await attempt.reply.stop()
                await services.store.questions.refund(question.id, question.attempts)
                attempt.receipts += [tr(SENT_BEFORE)] if interrupted and interrupted.receipts else []
                restarts, interrupted = restarts + 1, attempt
                continue
            finally:
                await attempt.reply.stop()
            answer = _with_receipts(attempt, await _or_the_earlier_answer(attempt, answer), interrupted)
            await attempt.reply.finish(answer)
        await attempt.store(answer)
        may_be_open = attempt.may_be_approved or transcripts.is_in(attempt.text)
        if not (may_be_open and await services.store.offers.reopen(question.id)):
            return answer
        interrupted = None  # the asker approved a call meanwhile, or a clip's transcript came
    return None


async def turn_while_waiting(
    services: Services, platform: Platform, question: Question, tell: Tell | None = None
) -> Answer:
    """Answer an asker who is waiting in this process. If that fails, the question is not tried again later."""
    try:
        return await turn(services, platform, question.id, tell) or Answer(tr(GAVE_UP), "refused")
    except BaseException:
        await services.store.questions.finish(question, None, Evidence(), services.waiting)
        raise


async def _written_so_far(attempt: Attempt, interrupted: Attempt | None) -> Answer | None:
    """Return the start of an answer that its asker has stopped. It is kept, so that they can have it continued."""
    if not (attempt.question.stopped and attempt.is_awaited and interrupted):
        return None
    attempt.record = interrupted.record
    if not await attempt.still_valid():
        return None
    attempt.receipts, attempt.results, interrupted.receipts = interrupted.receipts, interrupted.results, []
    text = citations.without_marks(interrupted.written)
    return Answer(text, "refused", notices=(f"_{tr(STOPPED)}_",), remembered=text) if text else None


async def _or_the_earlier_answer(attempt: Attempt, answer: Answer) -> Answer:
    """Show the earlier answer again, if one that was to take its place has come to nothing."""
    is_retry = attempt.question.posts and not (answer.remembered or attempt.results)
    if is_retry and (earlier := await attempt.services.store.questions.earlier_reply(attempt.question)):
        return Answer(earlier.text, "refused", notices=(f"_{tr(NOT_AGAIN)}_",))
    return answer


def _with_receipts(attempt: Attempt, answer: Answer, interrupted: Attempt | None) -> Answer:
    """Show what left the bot, however the answer ended. An erased attempt's receipts could repeat what was erased."""
    if attempt.question.text is None:
        return answer
    earlier = [tr(SENT_BEFORE)] if interrupted and interrupted.receipts else []
    return answer.noting(*dict.fromkeys([*earlier, *attempt.receipts, *([] if answer.remembered else attempt.results)]))


def _ended_early(question: Question) -> Answer | None:
    """Return the last word on a question that was erased, stopped or tried too often. None means: answer it."""
    if question.text is None:  # an empty answer takes back whatever was posted for it
        return Answer("", "refused")
    if not question.stopped and question.attempts <= MAX_ATTEMPTS:
        return None
    if question.origin == "unasked":
        return unasked.SILENCE
    return Answer(tr(STOPPED if question.stopped else GAVE_UP), "refused")


async def _answer(attempt: Attempt, restarts: int) -> Answer:
    if refusal := await check_access(attempt):
        return refusal
    await wait_for_transcript(attempt)
    reader = await reader_for(attempt)
    await read_above(attempt, reader)  # the thread or chain of replies that the question is in
    files, dialogue = await both(read_attachments(attempt), read_dialogue(attempt, reader))
    if has_only_files(attempt, files, dialogue):
        return Answer("\n\n".join(files.reports), "command", buttons=tuple(files.buttons))

    context = await gather_context(attempt, reader, files, dialogue)  # summaries, facts and recall, with no model call
    context = replace(context, made=await run_approved(attempt, context.reader.access))  # after the asker's button
    keeps_changing = restarts > MAX_RESTARTS  # or whoever keeps deleting could spend the asker's whole budget
    models = None if keeps_changing else attempt.services.models
    if (schedule := await schedule_of(attempt)) and schedule.queries:
        return await report(attempt, context, schedule, models)
    context = without_unapproved_data(context, schedule)
    if models:
        answer = await _ask_model(attempt, context, models)
    else:
        answer = await quote_instead(attempt, context, tr(KEEPS_CHANGING if keeps_changing else NO_MODEL))
    answer = await with_offer_of_more(attempt, context, await with_offer_of_my_channels(attempt, answer))
    answer = answer.noting(f"_{tr(NARROWED)}_") if reader.access.is_narrowed and answer.body else answer
    answer = answer.noting(f"_{tr(STILL_LOADING)}_") if context.memory.is_partial and answer.body else answer
    answer = answer.noting(tr(WRITTEN_AFRESH)) if schedule and answer.queries else answer
    return replace(answer.noting(*files.reports), buttons=(*files.buttons, *answer.buttons))


async def _answer_unasked(attempt: Attempt, restarts: int) -> Answer:
    """Answer a question that was put to the channel. No draft or status is shown, and any doubt ends in silence."""
    services, store, question = attempt.services, attempt.services.store, attempt.question
    if restarts > MAX_RESTARTS or not (message := await unasked.still_open(attempt)):
        return unasked.SILENCE
    access = (await reader_for(attempt)).access
    match = await find_match(services, access, message)  # the local check, with no model call
    if not (match and await store.unasked.take_up(question, services.settings.auto_answers_per_hour)):
        return unasked.SILENCE
    if models := services.models:
        context = await gather_context(attempt, store.reader(access), Read(), Dialogue())
        answer = await unasked.answer_if_sourced(attempt, context, models)
    else:
        answer = unasked.link_earlier(attempt, access, match)
    if not (answer.body and await unasked.still_open(attempt)):  # a person may have answered meanwhile
        return unasked.SILENCE
    return unasked.with_feedback_buttons(attempt, answer)


async def _ask_model(attempt: Attempt, context: Context, models: Models) -> Answer:
    """Have the model write a cited answer. If it fails or a limit is reached, quote the sources instead."""
    question, run = attempt.question, AgentRun(attempt, context, models)
    try:
        await check_rate(attempt)
        async with run.budget.deadline():
            prompt = await build_prompt(run)  # adds document passages and the data's schema to memory
            result = await run_agent(run, prompt)  # ReAct by default: one call, and more only if it uses tools
            answer = await cite(run, result)  # marks such as [m3] become numbered sources
    except ChatError as error:
        answer = Answer(str(error), "refused")
    except LimitReached as limit:
        if first_time := await attempt.services.daily_budget.should_announce(limit, question):
            log.warning("Question %d is answered by quoting. %s", question.id, limit)
        answer = await quote_instead(attempt, context, limit.plain if first_time else "")
    except ModelError as error:
        log.error("Question %d got no answer from the model. %s", question.id, error)
        answer = await quote_instead(attempt, context, error.plain)
    if answer.route == "quote" and any(isinstance(each, ForgetOffer) for each in run.tools.offers):
        answer = Answer("", "quote")  # quoting would show the channel what is to be forgotten
    answer = await with_offers(attempt, answer, run.tools.notices, without_superseded(run.tools.offers))
    return with_cost(run, await without_moderators_notes(attempt, answer))
