"""Taking back the bot's posts that show what was forgotten."""

import logging

from bot import language_choice
from bot.platform import Address, Platform, PlatformError
from bot.translation import speaking, tr, tr_later
from memory_store.answers.schedules import run_of
from memory_store.erasure.posts import Withdrawal
from memory_store.store import Store

log = logging.getLogger(__name__)

WITHDRAWN = tr_later("_I withdrew this answer, since I was asked to forget what it drew on._")


async def withdraw_posts(store: Store, platform: Platform) -> None:
    """Withdraw each waiting answer, newest first. One that fails holds up no other, and is tried again."""
    failure = None
    for each in await store.posts.to_withdraw(platform.name):
        try:
            await _withdraw(platform, each)
        except PlatformError as error:
            if not error.permanent:
                failure = error
                continue
            log.warning("The answer to question %d could not be withdrawn. %s", each.question_id, error)
        await store.posts.withdrawn(each)
    if failure:
        raise failure


async def _withdraw(platform: Platform, answer: Withdrawal) -> None:
    """Leave a note in the first post, since people may have replied to it, and delete the others."""
    asked = run.message_id if (run := run_of(answer.message_id)) else answer.message_id
    to, (first, *others) = Address(answer.channel, asked, answer.thread), answer.posts
    for post_id in others:
        await platform.delete(to, post_id)
    try:
        with speaking(language_choice.for_channel(platform, answer.channel)):
            await platform.edit(to, first, platform.layout(tr(WITHDRAWN), draft=False)[0], draft=False)
    except PlatformError as error:
        if not error.permanent:
            raise
        await platform.delete(to, first)  # a workspace may close edits after a time
