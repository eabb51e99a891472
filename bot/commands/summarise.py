"""`/memory summarise`: summarising bulk history costs money, so it is done only on request."""

from bot.commands.command import Call, Command, ask_first
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.translation import tr, tr_later, tr_n


async def summarise(call: Call) -> CommandReply:
    models, summaries = call.services.models, call.services.store.summaries
    if models is None:
        raise ChatError(tr("Summaries need a language model, and none is set up."))
    pending = await summaries.backlogs(["request"], call.channel.id)
    if not pending:
        return CommandReply(tr("No earlier messages wait to be summarised."))
    waiting = pending[0].messages
    if not call.confirmed:
        calls = tr_n("{n} model call", "{n} model calls", models.summariser.calls_for(pending[0]))
        question = tr_n(
            "Summarising {n} earlier message takes about {calls}.",
            "Summarising {n} earlier messages takes about {calls}.",
            waiting,
            calls=calls,
        )
        # Translators: a button, of at most 75 characters.
        return ask_first(question, tr("Summarise"), "/memory summarise", dangerous=False)
    await summaries.hasten(call.channel.id, "request")
    return CommandReply(
        tr_n(
            "I am summarising {n} earlier message in the background.",
            "I am summarising {n} earlier messages in the background.",
            waiting,
        )
    )


SUMMARISE = Command(
    "memory",
    "summarise",
    # Translators: at most 100 characters.
    tr_later("Draw summaries and facts from earlier history"),
    summarise,
    for_moderators=True,
    confirms=True,
)
