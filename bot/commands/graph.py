"""`/memory graph`."""

import asyncio

from bot.commands.command import Argument, Call, Command
from bot.commands.show import bring_up_to_date, facts_named, suggest_names
from bot.context.attribution import place
from bot.errors import ChatError, to_install
from bot.messages import CommandReply, File
from bot.text.markdown import plain
from bot.translation import tr, tr_later, tr_n

_CONSIDERED = 500


async def _graph(call: Call) -> CommandReply:
    try:
        from bot.memory import picture
    except ImportError:
        # Translators: an extra is an optional part of the program.
        raise ChatError(tr("A picture needs an extra.") + " " + to_install("pictures")) from None
    notes = await bring_up_to_date(call)
    reader = call.own_reader
    facts = await (facts_named(call, hops=2) if call.argument else reader.latest_facts(call.channel.id, _CONSIDERED))
    name = plain(call.argument)
    if not facts:
        nothing = (
            tr("I know no facts around {name} yet.", name=name)
            if name
            else tr("I know no facts of {channel} yet.", channel=place(call.channel))
        )
        return CommandReply("\n\n".join([nothing, *notes]))
    png, drawn = await asyncio.to_thread(picture.draw, facts, call.argument)
    if name:
        text = tr_n("{n} fact around {name}.", "{n} facts around {name}.", drawn, name=name)
    else:
        text = tr_n("{n} fact of {channel}.", "{n} facts of {channel}.", drawn, channel=place(call.channel))
    if drawn < len(facts):
        text += " " + tr("There are more; `/memory graph NAME` shows those around one name.")
    return CommandReply("\n\n".join([text, *notes]), file=File("graph.png", png))


# Translators: at most 100 characters.
_NAME = Argument("name", tr_later("A person or thing to start from"), required=False, suggest=suggest_names)
# Translators: at most 100 characters.
GRAPH = Command("memory", "graph", tr_later("A picture of who and what is connected"), _graph, _NAME)
