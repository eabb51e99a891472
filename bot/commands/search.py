"""`/memory search`."""

from bot.commands.command import Argument, Call, Command
from bot.context.attribution import places, quotation
from bot.messages import CommandReply
from bot.translation import tr, tr_later

_RESULTS = 6


async def _search(call: Call) -> CommandReply:
    access = await call.access()
    hits = await call.services.recall.search(access, call.argument, 3 * _RESULTS, zone=call.zone)
    shown = [hit for hit in hits if hit.matches][:_RESULTS]
    if not shown:
        return CommandReply(tr("I found nothing about that in {channels}.", channels=places(access)))
    return CommandReply("\n\n".join(quotation(hit.message, access, call.zone) for hit in shown))


SEARCH = Command(
    "memory",
    "search",
    # Translators: at most 100 characters.
    tr_later("Find messages"),
    _search,
    # Translators: at most 100 characters.
    Argument("text", tr_later("What to look for"), is_prose=True),
)
