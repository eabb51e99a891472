"""`/memory graph`."""

import asyncio

from bot.commands.command import Argument, Call, Command
from bot.commands.show import bring_up_to_date, facts_named, suggest_names
from bot.context.attribution import place
from bot.errors import ChatError, needs_extra
from bot.messages import CommandReply, File
from bot.text.markdown import counted, plain

_CONSIDERED = 500


async def _graph(call: Call) -> CommandReply:
    try:
        from bot.memory import picture
    except ImportError:
        raise ChatError(needs_extra("A picture", "pictures")) from None
    notes = await bring_up_to_date(call)
    reader = call.own_reader
    facts = await (facts_named(call, hops=2) if call.argument else reader.latest_facts(call.channel.id, _CONSIDERED))
    about = f"around {plain(call.argument)}" if call.argument else f"of {place(call.channel)}"
    if not facts:
        return CommandReply("\n\n".join([f"I know no facts {about} yet.", *notes]))
    png, drawn = await asyncio.to_thread(picture.draw, facts, call.argument)
    text = f"{counted(drawn, 'fact')} {about}."
    if drawn < len(facts):
        text += " There are more; `/memory graph NAME` shows those around one name."
    return CommandReply("\n\n".join([text, *notes]), file=File("graph.png", png))


_NAME = Argument("name", "A person or thing to start from", required=False, suggest=suggest_names)
GRAPH = Command("memory", "graph", "A picture of who and what is connected", _graph, _NAME)
