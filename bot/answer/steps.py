"""Answering one question: what is read, what the model is asked, and what is made of its reply."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from bot.access import read_access, refusal
from bot.agents.gist import gist
from bot.agents.graph_reader import graph_reader
from bot.agents.react import react
from bot.agents.rewoo import rewoo
from bot.agents.task import Result, Task
from bot.agents.toolset import Toolset
from bot.answer import citations, history
from bot.answer.prompt import Prompt, PromptSection
from bot.answer.quoting import quote
from bot.answer.reply import LiveReply, address_of
from bot.attachments import Attached
from bot.config.channel_settings import ChannelSettings
from bot.config.modes import Mode
from bot.context.quotation import Quotation
from bot.context.sources import Sources
from bot.datasets.session import DataSession
from bot.datasets.showing import with_queries
from bot.documents.graph.search import GraphSection, search_globally, search_locally
from bot.documents.session import DocumentSession, PassageSection
from bot.documents.vision import VisionModel
from bot.errors import ChatError
from bot.execution.cancellation import Check, ensure
from bot.llm.model import LimitReached, Model, ModelError, Request
from bot.llm.question_budget import QuestionBudget
from bot.memory.gather import Memory, gather
from bot.memory.grounding import states_something
from bot.messages import Answer, CommandReply, Route, rewrite_file_marks
from bot.platform import Platform
from bot.services import Services
from bot.text.dates import zone_of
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
    """`still_valid` says whether the question, and all the `evidence` so far, still exist."""

    services: Services
    platform: Platform
    question: Question
    text: str
    reply: LiveReply
    evidence: Evidence
    trace: Trace
    still_valid: Check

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
        why = await refusal(self.services.settings, store, self.platform, channel, self._asker or "")
        if not why:
            return None
        if channel.kind == "direct" and question.message_id:  # once it is erased, it gets no answer
            await self.platform.respond(address_of(question), CommandReply(why, failed=True))
            await store.erasure.messages(channel.id, [question.external_id])
        elif not ChannelSettings.of(channel).index_files:
            await store.attachments.keep_only(channel.id, NewMessage(question.external_id, Person(""), "", 0))
        return Answer(why, "refused")

    async def _with_files(self) -> Answer:
        await history.read_above(self.services, self.platform, self.question)
        attached = await self.services.attachment_reader.read_attached(self.platform, self.question, self.reply.work_on)
        if attached.reports and not attached.pictures and not rewrite_file_marks(self.text, lambda _: "").strip():
            return Answer("\n\n".join(attached.reports), "command")  # files, and no question about them
        answer = await self._answer(attached)
        return replace(answer, text="\n\n".join([answer.text, *attached.reports]))

    async def _answer(self, attached: Attached) -> Answer:
        services, question, store = self.services, self.question, self.services.store
        access = await read_access(services.settings, store, self.platform, question.channel, self._asker)
        files_read = await store.attachments.names_read(question.channel.id) if access.scopes else set()
        memory = await gather(store, services.recall, access, question, self.text)
        if memory.followed and not (attached.documents or attached.pictures):
            attached = await services.attachment_reader.looked_at(self.platform, question.channel, memory.followed)
        files_read.update(picture.label for picture in attached.pictures)
        sources = Sources(access, zone_of(question.asker), self.evidence, files_read)
        data = DataSession(await services.catalogue.within(access), self.evidence)
        if services.model is None or services.utility is None:
            return await self._quote(NO_MODEL_FOR_DATA if data.sources else NO_MODEL, memory, sources)

        async def before(request: Request) -> None:
            await ensure(self.still_valid)
            sources.sending(request)

        budget = QuestionBudget(services.settings, before)
        at_terminal = self.platform.name == "terminal"  # whichever platform the channel is on
        model, utility = (
            services.daily_budget.charging(each, "answers", question.channel, self._asker, at_terminal=at_terminal)
            for each in (services.model, services.utility)
        )
        utility = budget.wrap(utility)
        documents = DocumentSession(
            store, services.finder, services.settings, sources, utility if memory.settings.rerank else None
        )
        documents.pictures += attached.pictures
        context = ToolContext(
            question,
            access,
            sources,
            data,
            documents,
            services.recall,
            services.embedder,
            services.clock,
            store,
            services.settings,
            budget,
            budget.wrap(model),
            utility,
            _Progress(self.reply, sources),
            [],
        )
        tools = Toolset(services.tools, context)
        try:
            if not at_terminal:
                await services.daily_budget.check_rate(question)
            async with budget.deadline():
                sections = await self._prompt_sections(context, memory, attached)
                answer = await self._ask(model, tools, context, memory, sections)
        except ChatError as error:
            answer = Answer(str(error), "refused")
        except LimitReached as limit:
            if news := await services.daily_budget.is_news(limit, question):
                log.warning("Question %d is answered by quoting. %s", question.id, limit)
            answer = await self._quote(limit.plain if news else "", memory, sources)
        except ModelError as error:
            log.error("Question %d got no answer from the model. %s", question.id, error)
            answer = await self._quote(error.plain, memory, sources)
        self.trace.tools = [name for name, _ in tools.calls]
        self.trace.arguments = [arguments[:_TRACED_CHARACTERS] for _, arguments in tools.calls]
        text = "\n\n".join([answer.text, *dict.fromkeys(context.notes)])
        return replace(answer, text=text, model_calls=budget.calls, tokens=budget.tokens)

    @property
    def _asker(self) -> str | None:
        return address_of(self.question).person_id

    @property
    def _mode(self) -> Mode:
        return cast("Mode | None", self.question.mode) or ChannelSettings.of(self.question.channel).mode

    async def _prompt_sections(self, context: ToolContext, memory: Memory, attached: Attached) -> list[PromptSection]:
        """What the first request holds besides memory. Only reranking and global search call a model for it."""
        store, graph = self.services.store, None
        passages = await context.documents.prompt_section(memory.topic, attached.documents)
        if self._mode == "graph-global":
            context.progress.work_on("reading the graph", long=True)
            graph = await search_globally(store, context.sources, self.text, context.utility, context.budget)
        elif self._mode == "graph-local" and passages:
            graph = await search_locally(store, context.sources, memory.topic, passages.passages)
            passages = _with_more(passages, graph)
        data = (
            await context.data.prompt_section(self.text, memory.thread or memory.recent)
            if context.data.sources
            else None
        )
        return [prompt_section for prompt_section in (graph, passages, data) if prompt_section]

    async def _ask(
        self, model: Model, tools: Toolset, context: ToolContext, memory: Memory, sections: Sequence[PromptSection]
    ) -> Answer:
        settings, sources = self.services.settings, context.sources
        prompt = Prompt(self.question, self.text, memory, sections, sources, settings.context_tokens)
        vision = VisionModel(model, context.documents.pictures, settings)
        task = Task(self.text, context.budget.wrap(vision), prompt.within, tools, context)
        result = await _AGENTS.get(self._mode, react)(task)
        gaps = [
            caveat
            for prompt_section in sections
            if isinstance(prompt_section, GraphSection)
            for caveat in prompt_section.caveats
        ]
        caveats = [f"_{caveat}_" for caveat in (*result.caveats, vision.caveat, *gaps) if caveat]
        cited = citations.with_sources("\n\n".join([result.text, *caveats]), self.text, sources)
        remembered = citations.without_marks(result.text)
        answer = Answer(
            cited.text or GAVE_UP, self._route(result, len(tools.calls)), cited.sources, remembered=remembered
        )
        return await with_queries(answer, context.data.runs, self.text) if context.data.runs else answer

    def _route(self, result: Result, tool_calls: int) -> Route:
        if self._mode not in ("auto", "react") and not result.handed_over:
            return self._mode
        return "direct" if not tool_calls else "tool" if tool_calls == 1 else "react"

    async def _quote(self, why: str, memory: Memory, sources: Sources) -> Answer:
        """Quotations are not stored as a reply, since memory has them already."""
        found = await self.services.finder.search(sources.access.scopes, memory.topic, _QUOTED_PASSAGES)
        passages = [Quotation.of(each.passage, self.text, length=_QUOTED_CHARACTERS) for each in found if each.relevant]
        text, quoted = quote(memory, passages, sources)
        if not quoted and self.question.message_id and states_something(rewrite_file_marks(self.text, lambda _: "")):
            text = f"{KEPT} {text.replace('nothing', 'nothing else', 1)}"
        return Answer(f"{why} {text}".strip(), "quote", tuple(quoted))


def _with_more(prompt_section: PassageSection, graph: GraphSection) -> PassageSection:
    passages = list(dict.fromkeys([*prompt_section.passages[:2], *graph.passages, *prompt_section.passages]))
    return replace(prompt_section, passages=passages, share=0.4) if passages else prompt_section


@dataclass(frozen=True)
class _Progress:
    reply: LiveReply
    sources: Sources

    def write(self, text: str) -> None:
        self.reply.write(citations.drafted(text, self.sources))

    def work_on(self, activity: str, *, long: bool = False) -> None:
        self.reply.work_on(f"{activity}; /lore stop ends it" if long else activity)
