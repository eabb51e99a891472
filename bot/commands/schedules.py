"""`/lore schedules`: listing a channel's schedules, and running, cancelling or accepting one."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.access import read_access
from bot.commands.approve import no_offer
from bot.commands.command import Argument, Call, Command, Suggestion, suggested
from bot.context.attribution import place
from bot.errors import ChatError
from bot.jobs.firing import is_paused
from bot.jobs.schedule_sources import end_if_closed
from bot.messages import Button, CommandReply
from bot.platform import PlatformError
from bot.schedules import channels, wording
from bot.schedules.presence import reviewed
from bot.schedules.timing import next_run
from bot.text.markdown import plain, sql_block
from bot.translation import sentence, tr, tr_later, tr_n
from memory_store.answers.schedules import NewSchedule, Schedule

_CHANGE = re.compile(r"(?:(run)|cancel|remove|delete) (?:reminder |question )?#?(\d+)", re.IGNORECASE | re.ASCII)
_ACCEPT = re.compile(r"accept #?(\d+)( me)?", re.IGNORECASE | re.ASCII)
_PAUSES = {
    "left": tr_later("**Paused**: its creator has left"),
    "unreachable": tr_later("**Paused**: I cannot reach this channel"),
}


async def _schedules(call: Call) -> CommandReply:
    if accept := _ACCEPT.fullmatch(call.argument):
        return await _accept(call, accept[1], for_self=bool(accept[2]))
    schedules = await _showable(call)
    if call.argument.lower() in ("", "list"):
        current = await asyncio.gather(*(_with_current_state(call, each) for each in schedules))
        runnable = [each for each in await _managed(call, current) if not each.paused and _can_post(call)]
        return CommandReply(_listing(call, current), tuple(map(_run_button, runnable)))
    change = _CHANGE.fullmatch(call.argument)
    if not change:
        raise ChatError(
            tr("Write it as `/lore schedules`, `/lore schedules run NUMBER` or `/lore schedules cancel NUMBER`.")
        )
    schedule = next((each for each in schedules if each.id == int(change[2])), None)
    if schedule is None:
        raise ChatError(tr("No schedule here has that number. `/lore schedules` lists them."))
    if not await _managed(call, [schedule]):
        if change[1]:
            refusal = tr("Only {name}, or a moderator of this channel, can run that.", name=wording.creator(schedule))
        else:
            refusal = tr(
                "Only {name}, or a moderator of this channel, can cancel that.", name=wording.creator(schedule)
            )
        return CommandReply(refusal, failed=True, keeps_buttons=True)
    if change[1]:
        return await _run(call, schedule)
    await call.services.store.schedules.remove(schedule.id)
    # Translators: {schedule} is such as "Reminder 3, once: “Call Bo”".
    return CommandReply(tr("Cancelled {schedule}", schedule=wording.described(schedule)))


async def _managed(call: Call, schedules: Sequence[Schedule]) -> list[Schedule]:
    """Return the schedules that the caller may run and cancel."""
    own = [each for each in schedules if each.creator.id == call.person.id]
    return list(schedules) if len(own) < len(schedules) and await call.moderates() else own


def _can_post(call: Call) -> bool:
    return call.platform.name == call.channel.platform


def _run_button(schedule: Schedule) -> Button:
    # Translators: a button, of at most 75 characters.
    return Button(tr("Run {id} now", id=schedule.id), f"/lore schedules run {schedule.id}", dangerous=False)


async def _run(call: Call, schedule: Schedule) -> CommandReply:
    """Start an extra run, after the checks of one that is due."""
    services, store = call.services, call.services.store
    if not _can_post(call):
        raise ChatError(
            tr(
                "I cannot post there from here. Give this command in {platform}.",
                platform=call.channel.platform.title(),
            )
        )
    try:
        if await is_paused(services, call.platform, schedule):
            raise ChatError(
                tr("It runs with the rights of {name}, who cannot ask me here now.", name=wording.creator(schedule))
            )
        if await end_if_closed(services.settings, store, call.platform, schedule):
            raise ChatError(tr("That schedule has just ended."))
    except PlatformError:
        raise ChatError(tr("I could not check who may read it just now. Try again in a minute.")) from None
    id_ = await store.schedules.begin_extra_run(schedule.id)
    if not id_:
        return CommandReply(tr("It is running already, or has only just run."), failed=True, keeps_buttons=True)
    if question := await store.questions.unanswered(id_):
        call.submit(question)
    if schedule.kind == "reminder":
        started = tr("I am running reminder {id}, and will post where it was set.", id=schedule.id)
    else:
        started = tr("I am running question {id}, and will post where it was set.", id=schedule.id)
    return CommandReply(f"{started} {sentence(wording.next_up(schedule))}", keeps_buttons=True)


async def _accept(call: Call, number: str, *, for_self: bool) -> CommandReply:
    """Set a schedule that was offered to this person. Nobody else can, since it runs with their name and rights."""
    store, now = call.services.store, call.services.clock()
    offer = await store.offers.waiting(number, call.platform.name, call.channel, call.person.id)
    if not (offer and isinstance(offer.change, NewSchedule)):
        return no_offer()
    new = replace(offer.change, addressee_id=None) if for_self else offer.change
    if (due := new.due if new.due > now else next_run(new.rule, now)) is None:
        return CommandReply(tr("That time has passed, so nothing was scheduled. Ask me again."), failed=True)
    if new.must_read:  # which may have been closed since the offer
        access = await read_access(call.services.settings, store, call.platform, call.channel, call.person.id)
        if why := channels.refusal(new.must_read, access):
            return CommandReply(why, failed=True, keeps_buttons=True)
    most = wording.MOST_PER_CHANNEL
    if schedule := await store.offers.set_schedule(offer, replace(new, due=due), call.person, most):
        return CommandReply(wording.confirmation(schedule), (_run_button(schedule),) if schedule.queries else ())
    is_full = len(await store.schedules.of(call.channel.id)) >= most
    return replace(no_offer(), text=tr(wording.FULL)) if is_full else no_offer()


async def _showable(call: Call) -> list[Schedule]:
    """Return the channel's schedules, without those whose text may come from a channel that is closed."""
    settings, store, found = call.services.settings, call.services.store, []
    for each in await store.schedules.of(call.channel.id):
        try:
            if call.platform.is_operator or not await end_if_closed(settings, store, call.platform, each):
                found.append(each)
        except PlatformError:
            # Translators: stands in place of a schedule's text.
            found.append(replace(each, text=tr("hidden until I can check who may read its source"), queries=()))
    return found


