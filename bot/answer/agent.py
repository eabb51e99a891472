"""The steps of a turn that use the model: building the prompt, running the agent and citing its answer."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

from bot.access import moderates
from bot.agents.gist import gist
from bot.agents.graph_reader import NO_GRAPH, graph_reader
from bot.agents.react import react
from bot.agents.rewoo import rewoo
from bot.agents.task import Result, Task
from bot.agents.toolset import Toolset
from bot.answer.attempt import GAVE_UP, Attempt
from bot.answer.delivery import citations
from bot.answer.prompt import Prompt
from bot.answer.steps import Context
from bot.config.channel_settings import ChannelSettings
from bot.config.modes import Mode
from bot.datasets.showing import with_queries
from bot.documents.graph.search import NOT_BUILT, search_globally, search_locally
from bot.documents.session import DocumentSession
from bot.documents.vision import VisionModel
from bot.llm.model import Model, NamedModel
from bot.llm.part import Picture, unsourced
from bot.llm.question_budget import QuestionBudget
from bot.messages import Answer, Route
from bot.platform import PlatformError
from bot.services import Models
from bot.tools.tool import ToolContext
from bot.translation import tr

# Any other mode is ReAct, with more or less in its first request.
_AGENTS: dict[Mode, Callable[[Task], Awaitable[Result]]] = {"rewoo": rewoo, "gist": gist, "graphreader": graph_reader}

_TRACED_CHARACTERS = 300
_FOR_MODERATORS = (NO_GRAPH, NOT_BUILT)  # only they can build a graph


class AgentRun:
    """The models, tools and budget with which one question is answered."""

    def __init__(self, attempt: Attempt, context: Context, models: Models) -> None:
        services, render = attempt.services, context.render
        self.attempt = attempt
        self.context = context
        self.mode = cast("Mode | None", attempt.question.mode) or context.memory.settings.mode
        self.budget = QuestionBudget(services.settings)
        self.caveats: list[str] = []
        pictures = context.attached.pictures
        self.models = _wrap_models(attempt, models, self.budget, pictures)
        judge = self.models.utility if context.memory.settings.rerank else None
        self.tool_context = ToolContext(
            question=attempt.question,
            reader=context.reader,
            render=render,
            record=attempt.record,
            data=context.data,
            documents=DocumentSession(context.reader, services.finder, services.settings, render, judge, pictures),
            recall=services.recall,
            embedder=services.embedder,
            clock=services.clock,
            keep_gist=services.store.gists.add,
            keep_relations=services.store.graph.add,
            settings=services.settings,
            budget=self.budget,
            model=self.models.text_only,
            utility=self.models.utility,
            progress=_Progress(attempt),
            can_ask=attempt.is_awaited and attempt.platform.has_buttons,
        )
        self.tools = Toolset(services.tools, self.tool_context, context.made)

    def task(self, prompt: Prompt) -> Task:
        asked = self.context.in_context
        return Task(self.context.widened, asked, self.models.answering, prompt.within, self.tools, self.tool_context)


async def build_prompt(run: AgentRun) -> Prompt:
    """Add passages, the graph and the data's schema to memory. Only reranking and global search call a model here."""
    tools, context, text = run.tool_context, run.context, run.attempt.text
    documents, graph, share = tools.documents, None, None
    passages = await documents.passages_for(context.in_context, [text, context.widened], context.attached.documents)
    if run.mode == "graph-global":
        tools.progress.work_on(tr("reading the graph"), long=True)
        graph = await search_globally(context.reader, context.render, context.in_context, tools.utility, run.budget)
    elif run.mode == "graph-local" and documents.count:
        graph = await search_locally(context.reader, context.render, context.widened, passages)
        passages, share = [*dict.fromkeys([*passages[:2], *graph.passages, *passages])], 0.55
    run.caveats += graph.caveats if graph else []
    sections = [*([graph.section] if graph else []), *await tools.data.sections(text, context.memory.before)]
    return Prompt(
        context, [*sections, *([documents.section(passages, share)] if documents.count else [])], tools.settings
    )


