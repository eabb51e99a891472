"""Streaming an answer into one reply, by posting drafts and editing them.

The intent to post is recorded before each post, and the post's id after it. A later attempt therefore
edits what an earlier one posted, and never posts a second answer.
"""

import asyncio
import logging
import math
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.execution.cancellation import Check
from bot.messages import Answer, Button, CommandReply
from bot.platform import Address, Platform, PlatformError, Post, ScheduledRun
from bot.schedules.wording import heading
from bot.translation import tr
from memory_store.records import Question, Run
from memory_store.store import Store

log = logging.getLogger(__name__)

_FIRST_DRAFT = 0.3  # in draft intervals; an answer that is complete by then takes one post and no edit
_FIRST_SIGNAL = 0.1  # in draft intervals; by then the model has its request, so that the signal delays nothing
_SIGNAL_SECONDS = 8  # Discord's typing indicator lapses after ten
_CLOCK_SKEW = 300  # seconds by which the platform's clock may be behind ours
_HALF_A_WORD = re.compile(r"[!-~]{1,80}\Z")  # which may yet become a ping or a citation


def address_of(question: Question) -> Address:
    person_id = question.asker.person_id if question.asker else None
    if run := question.run:
        scheduled_run = ScheduledRun(f"{run.schedule_id}.{run.due}", question.time - _CLOCK_SKEW)
        return Address(question.channel, run.message_id, question.thread, None, person_id, scheduled_run)
    return Address(question.channel, question.external_id, question.thread, question.reply_to, person_id)


class LiveReply:
    def __init__(self, store: Store, platform: Platform, question: Question, notify_id: str | None = None) -> None:
        self._store = store
        self._platform = platform
        self._question = question
        self._to = replace(address_of(question), notify_id=notify_id)
        self.posts = list(question.posts)
        self._unsure = question.posting  # a post may exist whose id we do not have
        self._shown: dict[str, tuple[Post, bool]] = {}
        self._render: Callable[[], str] = str
        self._activity: str | None = None
        self._changed = asyncio.Event()
        self._over = asyncio.Event()
        self._drafting: asyncio.Task[None] | None = None

    def start(self, may_show: Check) -> None:
        self._drafting = asyncio.create_task(self._draft(may_show))

    def write(self, render: Callable[[], str]) -> None:
        """Set the next draft. It is rendered only if it is sent, which few are."""
        self._render = render
        self._changed.set()

    def work_on(self, activity: str | None) -> None:
        self._render, self._activity = str, activity
        self._changed.set()

    async def stop(self) -> None:
        """Stop sending drafts. Wait for one that is being sent, or its id would be lost."""
        self._over.set()
        self._changed.set()
        if self._drafting:
            await self._drafting

    async def finish(self, answer: Answer) -> None:
        """Show the final answer, and then its files and offers. If it is empty, delete all that was posted."""
        await self.stop()
        if run := self._question.run:
            answer = await self._with_heading(run, answer)
        await self._show(answer.body, answer.notices, draft=False)
        for file in answer.files:
            await self._record(posting=True)  # so a later attempt finds this upload, and deletes it
            try:
                await self._platform.upload(self._to, file)
            except PlatformError as error:
                log.warning("A file of the answer to question %d was not posted: %s", self._question.id, error)
                notice = tr("I could not attach {file}. Ask me again for it.", file=file.name)
                self._unsure, answer = False, answer.noting(notice)
                await self._show(answer.body, answer.notices, draft=False)
        await self._offer(answer.buttons, answer.offers)

    async def _offer(self, buttons: Sequence[Button], offers: Sequence[CommandReply]) -> None:
        """Add the answer's buttons, and show its private offers. A failure must not undo the posted answer."""
        calls = [partial(self._platform.respond, self._to, offer) for offer in offers]
        if buttons and self.posts:
            last = self.posts[-1]
            calls.insert(0, partial(self._platform.add_buttons, self._to, last, self._shown[last][0], buttons))
        for call in calls:
            try:
                await call()
            except PlatformError as error:
                log.warning("A button of the answer to question %d was not shown: %s", self._question.id, error)

    async def _with_heading(self, run: Run, answer: Answer) -> Answer:
        """Say whose schedule this is. The result is empty if the schedule is gone, or its question has no answer."""
        schedule = await self._store.schedules.get(run.schedule_id)
        if schedule is None or not (answer.body or schedule.kind == "reminder"):
            return Answer("", answer.route)
        line = heading(schedule, run, self._question.time)
        return replace(answer, notices=(line, *answer.notices)) if answer.body else replace(answer, body=line)

    async def _draft(self, may_show: Check) -> None:
        """Send drafts until stopped. Whatever is written while one is being sent goes out as the next."""
        signalled, signalled_at, understood = self._activity, -math.inf, False
        pause = self._platform.draft_interval * _FIRST_DRAFT
        await _wait(self._over, self._platform.draft_interval * _FIRST_SIGNAL)
        while not self._over.is_set():
            self._changed.clear()
            try:
                if self._activity != signalled or time.monotonic() - signalled_at >= _SIGNAL_SECONDS:
                    signalled, signalled_at = self._activity, time.monotonic()
                    understood = await self._platform.signal(self._to, signalled)
                text = self._render()
                text = (text[:-80] + _HALF_A_WORD.sub("", text[-80:])).strip()
                if not text and (self.posts or not understood):
                    status = self._activity or tr("thinking")
                    text = f"_{status[0].upper()}{status[1:]}…_"
                if text and not self._over.is_set() and await may_show():
                    await self._show(text, draft=True)
                    pause = self._platform.draft_interval
            except PlatformError as error:
                log.warning("A draft was not shown: %s", error)
                pause = self._platform.draft_interval * 3
            await _wait(self._changed, _SIGNAL_SECONDS)
            if self._activity == signalled or self.posts:
                await _wait(self._over, pause)

    async def _show(self, markdown: str, notices: Sequence[str] = (), *, draft: bool) -> None:
        if self._unsure:
            taken = await self._store.questions.posts_near(self._question)
            self.posts += [id_ for id_ in await self._platform.find_posts(self._to) if id_ not in taken]
            await self._record(posting=False)
        parts = self._platform.layout(markdown, notices, draft=draft)
        for n, part in enumerate(parts):
            growing = draft and n == len(parts) - 1
            if n == len(self.posts):
                await self._record(posting=True)
                self.posts.append(await self._platform.post(self._to, part, part=n, draft=growing))
                await self._record(posting=False)
            elif self._shown.get(self.posts[n]) != (part, growing):
                await self._platform.edit(self._to, self.posts[n], part, draft=growing)
            self._shown[self.posts[n]] = (part, growing)
        while len(self.posts) > len(parts):
            surplus = self.posts.pop()
            await self._record(posting=True)  # a later attempt must look for it, since it cannot edit a deleted post
            await self._platform.delete(self._to, surplus)
            await self._record(posting=False)

    async def _record(self, *, posting: bool) -> None:
        self._unsure = posting
        await self._store.questions.record_posts(self._question, self.posts, posting=posting)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def announce(platform: Platform, to: Address, markdown: str) -> None:
    for n, part in enumerate(platform.layout(markdown, draft=False)):
        await platform.post(to, part, part=n, draft=False)