async def _with_current_state(call: Call, schedule: Schedule) -> Schedule:
    """Return a schedule with its current state, or its stored state if the platform cannot be asked."""
    if _can_post(call):
        with suppress(PlatformError):
            return await reviewed(call.services.store, call.platform, schedule)
    return schedule


def _listing(call: Call, schedules: Sequence[Schedule]) -> str:
    where, in_terminal = place(call.channel), not call.platform.is_chat_service
    if not schedules:
        how = tr("To set one, ask me: “remind us tomorrow at 9 to send the report”.")
        if in_terminal:
            how = tr("I cannot post to a terminal, so schedules are set in Slack or Discord.")
        elif call.services.models is None:
            how = tr("Setting one takes a language model, and none is set up.")
        return tr("Nothing is scheduled in {channel}.", channel=where) + f" {how}"
    if in_terminal:
        closing = tr(
            "`/lore schedules cancel NUMBER` cancels one. They fire in {platform} while `lorebot run` is running, "
            "and never here.",
            platform=call.channel.platform.title(),
        )
    else:
        closing = tr("`/lore schedules cancel NUMBER` cancels one, and `run NUMBER` runs it now.")
    heading = tr_n("{n} schedule in {channel}:", "{n} schedules in {channel}:", len(schedules), channel=where)
    return "\n".join([heading, "", *map(_line, schedules), "", closing])


def _line(schedule: Schedule) -> str:
    state = tr(_PAUSES[schedule.paused]) if schedule.paused else wording.next_up(schedule)
    queries = (
        # Translators: above an SQL query. {source} names a data source.
        "\n\n" + tr("On {source}:", source=plain(each.sources[0].name)) + f"\n{sql_block(each.sql)}\n"
        for each in schedule.queries or ()
    )
    # Translators: a schedule's description, and who set it.
    what = tr("{schedule}, by {name}.", schedule=wording.described(schedule), name=wording.creator(schedule))
    return f"- {what} {state}.{''.join(queries)}"


async def _suggest(call: Call) -> list[Suggestion]:
    """Suggest the list, and what the caller may cancel or run."""
    own = await _managed(call, await _showable(call))
    changes = ((f"{verb} {each.id}", each.text) for verb in ("cancel", "run") for each in own)
    return suggested(["list"]) + [Suggestion(change, f"{change}: {text}") for change, text in changes]


# Translators: at most 100 characters.
_ARGUMENT = Argument("change", tr_later("Write: run NUMBER, or cancel NUMBER"), required=False, suggest=_suggest)
SCHEDULES = Command(
    "lore",
    "schedules",
    # Translators: at most 100 characters.
    tr_later("List the reminders and scheduled questions here, or run or cancel one"),
    _schedules,
    _ARGUMENT,
)
