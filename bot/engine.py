"""One turn: from a stored question to its one reply.

`inbox` stores each message and routes it, and `runner` calls `turn` for every question that is owed an answer.
"""

import logging
from dataclasses import dataclass, replace

from bot import access, history
from bot.agents.react import ReAct
from bot.errors import ChatError
from bot.guard import Erased, ensure, unless_erased
from bot.llm.meter import Meter
from bot.llm.model import Model, ModelError, Request
from bot.memory import citations
from bot.memory.dates import zone_of
from bot.memory.gather import Memory, gather
from bot.memory.grounding import states_something
from bot.memory.prompt import Prompt
from bot.memory.quoting import quote
from bot.memory.sources import Sources
from bot.messages import Answer, Route
from bot.platform import Platform
from bot.reply import LiveReply
from bot.services import Services
from bot.tools import TOOLS
from bot.tools.tool import ToolContext
from memory_store.records import Evidence, NewMessage, Person, Question

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
GAVE_UP = "Sorry, I could not answer this. Please ask again."
NO_MODEL = "No language model is set up."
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
        await reply.finish(answer.text)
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
        services, question = self.services, self.question
        await history.read_above(services, self.platform, question)
        asker_id = question.asker.person_id if question.asker else None
        reach = await access.reach_of(services.store, self.platform, question.channel, asker_id)
        sources = Sources(reach, zone_of(question.asker), self.evidence)
        memory = await gather(services.store, services.recall, reach, question, self.text)
        if services.model is None:
            return self._quote(NO_MODEL, memory, sources)
        return await self._ask(services.model, memory, sources)

    async def _ask(self, model: Model, memory: Memory, sources: Sources) -> Answer:
        async def before(request: Request) -> None:
            await ensure(self._stands)
            sources.sending(request)

        services, meter = self.services, Meter(model, before)
        prompt = Prompt(self.question, self.text, memory, sources, services.settings.context_tokens)
        context = ToolContext(self.question, sources.reach, sources, services.recall, services.clock)
        try:
            result = await ReAct(meter, TOOLS, context, prompt.within, _Progress(self.reply, sources)).run()
        except ChatError as error:
            answer = Answer(str(error), "refused")
        except ModelError as error:
            log.error("Question %d got no answer from the model. %s", self.question.id, error)
            answer = self._quote(error.plain, memory, sources)
        else:
            text = f"{result.text}\n\n_{result.caveat}_" if result.caveat else result.text
            cited = citations.with_sources(text, self.text, sources)
            route: Route = "direct" if not result.tool_calls else "tool" if result.tool_calls == 1 else "react"
            answer = Answer(
                cited.text or GAVE_UP, route, cited.messages, remembered=citations.without_marks(result.text)
            )
        return replace(answer, model_calls=meter.calls, tokens=meter.tokens)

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
