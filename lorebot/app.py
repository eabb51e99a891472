"""Builds the application: the store, the models, the services, the runner and the periodic jobs."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bot.agents.offered import TOOLS
from bot.answer.help_channel.classifiers import message_classifier, reply_classifier
from bot.answer.no_model.intents import intent_classifier
from bot.attachments import AttachmentReader
from bot.config.settings import Settings, variable
from bot.datasets.catalogue import Catalogue
from bot.documents.finder import Finder
from bot.documents.graph.building import GraphBuilder
from bot.embedding.embedder import Embedder
from bot.embedding.encoder import Encoder
from bot.embedding.local import LocalEncoder
from bot.embedding.recipe import Recipe
from bot.errors import OperatorError
from bot.ingest.inbox import Inbox
from bot.jobs import retention
from bot.jobs.local_runner import LocalRunner
from bot.jobs.queued_runner import QueuedRunner
from bot.jobs.runner import Runner
from bot.llm.daily_budget import DailyBudget
from bot.memory.digest import Digest, Prompts
from bot.memory.recall import Recall
from bot.memory.summariser import Summariser
from bot.metrics import Metrics
from bot.services import Models, Services, waiting_for
from bot.tools.own.opening import open_own_tools
from lorebot.server.periodic_jobs import PeriodicJobs
from memory_store.opening import open_store
from memory_store.records import Clock

if TYPE_CHECKING:
    from openai import AsyncOpenAI


@dataclass(frozen=True)
class App:
    services: Services
    inbox: Inbox
    runner: Runner
    periodic_jobs: PeriodicJobs

    async def wind_down(self, grace: float = 0) -> None:
        self.periodic_jobs.stop()
        await self.runner.close(grace)


@asynccontextmanager
async def open_app(
    settings: Settings, clock: Clock = time.time, *, with_model: bool = True, serving: bool = False
) -> AsyncIterator[App]:
    """Open the application. Only a `serving` process uses the shared queue; a command runs its own jobs."""
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(open_store(settings.database, clock))
        metrics = Metrics()
        daily_budget = DailyBudget(store, settings, clock, metrics)
        models = client = None
        if settings.has_model and (with_model or settings.embedding_place == "service"):
            from bot.llm import connect  # the SDK takes most of a second to import

            client = await stack.enter_async_context(connect.client_for(settings))
        encoder = encoder_for(settings, client)
        embedder = Embedder(store, encoder, clock) if encoder else None
        if client and with_model:
            model, utility, others = await connect.models_at(client, settings)
            summariser = Summariser(store, Digest(store, utility, daily_budget, prompts_in(settings), embedder), clock)
            models = Models(model, utility, summariser, GraphBuilder(store, utility, daily_budget, clock), others)
            await summariser.adopt_small_backlogs()
        catalogue = Catalogue(store, settings, clock)
        own_tools = await stack.enter_async_context(open_own_tools(settings, TOOLS)) if models else ()
        services = Services(
            settings=settings,
            store=store,
            clock=clock,
            daily_budget=daily_budget,
            metrics=metrics,
            recall=Recall(store, embedder, clock),
            finder=Finder(store, embedder),
            catalogue=catalogue,
            attachment_reader=AttachmentReader(store, settings, catalogue, waiting_for(models)),
            tools=(*TOOLS, *own_tools),
            embedder=embedder,
            message_kinds=message_classifier(embedder),
            reply_kinds=reply_classifier(embedder),
            models=models,
            intents=intent_classifier(embedder),
        )
        stack.push_async_callback(services.recall.close)
        await retention.enforce(services)
        await store.offers.expire()
        runner: Runner = QueuedRunner(services, store.queue) if serving and store.queue else LocalRunner(services)
        inbox = Inbox(services, runner)
        app = App(services, inbox, runner, PeriodicJobs(services, runner, inbox))
        stack.push_async_callback(app.wind_down)
        yield app


def encoder_for(settings: Settings, client: "AsyncOpenAI | None") -> Encoder | None:
    prefixes = settings.embedding_query_prefix, settings.embedding_passage_prefix
    if settings.embedding_place != "service":
        recipe = Recipe(settings.embedding_pooling or "", *prefixes)
        return LocalEncoder(settings.embedding_model, recipe) if settings.embedding_place == "local" else None
    if client is None:
        raise OperatorError(
            "LOREBOT_EMBEDDING_MODEL names a model at the service, and none is set up. Set OPENAI_API_KEY or "
            "OPENAI_BASE_URL, or name a folder, a Hugging Face model as owner/name, or none."
        )
    from bot.embedding.service import ServiceEncoder

    return ServiceEncoder(client, settings.embedding_model.removeprefix("service:"), Recipe("", *prefixes))


def prompts_in(settings: Settings) -> Prompts:
    def read(field: str, default: str) -> str:
        path: Path | None = getattr(settings, field)
        try:
            return (path and path.read_text("utf-8-sig").strip()) or default
        except (OSError, UnicodeError) as error:
            raise OperatorError(f"Cannot read {variable(field)}: {error}. It must name a text file in UTF-8.") from None

    return Prompts(read("summary_prompt_file", Prompts.summary), read("fact_prompt_file", Prompts.facts))
