"""The entry point for adapters' events. When a method returns, its event is stored and may be acknowledged.

It handles messages itself. Events of channels go to its `channels`, and commands to its `commands`.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot import access, commands, engine, language_choice
from bot.answer.attempt import GAVE_UP
from bot.answer.help_channel.open_questions import topic_terms
from bot.commands.command import itemised
from bot.commands.withholding import OPT_OUT, PAUSE
from bot.config.channel_settings import ChannelSettings
from bot.config.modes import Mode
from bot.ingest.channel_states import ChannelStates
from bot.ingest.following import follows_up
from bot.ingest.inheriting import with_writers_defaults
from bot.ingest.invocations import Invocations, without_secrets
from bot.jobs.runner import Runner
from bot.messages import Answer, CommandReply, Incoming, Invocation
from bot.outage import report_delay
from bot.platform import Address, Platform, PlatformError
from bot.router import command_in, decide, is_talk
from bot.secret_notice import notice, tell_author
from bot.services import Services
from bot.text.file_marks import is_recording
from bot.translation import ENGLISH, speaking, tr
from memory_store.answers.usage import DAY
from memory_store.chat import transcripts
from memory_store.chat.admission import Scope
from memory_store.chat.messages import AddResult
from memory_store.chat.stored_ids import StoredId
from memory_store.records import Channel, DiskFull, NewMessage, Place, ReactionChange, Receipt, StoreError
from memory_store.secrets.masking import kinds_in
from memory_store.secrets.setting import masks_secrets

log = logging.getLogger(__name__)

RECENT_SECONDS = 3600  # an older mention is remembered, and no longer answered
_FEW_MESSAGES = 4
_RIGHTS_SECONDS = 1  # an event is acknowledged within three


class Inbox:
    def __init__(self, services: Services, runner: Runner) -> None:
        self._services = services
        self._store = services.store
        self._runner = runner
        self.channels = ChannelStates(services, runner.worker)
        self.commands = Invocations(services, runner, self.channels)
        self.sessions: Counter[str] = Counter()

    async def connected(self, platform: Platform, own_id: str) -> None:
        """Record a new session, before which events may have been missed, and resume unanswered questions."""
        self.sessions[platform.name] += 1
        await self._store.admission.bar_own_account(platform.name, own_id)
        await self.channels.apply_lists_on(platform)
        await self.channels.guests_changed(platform)
        await self._runner.resume(platform)

    async def edited(self, incoming: Incoming) -> None:
        """Replace a message's text and previews, erasing what an edit removed."""
        message = incoming.message
        if not is_talk(message):
            if message.edited:
                await self.deleted(incoming.place, [message.id])
        elif channel := await self._store.channels.find(incoming.place):
            _log_erasure(channel, await self._store.attachments.keep_only(channel.id, message))
            await self._store.messages.revise(channel, message, self._services.waiting)

    async def receive_edit(self, platform: Platform, incoming: Incoming) -> None:
        """Apply an edit as it happens, and answer a recent message that it turns into a question for the bot."""
        await self.edited(incoming)
        message = incoming.message
        channel = await self._store.channels.find(incoming.place) if kinds_in(message.text) else None
        has_transcript = bool(transcripts.transcribed(message.text))
        if channel and (message.edited or has_transcript) and await self._store.messages.has(channel.id, message.id):
            self.tell_of_secrets(platform, channel, message)
        if has_transcript:  # which may have reopened its question
            await self._runner.resume(platform)
        is_recent = message.time >= self._services.clock() - RECENT_SECONDS
        if message.edited and is_recent and decide(incoming, served=True).action == "question":
            await self.receive(platform, incoming)  # which answers no message twice

    async def reacted(self, place: Place, change: ReactionChange) -> None:
        """Record a change to a message's reactions. Those to the bot's own posts come here too."""
        if channel := await self._store.channels.find(place):
            await self._store.reactions.apply(channel, change)
            await self._store.feedback.react(channel, change)

    async def deleted(self, place: Place, message_ids: Collection[str]) -> None:
        if channel := await self._store.channels.find(place):
            _log_erasure(channel, await self._store.erasure.messages(channel.id, message_ids))

    async def file_deleted(self, platform: Platform, file_id: str) -> None:
        if (await self._store.attachments.erase_file(platform.name, file_id)).files:
            log.info("Erased a file that was deleted on %s", platform.name)

    async def file_changed(self, platform: Platform, file_id: str) -> None:
        """Read a recording's messages again, for its transcript. That goes on if the event cannot wait for it."""
        for channel_id, name, stored in await self._store.stored_ids.with_file(platform.name, file_id):
            if is_recording(name):
                reading = self._runner.worker.spawn(self._read_again(platform, channel_id, stored), awaited=False)
                await asyncio.wait([reading], timeout=_RIGHTS_SECONDS)

    async def _read_again(self, platform: Platform, channel_id: int, stored: StoredId) -> None:
        channel = await self._store.channels.get(channel_id)
        async for change in platform.changes(channel.place, [stored], lambda _: asyncio.sleep(0)):
            if isinstance(change, Incoming):
                await self.receive_edit(platform, change)

    async def thread_deleted(self, place: Place, thread: str) -> None:
        if channel := await self._store.channels.find(place):
            _log_erasure(channel, await self._store.erasure.thread(channel.id, thread))

    async def channel_deleted(self, place: Place) -> None:
        if channel := await self._store.channels.find(place):
            _log_erasure(channel, await self._store.erasure.everything(Scope.of(channel)))

    async def receive(self, platform: Platform, incoming: Incoming) -> None:
        """Handle a new message, or one that is delivered again."""
        try:
            await self._receive(platform, incoming)
        except StoreError as error:
            self.delayed(platform, incoming, error)
            raise

    def delayed(self, platform: Platform, incoming: Incoming, error: StoreError) -> None:
        """Tell the author of a question or a command that it waits for a full disk. An opt-out or a pause does not."""
        decision = decide(incoming, served=access.serves(self._services.settings, incoming.place))
        to = _address(Channel.unstored(incoming.place), incoming.message)
        if decision.action not in ("question", "command") or not self._runner.worker.delays.is_new(to):
            return
        invocation = _invocation(incoming, decision.text)
        if decision.action == "command" and invocation.command in (OPT_OUT.full_name, PAUSE.full_name):
            self.commands.start(platform, invocation, partial(platform.respond, to))
        elif isinstance(error, DiskFull):  # other outages mostly pass by themselves
            self.start(report_delay(self._store, platform, to, error))

    async def _receive(self, platform: Platform, incoming: Incoming) -> None:
        if not incoming.addressed and incoming.message.thread and command_in(incoming.message.text):
            known = await self._store.channels.find(incoming.place)  # where no mention is needed, a command needs none
            incoming = replace(
                incoming, addressed=bool(known and await follows_up(self._store, platform, known, incoming))
            )
        served = await access.serves_place(self._services.settings, self._store, incoming.place)
        decision = decide(incoming, served=served)
        if decision.action == "ignore":
            return
        uninvited = decision.action == "remember" and not platform.invited_by_membership
        if uninvited and not await self._store.channels.find(incoming.place):
            return
        channel = await self._store.channels.ensure(incoming.place)
        if decision.action == "command":
            await self._typed_command(platform, channel, incoming, decision.text)
            return

        message = replace(incoming.message, text=decision.text)
        invited = platform.invited_by_membership or bool(channel.settings.get("auto_answer"))  # not by a default
        listening = channel.listening_since is not None or invited
        asks = decision.action == "question" or await follows_up(self._store, platform, channel, incoming)
        if asks and not await self._refuse_if_denied(platform, channel, message):
            channel = await with_writers_defaults(self._services, platform, channel, message.author.id)
            others = {each.id for each in incoming.mentions if not each.is_bot}
            addressee_id = others.pop() if len(others) == 1 and channel.kind != "direct" else None
            await self._submit(platform, channel, message, decision.mode, addressee_id)
            if not listening and decision.action == "question":  # a moderator's mention starts the remembering
                listening = await access.moderates(self._services.settings, platform, channel, message.author.id)
        elif listening:
            if await self._remember(channel, message) == "added":
                self.tell_of_secrets(platform, channel, message)
            if not asks and ChannelSettings.of(channel).auto_answer:
                await self._submit_unasked(platform, channel, incoming)
        if listening:
            inviter_id = None if platform.invited_by_membership else message.author.id
            await self.channels.listen(platform, channel, message.time, inviter_id)

    def start(self, work: Coroutine[object, None, None]) -> None:
        """Run work that must not delay an acknowledgement. Shutting down waits for it, as for a command."""
        self._runner.worker.spawn(work)

    async def ask(self, platform: Platform, channel: Channel, message: NewMessage, mode: Mode | None = None) -> Answer:
        """Store and answer a question whose asker is waiting in this process."""
        question = await self._store.questions.add(channel, message, platform.name, self._services.waiting, mode)
        if question is None:
            return Answer(tr(GAVE_UP), "refused")
        answer = await engine.turn_while_waiting(self._services, platform, question)
        return answer.noting(notice(kinds, "your message")) if (kinds := _masked_in(channel, message)) else answer

    async def _typed_command(self, platform: Platform, channel: Channel, incoming: Incoming, line: str) -> None:
        """Start a command that came as a message, once however often that is delivered."""
        if await self._store.admission.claim(channel.id, incoming.message.id):
            respond = partial(platform.respond, _address(channel, incoming.message))
            self.commands.start(platform, without_secrets(channel, _invocation(incoming, line)), respond)
            self.tell_of_secrets(platform, channel, incoming.message)  # not in the reply, which may be public

    async def _submit(
        self, platform: Platform, channel: Channel, message: NewMessage, mode: Mode | None, addressee_id: str | None
    ) -> None:
        self._embed_early(message.text)
        if message.files:
            await self._store.attachments.add(channel, message, asked=True)
        waiting = self._services.waiting
        if question := await self._store.questions.add(channel, message, platform.name, waiting, mode, addressee_id):
            self._runner.submit(platform, question)
            self.tell_of_secrets(platform, channel, message)
        await self._store.sync()

    def tell_of_secrets(self, platform: Platform, channel: Channel, message: NewMessage) -> None:
        if kinds := _masked_in(channel, message):
            self.start(tell_author(self._store, platform, _address(channel, message), kinds))

    def _embed_early(self, question: str) -> None:
        """Embed a question while it is being stored, if this process may answer it and has a core to spare."""
        is_calm = self._runner.worker.is_idle and self._store.messages.arriving < _FEW_MESSAGES
        if self._services.settings.questions_at_once and is_calm:
            self._services.recall.prepare(question)

    async def _submit_unasked(self, platform: Platform, channel: Channel, incoming: Incoming) -> None:
        """Submit a top-level message to the whole channel. The turn decides whether it is a question to answer."""
        message = incoming.message
        is_for_all = not (message.thread or message.reply_to or incoming.mentions or message.author.is_bot)
        if not (is_for_all and topic_terms(message.text)):
            return
        if question := await self._store.questions.add_unasked(channel, message.id):
            self._runner.submit(platform, question)

    async def _remember(self, channel: Channel, message: NewMessage) -> AddResult:
        if message.files and ChannelSettings.of(channel).index_files:
            await self._store.attachments.add(channel, message, asked=False)
        return (await self._store.messages.add(channel, [message], self._services.waiting))[0]

    async def _refuse_if_denied(self, platform: Platform, channel: Channel, message: NewMessage) -> bool:
        """Return whether the author is denied, and tell them once a day. On a timeout, the engine checks later."""
        services, author, why = self._services, message.author.id, None
        with suppress(TimeoutError, PlatformError):
            async with asyncio.timeout(_RIGHTS_SECONDS):
                why = await access.untranslated_refusal(services.settings, self._store, platform, channel, author)
        if why and channel.kind == "direct":
            await self._store.erasure.messages(channel.id, [message.id])
        if why and await self._store.notices.claim(f"refused {author} in {channel.id}", services.clock() + DAY):
            self.start(self._tell_refused(platform, _address(channel, message), why))
        return bool(why)

    async def _tell_refused(self, platform: Platform, to: Address, why: str) -> None:
        with speaking(await language_choice.for_response(self._store, platform, to)):
            await platform.respond(to, CommandReply(tr(why), failed=True))


def _address(channel: Channel, message: NewMessage) -> Address:
    return Address(channel, message.id, message.thread, person_id=message.author.id)


def _masked_in(channel: Channel, message: NewMessage) -> list[str]:
    """Return the kinds of secret that a message's author is to be told of."""
    return kinds_in(message.text) if masks_secrets(channel) and not message.author.is_bot else []


def _invocation(incoming: Incoming, line: str) -> Invocation:
    invocation = commands.parse(incoming.place, incoming.message.author, line, incoming.mentions, incoming.roles)
    return replace(invocation, thread=incoming.message.thread, message_id=incoming.message.id)


def _log_erasure(channel: Channel, receipt: Receipt) -> None:
    """Log what a deletion on the platform erased, since nobody gets a reply to it."""
    if receipt != Receipt():
        with speaking(ENGLISH):
            log.info("Erased from channel %d: %s", channel.id, itemised(receipt))
