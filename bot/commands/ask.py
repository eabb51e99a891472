"""`/lore ask`, `/lore stop` and `/lore why`: asking in a chosen mode, cancelling an answer, and explaining one."""

from dataclasses import replace
from typing import get_args

from bot import engine
from bot.answer.delivery.fuller_answer import question_meant
from bot.answer.traces import how_answered, tool_calls
from bot.commands.command import Argument, Call, Command, Prefix
from bot.config.modes import Mode
from bot.context.attribution import attribution
from bot.context.quotation import place_of
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.router import mode_and_question
from bot.text.markdown import bold, plain
from bot.translation import tr, tr_later, tr_n
from memory_store.records import Question


async def _ask(call: Call) -> CommandReply:
    """Answer privately, storing nothing. After a mention, `/lore ask` is routed as an ordinary question instead."""
    mode, text = mode_and_question(call.argument)
    if not text:
        raise ChatError(tr("Add your question, as in `/lore ask gist What does the handbook say about leave?`"))
    text = await question_meant(call.own_reader, call.person.id, text)
    question = await call.services.store.questions.add_private(call.channel, call.person, text, mode)
    return await answer_in_reply(call, question)


async def answer_in_reply(call: Call, question: Question) -> CommandReply:
    """Answer a question while its asker waits, as the reply to their command."""
    in_chat = call.platform.is_chat_service
    answer = await engine.turn_while_waiting(call.services, call.platform, question, call.tell if in_chat else None)
    file = answer.files[0] if answer.files else None
    text = answer.body if answer.text else tr(engine.STOPPED)
    reply = CommandReply(text, answer.buttons, file, confidential=True, answer=answer)
    more = (CommandReply(plain(each.name), file=each, confidential=True) for each in answer.files[1:])
    offers = (*more, *answer.offers) if in_chat else ()  # the terminal takes them from the answer
    *earlier, last = reply, *(replace(each, keeps_buttons=True) for each in offers)  # so none takes the answer's place
    for each in earlier:
        await call.tell(each)
    return last


async def _stop(call: Call) -> CommandReply:
    if not (stopped := await call.services.store.questions.stop(call.channel.id, call.person.id)):
        raise ChatError(tr("I am not working on a question of yours here."))
    return CommandReply(tr_n("Stopping {n} answer.", "Stopping {n} answers.", stopped))


async def _why(call: Call) -> CommandReply:
    store, access = call.services.store, await call.access()
    trace = await store.questions.last_trace(access, call.person.id)
    if trace is None:
        raise ChatError(tr("I have answered nothing here yet."))
    if trace.route == "refused" and not trace.model_calls:
        return CommandReply(tr("My last answer was stopped or refused, so I kept no account of it."))
    # Translators: {how} is such as "with one tool: 2 model calls, 900 tokens".
    parts = [tr("I gave my last answer {how}.", how=how_answered(trace))]
    if trace.tools:
        calls = (f"{n}. `{name}` {plain(given, 200)}" for n, (name, given) in enumerate(tool_calls(trace), 1))
        parts.append("\n".join([bold(tr("Tool calls")), *calls]))
    private = trace != await store.questions.last_trace(access, "")  # it is not the one that everybody saw
    if private:
        access = await call.access(private=True)
    reader = store.reader(access)
    sources = [attribution(message, access, call.zone) for message in await reader.messages(trace.messages)]
    sources += map(place_of, await reader.passages(trace.passages))
    if sources:
        parts.append("\n".join([bold(tr("Sources")), *(f"- {source}" for source in sources)]))
    return CommandReply("\n\n".join(parts), confidential=private)


_QUESTION = Argument(
    "question",
    # Translators: at most 100 characters.
    tr_later("Your question"),
    is_prose=True,
    # Translators: at most 100 characters.
    prefix=Prefix("mode", tr_later("How to answer"), get_args(Mode)),
)
# Translators: at most 100 characters.
ASK = Command("lore", "ask", tr_later("Ask me in private, or in a mode of your choice"), _ask, _QUESTION)
# Translators: at most 100 characters.
STOP = Command("lore", "stop", tr_later("Stop working on your question"), _stop)
# Translators: at most 100 characters.
WHY = Command("lore", "why", tr_later("How I came to my last answer: tools, sources and tokens"), _why)
