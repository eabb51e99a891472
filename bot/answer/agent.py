"""The steps of a turn that use the model: building the prompt, running the agent and citing its answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import cast

from bot.agents.gist import gist
from bot.agents.graph_reader import graph_reader
from bot.agents.react import react
from bot.agents.rewoo import rewoo
from bot.agents.task import Result, Task
from bot.agents.toolset import Toolset
from bot.answer import citations
from bot.answer.attempt import GAVE_UP, Attempt
from bot.answer.prompt import Prompt
from bot.answer.reply import LiveReply
from bot.answer.steps import Context
from bot.config.channel_settings import ChannelSettings
from bot.config.modes import Mode
from bot.context.sources import Sources
from bot.datasets.showing import with_queries
from bot.documents.graph.search import GraphSection, search_globally, search_locally
from bot.documents.session import DocumentSession, PassageSection
from bot.documents.vision import Picture, VisionModel
from bot.execution.cancellation import ensure
from bot.llm.model import Model, NamedModel, Request
from bot.llm.question_budget import QuestionBudget
from bot.messages import Answer, Route
from bot.services import Models
from bot.tools.tool import ToolContext

# Any other mode is ReAct, with more or less in its first request.
_AGENTS: dict[Mode, Callable[[Task], Awaitable[Result]]] = {"rewoo": rewoo, "gist": gist, "graphreader": graph_reader}

_TRACED_CHARACTERS = 300


class AgentRun:
    """The models, tools and budget with which one question is answered."""

    def __init__(self, attempt: Attempt, context: Context, models: Models) -> None:
        services, sources = attempt.services, context.sources
        self.attempt = attempt
        self.context = context
        self.mode = cast("Mode | None", attempt.question.mode) or context.memory.settings.mode
        self.budget = QuestionBudget(services.settings, self._before_request)
        pictures = list(context.attached.pictures)
        self.models = _wrap_models(attempt, models, self.budget, pictures)
        judge = self.models.utility if context.memory.settings.rerank else None
        self.tool_context = ToolContext(
            question=attempt.question,
            access=sources.access,
            sources=sources,
            data=context.data,
            documents=DocumentSession(services.store, services.finder, services.settings, sources, judge, pictures),
            recall=services.recall,
            embedder=services.embedder,
            clock=services.clock,
            store=services.store,
            settings=services.settings,
            budget=self.budget,
            model=self.models.text_only,
            utility=self.models.utility,
            progress=_Progress(attempt.reply, sources),
        )
        self.tools = Toolset(services.tools, self.tool_context)

    async def _before_request(self, request: Request) -> None:
        await ensure(self.attempt.still_valid)
        self.context.sources.sending(request)


async def build_prompt(run: AgentRun) -> Prompt:
    """Add passages, the graph and the data's schema to memory. Only reranking and global search call a model here."""
    attempt, tools, memory, sources = run.attempt, run.tool_context, run.context.memory, run.context.sources
    graph = schema = None
    passages = await tools.documents.prompt_section(memory.topic, run.context.attached.documents)
    if run.mode == "graph-global":
        tools.progress.work_on("reading the graph", long=True)
        graph = await search_globally(tools.store, sources, attempt.text, tools.utility, run.budget)
    elif run.mode == "graph-local" and passages:
        graph = await search_locally(tools.store, sources, memory.topic, passages.passages)
        passages = _with_graph_passages(passages, graph)
    if tools.data.sources:
        schema = await tools.data.prompt_section(attempt.text, memory.thread or memory.recent)
    sections = [section for section in (graph, passages, schema) if section]
    return Prompt(attempt.question, attempt.text, memory, sections, sources, tools.settings.context_tokens)


async def run_agent(run: AgentRun, prompt: Prompt) -> Result:
    task = Task(run.attempt.text, run.models.answering, prompt.within, run.tools, run.tool_context)
    return await _AGENTS.get(run.mode, react)(task)


async def cite(run: AgentRun, prompt: Prompt, result: Result) -> Answer:
    """Turn the agent's text into an answer with its caveats, its numbered sources and the SQL that it ran."""
    question, queries = run.attempt.text, run.context.data.runs
    gaps = [caveat for section in prompt.sections if isinstance(section, GraphSection) for caveat in section.caveats]
    caveats = [f"_{caveat}_" for caveat in (*result.caveats, run.models.vision.caveat, *gaps) if caveat]
    cited = citations.with_sources("\n\n".join([result.text, *caveats]), question, run.context.sources)
    remembered = citations.without_marks(result.text)
    has_notes = run.tool_context.notes or run.tool_context.to_forget  # the model may have written only copies of them
    text = cited.text or ("" if has_notes else GAVE_UP)
    answer = Answer(text, _route(run, result), cited.sources, remembered=remembered)
    return await with_queries(answer, queries, question) if queries else answer


def with_notes_and_cost(run: AgentRun, answer: Answer) -> Answer:
    """Add the tools' notes and offers and the run's cost to an answer, and its tool calls to the trace."""
    trace = run.attempt.trace
    trace.tools = [name for name, _ in run.tools.calls]
    trace.arguments = [arguments[:_TRACED_CHARACTERS] for _, arguments in run.tools.calls]
    text = "\n\n".join(filter(None, [answer.text, *dict.fromkeys(run.tool_context.notes)]))
    offers = (*answer.offers, *run.tool_context.offers)
    return replace(answer, text=text, offers=offers, model_calls=run.budget.calls, tokens=run.budget.tokens)


@dataclass(frozen=True)
class _WrappedModels:
    answering: Model  # is shown the question's images
    text_only: Model  # the same model, for the calls that tools make
    utility: Model
    vision: VisionModel  # the layer of `answering` that knows whether the images could be seen


def _wrap_models(attempt: Attempt, models: Models, budget: QuestionBudget, pictures: list[Picture]) -> _WrappedModels:
    """Wrap the models. From the outside in, a call passes the question's budget, the images and the daily budget."""
    services = attempt.services

    def charged(model: NamedModel) -> Model:
        channel, by_operator = attempt.question.channel, attempt.platform.is_operator
        return services.daily_budget.charging(model, "answers", channel, attempt.asker_id, by_operator=by_operator)

    main = charged(models.answering(ChannelSettings.of(attempt.question.channel)))
    vision = VisionModel(main, pictures, services.settings)
    return _WrappedModels(budget.wrap(vision), budget.wrap(main), budget.wrap(charged(models.utility)), vision)


def _route(run: AgentRun, result: Result) -> Route:
    if run.mode not in ("auto", "react") and not result.handed_over:
        return run.mode
    calls = len(run.tools.calls)
    return "direct" if not calls else "tool" if calls == 1 else "react"


def _with_graph_passages(section: PassageSection, graph: GraphSection) -> PassageSection:
    passages = list(dict.fromkeys([*section.passages[:2], *graph.passages, *section.passages]))
    return replace(section, passages=passages, share=0.4) if passages else section


@dataclass(frozen=True)
class _Progress:
    reply: LiveReply
    sources: Sources

    def write(self, text: str) -> None:
        self.reply.write(lambda: citations.drafted(text, self.sources))

    def work_on(self, activity: str, *, long: bool = False) -> None:
        self.reply.work_on(f"{activity}; /lore stop ends it" if long else activity)
