"""Answering one question: what is read, what the model is asked, and what is made of its reply."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot import access, history
from bot.agents.react import ReAct, Result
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
from bot.llm.model import Model, ModelError, Request
from bot.memory import citations
from bot.memory.dates import zone_of
from bot.memory.gather import Memory, gather
from bot.memory.grounding import states_something
from bot.memory.prompt import Briefing, Prompt
from bot.memory.quoting import quote
from bot.memory.sources import Sources
from bot.messages import Answer, Route, rewrite_file_marks
from bot.platform import Platform
from bot.reply import LiveReply, address_of
from bot.services import Services
from bot.tools.tool import ToolContext
from memory_store.records import Evidence, Question

log = logging.getLogger(__name__)

GAVE_UP = "Sorry, I could not answer this. Please ask again."
NO_MODEL = "No language model is set up."
NO_MODEL_FOR_DATA = "No language model is set up, and querying the data takes one."
KEPT = "I will remember that."

_QUOTED_PASSAGES, _QUOTED_CHARACTERS = 2, 500


@dataclass(frozen=True)
class Attempt:
    """`stands` says whether the question, and all the `evidence` so far, still exist."""

    services: Services
    platform: Platform
    question: Question
    text: str
    reply: LiveReply
    evidence: Evidence
    stands: Check

    async def run(self) -> Answer:
        await history.read_above(self.services, self.platform, self.question)
        attached = await self.services.intake.read_attached(self.platform, self.question, self.reply.work_on)
        if attached.reports and not attached.pictures and not rewrite_file_marks(self.text, lambda _: "").strip():
            return Answer("\n\n".join(attached.reports), "command")  # files, and no question about them
        answer = await self._answer(attached)
        return replace(answer, text="\n\n".join([answer.text, *attached.reports]))

    async def _answer(self, attached: Attached) -> Answer:
        services, question, store = self.services, self.question, self.services.store
        reach = await access.reach_of(store, self.platform, question.channel, address_of(question).person_id)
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

        meter = Meter(before)
        utility = meter.wrap(services.utility)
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
            meter.wrap(services.model),
            [],
        )
        try:
            briefings = await self._briefings(context, memory, attached, utility)
            answer = await self._ask(meter, services.model, context, memory, briefings)
        except ChatError as error:
            answer = Answer(str(error), "refused")
        except ModelError as error:
            log.error("Question %d got no answer from the model. %s", question.id, error)
            answer = await self._quote(error.plain, memory, sources)
        text = "\n\n".join([answer.text, *context.notes])
        return replace(answer, text=text, model_calls=meter.calls, tokens=meter.tokens)

    @property
    def _mode(self) -> str:
        return self.question.mode or ChannelSettings.of(self.question.channel).mode

    async def _briefings(
        self, context: ToolContext, memory: Memory, attached: Attached, utility: Model
    ) -> list[Briefing]:
        """What the first request holds besides memory. Only reranking and global search call a model for it."""
        store, graph = self.services.store, None
        passages = await context.stacks.briefing(memory.topic, attached.documents)
        if self._mode == "graph-global":
            self.reply.work_on("reading the graph")
            graph = await search_globally(store, context.sources, self.text, utility)
        elif self._mode == "graph-local" and passages:
            graph = await search_locally(store, context.sources, memory.topic, passages.passages)
            passages = _with_more(passages, graph)
        data = await context.desk.briefing(self.text, memory.thread or memory.recent) if context.desk.sources else None
        return [briefing for briefing in (graph, passages, data) if briefing]

    async def _ask(
        self, meter: Meter, model: Model, context: ToolContext, memory: Memory, briefings: Sequence[Briefing]
    ) -> Answer:
        settings, sources = self.services.settings, context.sources
        prompt = Prompt(self.question, self.text, memory, briefings, sources, settings.context_tokens)
        sight = Sight(model, context.stacks.pictures, settings)
        result = await ReAct(
            meter.wrap(sight), self.services.tools, context, prompt.within, _Progress(self.reply, sources)
        ).run()
        gaps = [caveat for briefing in briefings if isinstance(briefing, GraphBriefing) for caveat in briefing.caveats]
        caveats = [f"_{caveat}_" for caveat in (result.caveat, sight.caveat, *gaps) if caveat]
        cited = citations.with_sources("\n\n".join([result.text, *caveats]), self.text, sources)
        remembered = citations.without_marks(result.text)
        answer = Answer(cited.text or GAVE_UP, self._route(result), cited.sources, remembered=remembered)
        return await with_queries(answer, context.desk.runs, self.text) if context.desk.runs else answer

    def _route(self, result: Result) -> Route:
        match self._mode:
            case "graph-local" | "graph-global" as mode:
                return mode
        return "direct" if not result.tool_calls else "tool" if result.tool_calls == 1 else "react"

    async def _quote(self, why: str, memory: Memory, sources: Sources) -> Answer:
        """Quotations are not stored as a reply, since memory has them already."""
        found = await self.services.finder.search(sources.reach.shelves, memory.topic, _QUOTED_PASSAGES)
        passages = [Quotation.of(each.passage, self.text, length=_QUOTED_CHARACTERS) for each in found if each.relevant]
        text, quoted = quote(memory, passages, sources)
        if not quoted and self.question.message_id and states_something(rewrite_file_marks(self.text, lambda _: "")):
            text = f"{KEPT} {text.replace('nothing', 'nothing else', 1)}"
        return Answer(f"{why} {text}", "quote", tuple(quoted))


def _with_more(briefing: PassageBriefing, graph: GraphBriefing) -> PassageBriefing:
    passages = list(dict.fromkeys([*briefing.passages[:2], *graph.passages, *briefing.passages]))
    return replace(briefing, passages=passages, share=0.4) if passages else briefing


@dataclass(frozen=True)
class _Progress:
    reply: LiveReply
    sources: Sources

    def write(self, text: str) -> None:
        self.reply.write(citations.drafted(text, self.sources))

    def work_on(self, activity: str) -> None:
        self.reply.work_on(activity)
