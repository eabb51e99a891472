"""The state of one attempt to answer a question."""

import time

from bot import language_choice
from bot.answer.delivery.private_reply import PrivateReply
from bot.answer.delivery.reply import LiveReply
from bot.context.quotation import Quotation
from bot.context.recording import Record
from bot.messages import Answer, Tell
from bot.platform import Platform
from bot.services import Services
from bot.translation import tr_later
from memory_store.evidence import Evidence
from memory_store.records import Message, NewMessage, Person, Question, Trace

GAVE_UP = tr_later("Sorry, I could not answer this. Please ask again.")


class Attempt:
    """One attempt at an answer. `record` has all that its models were sent, and `trace` what `/lore why` will show."""

    def __init__(self, services: Services, platform: Platform, question: Question, tell: Tell | None = None) -> None:
        self.services = services
        self.platform = platform
        self.question = question
        self.text = question.text or ""
        self.asker_id = question.asker.person_id if question.asker else None
        self.is_awaited = question.origin not in ("schedule", "unasked")
        self.reply = PrivateReply(tell) if tell else LiveReply(services.store, platform, question)
        self.record = Record()
        self.written = ""  # of the model's answer so far
        self.receipts: list[str] = []  # of all that was sent to the web or to an operator's tool
        self.results: list[str] = []  # of the approved calls, for the asker if no model reports them
        self.may_be_approved = False  # a call of this question has been offered
        self.trace = Trace()
        self._started = time.monotonic()

    def start(self) -> None:
        if self.is_awaited:
            self.reply.start(self.still_valid)

    async def askers_language(self) -> str:
        """Return the language of what only the asker is shown."""
        store, channel = self.services.store, self.question.channel
        return await language_choice.for_person(store, self.platform, channel, self.asker_id or "")

    async def still_valid(self) -> bool:
        """Whether the question, and all that was sent to a model so far, still exist."""
        return await self.services.store.questions.still_valid(self.question, self.record.evidence)

    async def may_show(self, answer: Answer) -> bool:
        """Whether an answer's sources still exist. Those that it quotes may have been sent to no model."""
        quoted = Evidence.of(*(each if isinstance(each, Message) else each.passage for each in answer.sources))
        return await self.services.store.questions.still_valid(self.question, self.record.evidence | quoted)

    def record_trace(self, answer: Answer) -> None:
        """Note the answer's time in the metrics, and its route, cost and sources in the trace."""
        if self.question.origin == "unasked" and not answer.body:  # silence is no answer
            return
        self.services.metrics.answers.labels(answer.route).observe(time.monotonic() - self._started)
        self.trace.route, self.trace.model_calls, self.trace.tokens = answer.route, answer.model_calls, answer.tokens
        self.trace.messages = [source.id for source in answer.sources if isinstance(source, Message)]
        self.trace.passages = [source.passage.id for source in answer.sources if isinstance(source, Quotation)]

    async def store(self, answer: Answer) -> None:
        """Mark the question answered. The reply is stored at its question's time, so that the two are read together."""
        question, posts, reply = self.question, self.reply.posts, None
        if answer.remembered and posts:  # its queries stay with it, for a follow-up
            text = "\n".join([answer.remembered, *(f"(My query on {q.source}: {q.sql})" for q in answer.queries)])
            reply = NewMessage(posts[0], Person(""), text, question.time, question.thread, question.external_id)
        await self.services.store.questions.finish(
            question, reply, self.record.evidence, self.services.waiting, self.trace
        )
