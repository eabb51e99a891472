"""`/memory decisions`: the current decisions, each with what it replaced."""

from bot.commands.command import Argument, Call, Command
from bot.commands.freshness import empty_list, read_latest_talk
from bot.context.attribution import attribution, places
from bot.memory.histories import once_each
from bot.memory.other_forms import decisions_about
from bot.messages import CommandReply
from bot.text.markdown import bold, plain
from bot.translation import tr, tr_later
from memory_store.records import Fact, ReadAccess

_SHOWN = 15
_EARLIER = 3


async def _decisions(call: Call) -> CommandReply:
    reader = await call.reader(private=True)
    access = reader.access
    notes = await read_latest_talk(call, access)
    found = await decisions_about(reader, await call.services.recall.index(access), call.argument, _SHOWN + 1)
    topic = plain(call.argument, 80)
    if not found:
        nothing = (
            tr("I know of no decisions about {topic} in {channels}.", topic=topic, channels=places(access))
            if topic
            else tr("I know of no decisions in {channels}.", channels=places(access))
        )
        return await empty_list(call, nothing, notes)
    histories = once_each(found[:_SHOWN], await reader.history(found[:_SHOWN], _EARLIER))
    lines = []
    for fact in found[:_SHOWN]:
        replaced = (tr("Replaced: {fact}", fact=_line(each, access, call)) for each in histories[fact.id])
        lines.append("\n  - ".join([_line(fact, access, call), *replaced]))
    if len(found) > _SHOWN:
        notes.insert(0, tr("These are the latest {count}. `/memory decisions TOPIC` narrows the list.", count=_SHOWN))
    heading = tr("Decisions about {topic}", topic=topic) if topic else tr("Decisions")
    return CommandReply("\n\n".join(["\n- ".join([bold(heading), *lines]), *notes]), confidential=True)


def _line(fact: Fact, access: ReadAccess, call: Call) -> str:
    return f"{plain(fact.sentence)} ({attribution(fact.statement, access, call.zone)})"


# Translators: at most 100 characters.
_TOPIC = Argument("topic", tr_later("Words that the decision is about"), required=False)
DECISIONS = Command(
    # Translators: at most 100 characters.
    "memory",
    "decisions",
    tr_later("What was decided, by whom, and what it replaced"),
    _decisions,
    _TOPIC,
)
