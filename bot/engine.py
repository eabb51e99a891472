"""One turn: from a stored question to its one reply.

`inbox` stores each message and routes it, and `runner` calls `turn` for every question that is owed an answer.
"""

import logging
from dataclasses import dataclass, replace

from bot import access, history
from bot.agents.react import ReAct, Result
from bot.datasets.desk import Desk
from bot.datasets.showing import with_queries
from bot.errors import ChatError
from bot.guard import Erased, ensure, unless_erased
from bot.llm.meter import Meter
from bot.llm.model import ModelError, Request
from bot.memory import citations
from bot.memory.dates import zone_of
from bot.memory.gather import Memory, gather
from bot.memory.grounding import states_something
from bot.memory.prompt import Prompt
from bot.memory.quoting import quote
from bot.memory.sources import Sources
from bot.messages import Answer, Route, rewrite_file_marks
from bot.platform import Platform
from bot.reply import LiveReply, address_of
from bot.services import Services
from bot.tools import TOOLS
from bot.tools.tool import ToolContext
from memory_store.records import Evidence, NewMessage, Person, Question

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
GAVE_UP = "Sorry, I could not answer this. Please ask again."
NO_MODEL = "No language model is set up."
NO_MODEL_FOR_DATA = "No language model is set up, and querying the data takes one."
KEPT = "I will remember that."


async def turn(services: Services, platform: Platform, question_id: int) -> Answer | None:
    """Answer a question, unless that has been done. Safe to run again after a failure at any point."""
    questions = services.store.questions
    while question := await questions.attempt(question_id):
        reply, evidence = LiveReply(services.store, platform, question), Evidence()
        try:
            if question.text is None:  # it was erased, so whatever was posted for it is taken back
                answer = Answer("", "refused")
            elif question.attempts > MAX_ATTEMPTS:
                answer = Answer(GAVE_UP, "refused")
            else:
                answer = await _Attempt(services, platform, question, question.text, reply, evidence).run()
        except Erased:
            continue  # start again, without what was erased
        finally:
            await reply.stop()
        await reply.finish(answer.text, answer.files)
        await questions.finish(question, _to_remember(question, reply, answer), evidence, services.waiting)
        return answer
    return None


def _to_remember(question: Question, reply: LiveReply, answer: Answer) -> NewMessage | None:
    """A reply is filed at its question's time, so that the two are read together."""
    if not answer.remembered or not reply.posts:
        return None
    return NewMessage(
        reply.posts[0], Person(""), answer.remembered, question.time, question.thread, question.external_id
    )


@dataclass(frozen=True)
class _Attempt:
    services: Services
    platform: Platform
    question: Question
    text: str
    reply: LiveReply
    evidence: Evidence

    async def run(self) -> Answer:
        self.evidence.messages.update(filter(None, [self.question.message_id]))
        self.reply.start(self._stands)
        return await unless_erased(self._stands, self._answer)

    async def _stands(self) -> bool:
        return await self.services.store.questions.stands(self.question.id, self.evidence)

    async def _answer(self) -> Answer:
        await history.read_above(self.services, self.platform, self.question)
        reports = await self.services.intake.read_attached(self.platform, self.question, self.reply.work_on)
        if reports and not rewrite_file_marks(self.text, lambda _: "").strip():
            return Answer("\n\n".join(reports), "command")  # files, and no question about them
        answer = await self._from_what_is_known()
        return replace(answer, text="\n\n".join([answer.text, *reports]))

    async def _from_what_is_known(self) -> Answer:
        services, question, store = self.services, self.question, self.services.store
        reach = await access.reach_of(store, self.platform, question.channel, address_of(question).person_id)
        files_read = await store.attachments.names_read(question.channel.id) if reach.shelves else ()
        sources = Sources(reach, zone_of(question.asker), self.evidence, files_read)
        memory = await gather(store, services.recall, reach, question, self.text)
        desk = Desk(await services.catalogue.within(reach), self.evidence)
        if services.model is None:
            return self._quote(NO_MODEL_FOR_DATA if desk.sources else NO_MODEL, memory, sources)
        briefings = [await desk.briefing(self.text, memory.thread or memory.recent)] if desk.sources else []
        prompt = Prompt(question, self.text, memory, briefings, sources, services.settings.context_tokens)
        context = ToolContext(question, reach, sources, desk, services.recall, services.embedder, services.clock)

        async def before(request: Request) -> None:
            await ensure(self._stands)
            sources.sending(request)

        meter = Meter(services.model, before)
        try:
            result = await ReAct(meter, TOOLS, context, prompt.within, _Progress(self.reply, sources)).run()
            answer = await self._written(result, context)
        except ChatError as error:
            answer = Answer(str(error), "refused")
        except ModelError as error:
            log.error("Question %d got no answer from the model. %s", question.id, error)
            answer = self._quote(error.plain, memory, sources)
        return replace(answer, model_calls=meter.calls, tokens=meter.tokens)

    async def _written(self, result: Result, context: ToolContext) -> Answer:
        """The model's words, with their sources and the queries behind them."""
        text = f"{result.text}\n\n_{result.caveat}_" if result.caveat else result.text
        cited = citations.with_sources(text, self.text, context.sources)
        route: Route = "direct" if not result.tool_calls else "tool" if result.tool_calls == 1 else "react"
        answer = Answer(cited.text or GAVE_UP, route, cited.messages, remembered=citations.without_marks(result.text))
        return await with_queries(answer, context.desk.runs, self.text) if context.desk.runs else answer

    def _quote(self, why: str, memory: Memory, sources: Sources) -> Answer:
        """Quotations are not stored as a reply, since memory has them already."""
        text, quoted = quote(memory, sources)
        if not quoted and self.question.message_id and states_something(self.text):
            text = f"{KEPT} {text.replace('nothing', 'nothing else', 1)}"
        return Answer(f"{why} {text}", "quote", tuple(quoted))


@dataclass(frozen=True)
class _Progress:
    reply: LiveReply
    sources: Sources

    def write(self, text: str) -> None:
        self.reply.write(citations.numbered(text, self.sources).text)

    def work_on(self, activity: str) -> None:
        self.reply.work_on(activity)
