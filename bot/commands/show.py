"""`/memory show`."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from bot.commands.command import Argument, Call, Command, Suggestion, suggested
from bot.commands.freshness import summarise_waiting
from bot.context.attribution import attribution, place, places
from bot.memory import entities
from bot.memory.fact_lines import labelled
from bot.messages import CommandReply
from bot.text.markdown import bold, plain
from bot.translation import day, tr, tr_later, tr_n
from memory_store.records import Fact, ReadAccess, Summary

_TIMEOUT_SECONDS = 120
_FACTS = 500
_ENTITIES = 25
_SUMMARIES = 12


async def _show(call: Call) -> CommandReply:
    notes = await bring_up_to_date(call)
    parts = await (_entity(call) if call.argument else _overview(call))
    return CommandReply("\n\n".join([*parts, *notes]))


async def bring_up_to_date(call: Call) -> list[str]:
    """Summarise pending messages, and return notes on those still not summarised."""
    if call.services.models is None:
        return [tr("Summaries and facts need a language model, and none is set up. I keep and search messages.")]
    try:
        complete = await asyncio.wait_for(summarise_waiting(call, call.channel.id), _TIMEOUT_SECONDS)
    except TimeoutError:
        complete = False
    notes = (
        [] if complete else [tr("The latest talk is not in this yet, because the model failed or is still at work.")]
    )
    for pending in await call.services.store.summaries.backlogs(["request"], call.channel.id):
        notes.append(
            tr_n(
                "This leaves out {n} earlier message, which I can search. `/memory summarise` adds them.",
                "This leaves out {n} earlier messages, which I can search. `/memory summarise` adds them.",
                pending.messages,
            )
        )
    return notes


async def _overview(call: Call) -> list[str]:
    store, reader, channel = call.services.store, call.own_reader, call.channel
    count, _ = await store.messages.tally(channel.id)
    paused = " " + tr("Remembering is paused.") if channel.paused else ""
    parts = [
        tr_n(
            "I remember {n} message of {channel}.",
            "I remember {n} messages of {channel}.",
            count,
            channel=place(channel),
        )
        + paused
    ]
    if roots := await reader.summaries(channel.id):
        parts.append("\n".join([bold(tr("Summary")), *(_summary(root, call) for root in roots[-_SUMMARIES:])]))
    lasting = [fact for fact in await reader.latest_facts(channel.id, _FACTS) if fact.kind not in ("task", "question")]
    if lines := _who_is_who(lasting):
        parts.append("\n".join([bold(tr("People and things")), *lines[:_ENTITIES]]))
        more = len(lines) - _ENTITIES
        # Translators: further people and things.
        rest = [tr_n("There are {n} more.", "There are {n} more.", more)] if more > 0 else []
        parts.append(" ".join([*rest, tr("`/memory show NAME` gives the facts about one, with their sources.")]))
    return parts


def _who_is_who(facts: Sequence[Fact]) -> list[str]:
    """Return a line for each entity. A sentence stands under one subject, and the others in it point there."""
    groups = entities.by_entity(facts)
    stands_under = {fact.sentence: entity for entity, group in groups.items() for fact in group}
    merged, see = entities.merged(facts), entities.named_by_others(facts)
    for fact in facts:
        see.setdefault(merged[fact.subject.key], []).append(stands_under[fact.sentence])
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    texts = {entity: " ".join(fact.sentence for fact in group) for entity, group in ranked if group}
    for entity, others in see.items():
        # Translators: refers to other entries of a list.
        texts.setdefault(entity, tr("see {names}", names=", ".join(dict.fromkeys(other.name for other in others))))
    return [f"- **{plain(entity.name)}**: {plain(text, 200)}" for entity, text in texts.items()]


def _summary(node: Summary, call: Call) -> str:
    start, end = (day(datetime.fromtimestamp(time, call.zone)) for time in (node.start, node.end))
    # Translators: two dates.
    period = start if start == end else tr("{start} to {end}", start=start, end=end)
    return f"- {period}: {plain(node.text, 900)}"


async def facts_named(call: Call, hops: int = 1) -> list[Fact]:
    """Return the facts within `hops` of the name in the command's argument."""
    reader = await call.reader()
    index = await call.services.recall.index(reader.access)
    return await entities.facts_for(reader, index, f" {call.argument}", await call.member(), hops=hops)


async def _entity(call: Call) -> list[str]:
    reader, facts = await call.reader(), await facts_named(call)
    access = reader.access
    if not facts:
        return [tr("I know no facts about {name} in {channels}.", name=plain(call.argument), channels=places(access))]
    histories = await reader.history(facts, depth=5)
    lines = []
    for fact in facts:
        # Translators: {fact} is the earlier one, which no longer holds.
        before = (tr("Before: {fact}", fact=_fact(each, access, call)) for each in histories[fact.id])
        lines.append("\n  - ".join([_fact(fact, access, call), *before]))
    return ["\n- ".join([f"**{plain(call.argument)}**", *lines])]


def _fact(fact: Fact, access: ReadAccess, call: Call) -> str:
    return f"{labelled(fact, plain(fact.sentence))} ({attribution(fact.statement, access, call.zone)})"


async def suggest_names(call: Call) -> list[Suggestion]:
    """Suggest the subjects of the channel's latest facts."""
    return suggested(fact.subject.name for fact in await call.own_reader.latest_facts(call.channel.id, _FACTS))


# Translators: at most 100 characters.
_NAME = Argument("name", tr_later("A person or thing"), required=False, suggest=suggest_names)
# Translators: at most 100 characters.
SHOW = Command("memory", "show", tr_later("The summary and who is who, or the facts about one name"), _show, _NAME)
