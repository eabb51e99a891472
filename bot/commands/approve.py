"""`/lore approve`, which the button on an offered schedule or tool call runs. It works for the asker alone."""

from dataclasses import replace

from bot.answer.delivery.offers import CALL_SECONDS
from bot.commands.ask import answer_in_reply
from bot.commands.command import Argument, Call, Command
from bot.messages import CommandReply
from bot.schedules import wording
from bot.schedules.timing import next_run
from memory_store.answers.offers import Offer
from memory_store.answers.schedules import NewSchedule

# The button stays, since whoever pressed it may not be its owner.
NO_OFFER = CommandReply(
    "No such offer waits for you here. It is somebody else's, or has been used, or has lapsed.",
    failed=True,
    keeps_buttons=True,
)


async def _approve(call: Call) -> CommandReply:
    id_, _, whom = call.argument.partition(" ")
    offer = await call.services.store.offers.waiting(id_, call.platform.name, call.channel, call.person.id)
    if offer is None or whom not in ("", "me"):
        return NO_OFFER
    if isinstance(new := offer.change, NewSchedule):
        return await _set_schedule(call, offer, replace(new, addressee_id=None) if whom else new)
    return await _run_tool(call, offer, new.tool)


async def _set_schedule(call: Call, offer: Offer, new: NewSchedule) -> CommandReply:
    store, now = call.services.store, call.services.clock()
    if (due := new.due if new.due > now else next_run(new.rule, now)) is None:
        return CommandReply("That time has passed, so nothing was scheduled. Ask me again.", failed=True)
    most = wording.MOST_PER_CHANNEL
    if schedule := await store.offers.set_schedule(offer, replace(new, due=due), call.person, most):
        return CommandReply(wording.confirmation(schedule))
    is_full = len(await store.schedules.of(call.channel.id)) >= most
    return replace(NO_OFFER, text=wording.FULL) if is_full else NO_OFFER


async def _run_tool(call: Call, offer: Offer, tool: str) -> CommandReply:
    """Have the offer's question answered again. That turn makes the call, and shows the model its result."""
    store = call.services.store
    if (reopened := await store.offers.approve(offer, CALL_SECONDS)) is None:
        return NO_OFFER
    if reopened and (question := await store.questions.unanswered(offer.question_id)):
        if question.origin == "private":
            return await answer_in_reply(call, question)
        call.submit(question)
    return CommandReply(f"Approved. I am running `{tool}`, and will update my answer.")


_OFFER = Argument("offer", "The button on my offer fills this in")
APPROVE = Command("lore", "approve", "What the button on an offered schedule or tool call runs", _approve, _OFFER)
