"""`/memory search`."""

from bot.commands.command import Argument, Call, Command
from bot.memory.quoting import places, quotation
from bot.messages import Outcome

_RESULTS = 6


async def _search(call: Call) -> Outcome:
    reach = await call.reach()
    hits = await call.services.recall.search(reach, call.argument, 3 * _RESULTS, zone=call.zone)
    shown = [hit for hit in hits if hit.matches][:_RESULTS]
    if not shown:
        return Outcome(f"I found nothing about that in {places(reach)}.")
    return Outcome("\n\n".join(quotation(hit.message, reach, call.zone) for hit in shown))


SEARCH = Command("memory", "search", "Find messages", _search, Argument("text", "What to look for"))
