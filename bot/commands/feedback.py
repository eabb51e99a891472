"""`/lore feedback`, which the buttons under an unasked answer run."""

import re

from bot.commands.command import Argument, Call, Command
from bot.config.channel_settings import ChannelSettings
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.platform import Address, PlatformError, Post
from bot.translation import tr, tr_later
from memory_store.answers.unasked import Answered

_GIVEN = re.compile(r"(\d{1,15}) (helped|wrong|person)", re.ASCII)


async def _feedback(call: Call) -> CommandReply:
    if not (given := _GIVEN.fullmatch(call.argument)):
        raise ChatError(tr("Use the buttons under my answer, or give any answer of mine a thumbs up or down."))
    store = call.services.store
    if not (answered := await store.unasked.answered(call.channel.id, int(given[1]))):
        raise ChatError(tr("I no longer remember that question."))
    if given[2] == "person":
        return CommandReply(await _escalate(call, answered))
    helped = given[2] == "helped"
    if not await store.feedback.vote(call.channel, answered.question_id, call.person.id, helped):
        return CommandReply(tr("I have not recorded that, since I am keeping nothing of yours here at present."))
    return CommandReply(
        tr("Thanks, I have noted that it helped.")
        if helped
        else tr('Thanks, I have noted that for the moderators. "Ask a person" calls somebody to the thread.')
    )


async def _escalate(call: Call, answered: Answered) -> str:
    """Notify the channel's `escalate_to`, once a thread."""
    unasked, asked = call.services.store.unasked, answered.message
    kind, _, id_ = ChannelSettings.of(call.channel).escalate_to.partition(":")
    if not id_:
        await call.services.store.feedback.vote(call.channel, answered.question_id, call.person.id, False)
        return tr(
            "Nobody is set to be notified here, but moderators will see this question in `/lore gaps`. A "
            "moderator can name somebody with `/lore settings escalate_to`."
        )
    if not await unasked.set_escalated(answered.question_id, True):
        return tr("A person has been asked already.")
    to = Address(call.channel, asked.external_id, asked.thread, notify_id=id_, notifies_role=kind == "role")
    try:
        # The answer was the first part of the reply to this message.
        with call.in_public():
            await call.platform.post(to, Post(tr("Could a person look at this question?")), part=1, draft=False)
    except PlatformError as error:
        await unasked.set_escalated(answered.question_id, False)
        raise ChatError(
            tr("I could not notify anybody, so please press it again later. {error}", error=error)
        ) from None
    return tr("I have asked a person to look at this.")


# Translators: at most 100 characters.
_VERDICT = Argument("verdict", tr_later("The buttons under my answer fill this in"))
# Translators: at most 100 characters.
FEEDBACK = Command("lore", "feedback", tr_later("What the buttons under an unasked answer run"), _feedback, _VERDICT)
