"""Answering one question: what is read, what the model is asked, and what is made of its reply."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from bot import access, history
from bot.agents.gist import gist
from bot.agents.graph_reader import graph_reader
from bot.agents.react import react
from bot.agents.rewoo import rewoo
from bot.agents.task import Result, Task
from bot.agents.toolbelt import Toolbelt
from bot.channel_settings import ChannelSettings
from bot.datasets.desk import Desk
from bot.datasets.showing import with_queries
from bot.documents.graph.search import GraphBriefing, search_globally, search_locally
from bot.documents.quotation import Quotation
from bot.documents.sight import Sight
from bot.documents.stacks import PassageBriefing, Stacks
from bot.errors import ChatError
from bot.guard import Check, ensure
from bot.intake import Attached
from bot.llm.meter import Meter
from bot.llm.model import LimitReached, Model, ModelError, Request
from bot.memory import citations
from bot.memory.dates import zone_of
from bot.memory.gather import Memory, gather
from bot.memory.grounding import states_something
from bot.memory.prompt import Briefing, Prompt
from bot.memory.quoting import quote
from bot.memory.sources import Sources
from bot.messages import Answer, Outcome, Route, rewrite_file_marks
from bot.modes import Mode
from bot.platform import Platform
from bot.reply import LiveReply, address_of
from bot.services import Services
from bot.tools.tool import ToolContext
from memory_store.records import Evidence, Message, NewMessage, Person, Question, Trace

log = logging.getLogger(__name__)

GAVE_UP = "Sorry, I could not answer this. Please ask again."
NO_MODEL = "No language model is set up."
NO_MODEL_FOR_DATA = "No language model is set up, and querying the data takes one."
KEPT = "I will remember that."

# Any other mode is ReAct, with more or less in its first request.
_AGENTS: dict[Mode, Callable[[Task], Awaitable[Result]]] = {"rewoo": rewoo, "gist": gist, "graphreader": graph_reader}

_QUOTED_PASSAGES, _QUOTED_CHARACTERS = 2, 500
_TRACED_CHARACTERS = 300


@dataclass(frozen=True)
class Attempt:
    """`stands` says whether the question, and all the `evidence` so far, still exist."""

    services: Services
    platform: Platform
    question: Question
    text: str
    reply: LiveReply
    evidence: Evidence
    trace: Trace
    stands: Check

    async def run(self) -> Answer:
        start = time.monotonic()
        answer = await self._refused() or await self._with_files()
        self.services.metrics.answers.labels(answer.route).observe(time.monotonic() - start)
        self.trace.route, self.trace.model_calls, self.trace.tokens = answer.route, answer.model_calls, answer.tokens
        self.trace.messages = [source.id for source in answer.sources if isinstance(source, Message)]
        self.trace.passages = [source.passage.id for source in answer.sources if isinstance(source, Quotation)]
        return answer

    async def _refused(self) -> Answer | None:
        """The inbox has asked this too, but rights may have changed since, or not have been known in time."""
        store, question, channel = self.services.store, self.question, self.question.channel
        why = await access.refusal(self.services.settings, store, self.platform, channel, self._asker or "")
        if not why:
            return None
        if channel.kind == "direct" and question.message_id:  # once it is erased, it gets no answer
            await self.platform.respond(address_of(question), Outcome(why, failed=True))
            await store.erasure.messages(channel.id, [question.external_id])
        elif not ChannelSettings.of(channel).index_files:
            await store.attachments.keep_only(channel.id, NewMessage(question.external_id, Person(""), "", 0))
        return Answer(why, "refused")

    async def _with_files(self) -> Answer:
        await history.read_above(self.services, self.platform, self.question)
        attached = await self.services.intake.read_attached(self.platform, self.question, self.reply.work_on)
        if attached.reports and not attached.pictures and not rewrite_file_marks(self.text, lambda _: "").strip():
            return Answer("\n\n".join(attached.reports), "command")  # files, and no question about them
        answer = await self._answer(attached)
        return replace(answer, text="\n\n".join([answer.text, *attached.reports]))

    async def _answer(self, attached: Attached) -> Answer:
        services, question, store = self.services, self.question, self.services.store
        reach = await access.reach_of(services.settings, store, self.platform, question.channel, self._asker)
        files_read = await store.attachments.names_read(question.channel.id) if reach.shelves else set()
        memory = await gather(store, services.recall, reach, question, self.text)
        if memory.followed and not (attached.documents or attached.pictures):
            attached = await services.intake.looked_at(self.platform, question.channel, memory.followed)
        files_read.update(picture.label for picture in attached.pictures)
        sources = Sources(reach, zone_of(question.asker), self.evidence, files_read)
        desk = Desk(await services.catalogue.within(reach), self.evidence)
        if services.model is None or services.utility is None:
            return await self._quote(NO_MODEL_FOR_DATA if desk.sources else NO_MODEL, memory, sources)

        async def before(request: Request) -> None:
            await ensure(self.stands)
            sources.sending(request)

        meter = Meter(services.settings, before)
        at_terminal = self.platform.name == "terminal"  # whichever platform the channel is on
        model, utility = (
            services.ledger.charging(each, "answers", question.channel, self._asker, at_terminal=at_terminal)
            for each in (services.model, services.utility)
        )
        utility = meter.wrap(utility)
        stacks = Stacks(store, services.finder, services.settings, sources, utility if memory.settings.rerank else None)
        stacks.pictures += attached.pictures
        context = ToolContext(
            question,
            reach,
            sources,
            desk,
            stacks,
            services.recall,
            services.embedder,
            services.clock,
            store,
            services.settings,
            meter,
            meter.wrap(model),
            utility,
            _Progress(self.reply, sources),
            [],
        )
        tools = Toolbelt(services.tools, context)
        try:
            if not at_terminal:
                await services.ledger.check_rate(question)
            async with meter.deadline():
                briefings = await self._briefings(context, memory, attached)
                answer = await self._ask(model, tools, context, memory, briefings)
        except ChatError as error:
            answer = Answer(str(error), "refused")
        except LimitReached as limit:
            if news := await services.ledger.is_news(limit, question):
                log.warning("Question %d is answered by quoting. %s", question.id, limit)
            answer = await self._quote(limit.plain if news else "", memory, sources)
        except ModelError as error:
            log.error("Question %d got no answer from the model. %s", question.id, error)
            answer = await self._quote(error.plain, memory, sources)
        self.trace.tools = [name for name, _ in tools.calls]
        self.trace.arguments = [arguments[:_TRACED_CHARACTERS] for _, arguments in tools.calls]
        text = "\n\n".join([answer.text, *dict.fromkeys(context.notes)])
        return replace(answer, text=text, model_calls=meter.calls, tokens=meter.tokens)

    @property
    def _asker(self) -> str | None:
        return address_of(self.question).person_id

    @property
    def _mode(self) -> Mode:
        return cast("Mode | None", self.question.mode) or ChannelSettings.of(self.question.channel).mode

    async def _briefings(self, context: ToolContext, memory: Memory, attached: Attached) -> list[Briefing]:
        """What the first request holds besides memory. Only reranking and global search call a model for it."""
        store, graph = self.services.store, None
        passages = await context.stacks.briefing(memory.topic, attached.documents)
        if self._mode == "graph-global":
            context.progress.work_on("reading the graph", long=True)
            graph = await search_globally(store, context.sources, self.text, context.utility, context.meter)
        elif self._mode == "graph-local" and passages:
            graph = await search_locally(store, context.sources, memory.topic, passages.passages)
            passages = _with_more(passages, graph)
        data = await context.desk.briefing(self.text, memory.thread or memory.recent) if context.desk.sources else None
        return [briefing for briefing in (graph, passages, data) if briefing]

    async def _ask(
        self, model: Model, tools: Toolbelt, context: ToolContext, memory: Memory, briefings: Sequence[Briefing]
    ) -> Answer:
        settings, sources = self.services.settings, context.sources
        prompt = Prompt(self.question, self.text, memory, briefings, sources, settings.context_tokens)
        sight = Sight(model, context.stacks.pictures, settings)
        task = Task(self.text, context.meter.wrap(sight), prompt.within, tools, context)
        result = await _AGENTS.get(self._mode, react)(task)
        gaps = [caveat for briefing in briefings if isinstance(briefing, GraphBriefing) for caveat in briefing.caveats]
        caveats = [f"_{caveat}_" for caveat in (*result.caveats, sight.caveat, *gaps) if caveat]
        cited = citations.with_sources("\n\n".join([result.text, *caveats]), self.text, sources)
        remembered = citations.without_marks(result.text)
        answer = Answer(
            cited.text or GAVE_UP, self._route(result, len(tools.calls)), cited.sources, remembered=remembered
        )
        return await with_queries(answer, context.desk.runs, self.text) if context.desk.runs else answer

    def _route(self, result: Result, tool_calls: int) -> Route:
        if self._mode not in ("auto", "react") and not result.handed_over:
            return self._mode
        return "direct" if not tool_calls else "tool" if tool_calls == 1 else "react"

    async def _quote(self, why: str, memory: Memory, sources: Sources) -> Answer:
        """Quotations are not stored as a reply, since memory has them already."""
        found = await self.services.finder.search(sources.reach.shelves, memory.topic, _QUOTED_PASSAGES)
        passages = [Quotation.of(each.passage, self.text, length=_QUOTED_CHARACTERS) for each in found if each.relevant]
        text, quoted = quote(memory, passages, sources)
        if not quoted and self.question.message_id and states_something(rewrite_file_marks(self.text, lambda _: "")):
            text = f"{KEPT} {text.replace('nothing', 'nothing else', 1)}"
        return Answer(f"{why} {text}".strip(), "quote", tuple(quoted))


def _with_more(briefing: PassageBriefing, graph: GraphBriefing) -> PassageBriefing:
    passages = list(dict.fromkeys([*briefing.passages[:2], *graph.passages, *briefing.passages]))
    return replace(briefing, passages=passages, share=0.4) if passages else briefing


@dataclass(frozen=True)
class _Progress:
    reply: LiveReply
    sources: Sources

    def write(self, text: str) -> None:
        self.reply.write(citations.drafted(text, self.sources))

    def work_on(self, activity: str, *, long: bool = False) -> None:
        self.reply.work_on(f"{activity}; /lore stop ends it" if long else activity)