async def run_agent(run: AgentRun, prompt: Prompt) -> Result:
    result = await _AGENTS.get(run.mode, react)(run.task(prompt))
    if block := prompt.due_for_summary(unsourced(result.text)):
        await run.attempt.services.store.turn_summaries.request(block)
    return result


async def cite(run: AgentRun, result: Result) -> Answer:
    """Turn the agent's text into an answer with its caveats, its numbered sources and the SQL that it ran."""
    queries = run.context.data.runs
    caveats = [f"_{caveat}_" for caveat in (*result.caveats, run.models.vision.caveat, *run.caveats) if caveat]
    cited = citations.with_sources(result.text, run.context, run.attempt.record)
    answer = Answer(
        cited.text if cited.text.strip() else tr(GAVE_UP),
        _route(run, result),
        cited.sources,
        notices=(*caveats, *cited.notices),
        remembered=citations.without_marks(result.text),
    )
    return await with_queries(answer, queries) if queries else answer


async def without_moderators_notes(attempt: Attempt, answer: Answer) -> Answer:
    """Drop the notes that only a moderator can act on, unless a moderator asked."""
    theirs = {f"_{tr(note)}_" for note in _FOR_MODERATORS}
    if theirs.isdisjoint(answer.notices):
        return answer
    with suppress(PlatformError):
        if await moderates(
            attempt.services.settings, attempt.platform, attempt.question.channel, attempt.asker_id or ""
        ):
            return answer
    return replace(answer, notices=tuple(note for note in answer.notices if note not in theirs))


def with_cost(run: AgentRun, answer: Answer) -> Answer:
    """Add the run's cost to an answer, and its tool calls to the trace."""
    trace = run.attempt.trace
    trace.tools = [name for name, _ in run.tools.calls]
    trace.arguments = [arguments[:_TRACED_CHARACTERS] for _, arguments in run.tools.calls]
    return replace(answer, model_calls=run.budget.calls, tokens=run.budget.tokens)


@dataclass(frozen=True)
class _WrappedModels:
    answering: Model  # is shown the question's images
    text_only: Model  # the same model, for the calls that tools make
    utility: Model
    vision: VisionModel  # the layer of `answering` that knows whether the images could be seen


def _wrap_models(attempt: Attempt, models: Models, budget: QuestionBudget, pictures: list[Picture]) -> _WrappedModels:
    """Wrap the models. A call passes the question's budget, the record, the images and the day's budget."""
    services = attempt.services

    def charged(model: NamedModel) -> Model:
        channel, by_operator = attempt.question.channel, attempt.platform.is_operator
        return services.daily_budget.charging(model, "answers", channel, attempt.asker_id, by_operator=by_operator)

    main = charged(models.answering(ChannelSettings.of(attempt.question.channel)))
    vision = VisionModel(main, pictures, services.settings)
    wrapped = (
        budget.wrap(attempt.record.wrap(each, attempt.still_valid)) for each in (vision, main, charged(models.utility))
    )
    answering, text_only, utility = wrapped
    return _WrappedModels(answering, text_only, utility, vision)


def _route(run: AgentRun, result: Result) -> Route:
    if run.mode not in ("auto", "react") and not result.handed_over:
        return run.mode
    calls = len(run.tools.calls) or len(run.context.made)
    return "direct" if not calls else "tool" if calls == 1 else "react"


@dataclass(frozen=True)
class _Progress:
    attempt: Attempt

    def write(self, text: str) -> None:
        self.attempt.written = text
        self.attempt.reply.write(lambda: citations.drafted(text, self.attempt.record.citable))

    def work_on(self, activity: str, *, long: bool = False) -> None:
        self.attempt.written = ""
        self.attempt.reply.work_on(tr("{activity}; /lore stop ends it", activity=activity) if long else activity)

    def disclose(self, receipt: str) -> None:
        self.attempt.receipts.append(receipt)
