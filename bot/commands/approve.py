"""`/lore approve`, which the button on an offered tool call or note runs. It works for the asker alone."""

from dataclasses import replace

from bot.answer.approved import UNAVAILABLE
from bot.answer.delivery.offers import CALL_SECONDS
from bot.commands.ask import answer_in_reply
from bot.commands.command import Argument, Call, Command
from bot.commands.teaching import teach
from bot.messages import CommandReply
from bot.tools.own.tool import OwnTool
from bot.translation import tr, tr_later
from memory_store.answers.offers import NewCall
from memory_store.records import NewNote


def no_offer() -> CommandReply:
    text = tr(
        "No such offer waits for you here. It is somebody else's, or was used, or has lapsed, or a message "
        "that I had read for it was changed. If it was yours, ask me again."
    )
    return CommandReply(text, failed=True, keeps_buttons=True)  # whoever pressed the button may not be its owner


async def _approve(call: Call) -> CommandReply:
    """Save a note, or have a call's question answered again. That turn makes the call, and reads its result."""
    store = call.services.store
    offer = await store.offers.waiting(call.argument, call.platform.name, call.channel, call.person.id)
    if offer and isinstance(offer.change, NewNote):
        reader = await call.reader(private=True)
        for item in await reader.items("data"):
            if item.id == offer.change.item_id:
                return replace(await teach(call, reader, item, offer.change, offer), confidential=True)
    if not (offer and isinstance(offer.change, NewCall)):
        return no_offer()
    if not any(isinstance(tool, OwnTool) for tool in call.services.tools):
        return CommandReply(tr(UNAVAILABLE), failed=True)
    if (reopened := await store.offers.approve(offer, CALL_SECONDS)) is None:
        return no_offer()
    if reopened and (question := await store.questions.unanswered(offer.question_id)):
        if question.origin == "private":
            return await answer_in_reply(call, question)
        call.submit(question)
    return CommandReply(tr("Approved. I am running `{tool}`, and will update my answer.", tool=offer.change.tool))


# Translators: at most 100 characters.
_OFFER = Argument("offer", tr_later("The button on my offer fills this in"))
# Translators: at most 100 characters.
APPROVE = Command("lore", "approve", tr_later("What the button on an offered tool call or note runs"), _approve, _OFFER)
