"""`lorebot doctor --live`: doing in one real channel what an answer does, and deleting it again. Nothing is stored."""

import asyncio
import importlib
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bot.config.settings import Settings
from bot.errors import Finding, OperatorError
from bot.messages import Button, File
from bot.platform import Address, LiveTarget, PlatformError, Post
from lorebot.server.serve import platforms_in
from lorebot.setup.findings import Check
from memory_store.records import Channel, Place

T = TypeVar("T")

_STEP_SECONDS = 30
_READ_SECONDS, _READ_MESSAGES = 7 * 86_400, 10
_OPENING = "This is a test by `lorebot doctor`. It will be deleted in a moment."
_DRAFTS = ("An answer", "An answer arrives", "An answer arrives in pieces.")
_EDITED = "**Edited**, with a list and code:\n\n- one\n- two\n\n```\nprint(1)\n```"


async def check(settings: Settings, name: str) -> Check:
    if not (platforms := platforms_in(settings)):
        raise OperatorError("--live needs a Slack or Discord token. Run `lorebot init`.")
    async with AsyncExitStack() as stack:
        found: list[tuple[LiveTarget, Place]] = []
        for platform in platforms:
            try:
                adapter = importlib.import_module(f"adapters.{platform}.live")  # only its SDK is loaded
                target: LiveTarget = await stack.enter_async_context(adapter.open_target(settings))
            except (OperatorError, PlatformError) as error:
                yield Finding("failed", f"{str(error).rstrip('.')}. Mend what the {platform} check reports.")
            else:
                found += [(target, place) for place in target.places if _is_named(place, name)]
        findings = await _Trial(*_only(found, name)).run()
    for finding in findings:
        yield finding


def _is_named(place: Place, name: str) -> bool:
    return name == place.id or name.removeprefix("#").casefold() == (place.name or place.id).casefold()


def _only(found: list[tuple[LiveTarget, Place]], name: str) -> tuple[LiveTarget, Place]:
    if not found:
        raise OperatorError(f"The bot is in no text channel {name!r}. Add it to one, and give that one's name or id.")
    if found[1:]:
        choices = ", ".join(f"{place.id} ({place.platform}, {place.workspace_name})" for _, place in found)
        raise OperatorError(f"Several channels are named {name!r}. Give one's id: {choices}.")
    return found[0]


def _unstored(place: Place) -> Channel:
    return Channel(
        id=0,
        platform=place.platform,
        workspace=place.workspace,
        external_id=place.id,
        name=place.name or place.id,
        kind=place.kind or "private",
        workspace_name=place.workspace_name or "",
        listening_since=None,
        announced=False,
        paused=False,
        settings={},
    )


class _Trial:
    """The steps in one channel. Each returns what it did, or raises `PlatformError`."""

    def __init__(self, target: LiveTarget, place: Place) -> None:
        self._target = target
        self._platform = target.platform
        self._place = place
        self._to = Address(_unstored(place), person_id=target.own_id)  # later, in answer to the opening post
        self._answer_id: str | None = None
        self._upload_id: str | None = None
        self._findings: list[Finding] = []

    async def run(self) -> list[Finding]:
        target = self._target
        try:
            await self._step("Read", self._read, target.read_remedy)
            await self._step("Post", self._post, target.write_remedy)
            if self._to.message_id:
                await self._step("Stream", self._stream, target.write_remedy)
                await self._step("Edit", self._edit, target.write_remedy)
                await self._step("Upload", self._upload, target.upload_remedy)
            if self._answer_id:
                await self._step("Read back", self._read_back, target.read_remedy)
        finally:
            if self._to.message_id:
                await self._clean_up(self._to.message_id)
        return self._findings

    async def _step(self, name: str, step: Callable[[], Awaitable[Finding]], remedy: str) -> None:
        try:
            finding = await _in_time(step)
        except PlatformError as error:
            finding = Finding(
                "failed", f"{error}. {remedy if error.permanent else 'Check the network, and try again.'}"
            )
        self._findings.append(replace(finding, text=f"{name}: {finding.text}"))

    async def _read(self) -> Finding:
        place, count = await self._platform.describe(self._place), 0
        async for incoming in self._platform.history(place, time.time() - _READ_SECONDS, older_threads=False):
            if author := incoming.message.author:  # a stream is addressed to a person
                self._to = replace(self._to, person_id=author.id)
            if (count := count + 1) == _READ_MESSAGES:
                break
        return Finding("ok", f"the history of {self._to.channel.name} came. Recent messages read: {count}.")

    async def _post(self) -> Finding:
        post_id = await self._platform.post(self._to, self._laid_out(_OPENING), part=0, draft=False)
        self._to = replace(self._to, message_id=post_id)
        return Finding("ok", "a message was posted.")

    async def _stream(self) -> Finding:
        *drafts, whole = _DRAFTS
        first, second = (self._laid_out(text, draft=True) for text in drafts)
        post_id = self._answer_id = await self._platform.post(self._to, first, part=0, draft=True)
        await self._platform.edit(self._to, post_id, second, draft=True)
        fell_back = self._target.is_streaming and not self._target.is_streaming(post_id)
        await self._platform.edit(self._to, post_id, self._laid_out(whole), draft=False)
        if fell_back:
            remedy = "Write something in the channel, so that the stream has a recipient, and try again."
            return Finding("warning", f"it was declined, so the answer grew by edits, which works too. {remedy}")
        return Finding("ok", "an answer grew in pieces.")

    async def _edit(self) -> Finding:
        to, post_id = self._to, self._answer_id or self._to.message_id or ""
        await self._platform.edit(to, post_id, text := self._laid_out(_EDITED), draft=False)
        await self._platform.add_buttons(to, post_id, text, [Button("Help", "/lore help", dangerous=False)])
        return Finding("ok", "a post was rewritten with formatting, and given a button.")

    async def _upload(self) -> Finding:
        self._upload_id = await self._platform.upload(self._to, File("lorebot-doctor.txt", _OPENING.encode()))
        return Finding("ok", "a file was attached.")

    async def _read_back(self) -> Finding:
        if self._answer_id not in await self._platform.find_posts(self._to):
            raise PlatformError("the bot cannot find its answer, so it could answer twice", permanent=True)
        return Finding("ok", "the bot found its answer.")

    async def _clean_up(self, opening_id: str) -> None:
        """Delete all that was posted, going on after a failure."""
        if self._upload_id:
            try:
                await _in_time(partial(self._target.delete_upload, self._to, self._upload_id))
            except PlatformError as error:  # only a warning, since the bot itself deletes no files
                self._findings.append(Finding("warning", f"Clean up: {error}. Delete lorebot-doctor.txt by hand."))
        posts = [self._answer_id] if self._answer_id else []
        with suppress(PlatformError):  # a call that seemed to fail may have posted all the same
            posts += await _in_time(partial(self._platform.find_posts, self._to))
        finding = Finding("ok", "Clean up: the test's posts were deleted.")
        for post_id in dict.fromkeys([*posts, opening_id]):
            try:
                await _in_time(partial(self._platform.delete, self._to, post_id))
            except PlatformError as error:
                finding = Finding("failed", f"Clean up: {error}. Delete the test's posts by hand.")
        self._findings.append(finding)

    def _laid_out(self, markdown: str, *, draft: bool = False) -> Post:
        return self._platform.layout(markdown, draft=draft)[0]


async def _in_time(call: Callable[[], Awaitable[T]]) -> T:
    try:
        return await asyncio.wait_for(call(), _STEP_SECONDS)
    except TimeoutError:
        raise PlatformError(f"no answer came in {_STEP_SECONDS} seconds", permanent=False) from None
