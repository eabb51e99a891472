"""`/memory summarise`: summarising bulk history costs money, so it is done only on request."""

from bot.commands.command import Call, Command, ask_first
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.text.markdown import counted


async def summarise(call: Call) -> CommandReply:
    models, summaries = call.services.models, call.services.store.summaries
    if models is None:
        raise ChatError("Summaries need a language model, and none is set up.")
    pending = await summaries.backlogs(["request"], call.channel.id)
    if not pending:
        return CommandReply("No earlier messages wait to be summarised.")
    messages = counted(pending[0].messages, "earlier message")
    if not call.confirmed:
        calls = counted(models.summariser.calls_for(pending[0]), "model call")
        question = f"Summarising {messages} takes about {calls}."
        return ask_first(question, "Summarise", "/memory summarise", dangerous=False)
    await summaries.hasten(call.channel.id, "request")
    return CommandReply(f"I am summarising {messages} in the background.")


SUMMARISE = Command(
    "memory",
    "summarise",
    "Draw summaries and facts from earlier history",
    summarise,
    for_moderators=True,
    confirms=True,
)
