"""`/memory todo` and `/memory done`: listing a person's open action items, and closing one."""

import re
from dataclasses import replace
from datetime import datetime, tzinfo

from bot.commands.command import Argument, Call, Command, Prefix, Suggestion
from bot.commands.freshness import empty_list, read_latest_talk
from bot.context.attribution import dated, elsewhere, places
from bot.errors import ChatError
from bot.messages import Button, CommandReply
from bot.text.language import all_languages
from bot.text.markdown import bold, plain
from bot.text.phrases import folded
from bot.translation import day, tr, tr_later, tr_n
from memory_store.records import Fact, Person, ReadAccess

_SHOWN = 20  # Slack and Discord take 25 buttons
_NUMBER = re.compile(r"#?(\d{1,15})( undo)?", re.IGNORECASE | re.ASCII)


async def _todo(call: Call) -> CommandReply:
    access = await call.access(private=True)
    owner = None if call.argument.lower() == "all" and not call.mentions else await _owner(call, access)
    notes = await read_latest_talk(call, access)
    tasks = await call.services.store.reader(access).open_tasks([owner.id] if owner else None)
    is_own = owner is not None and owner.id == call.person.id
    heading, nothing = _headings(owner, access, is_own=is_own)
    if not tasks:
        return await empty_list(call, nothing, notes)
    if len(tasks) > _SHOWN:
        notes.insert(
            0,
            tr_n(
                "There are {n} more, which show as these are closed.",
                "There are {n} more, which show as these are closed.",
                len(tasks) - _SHOWN,
            ),
        )
    lines = [task_line(task, access, call.zone, call.services.clock()) for task in tasks[:_SHOWN]]
    text = "\n\n".join(["\n- ".join([bold(heading), *lines]), *notes])
    buttons = tuple(map(done_button, tasks[:_SHOWN])) if is_own or await call.moderates() else ()
    return CommandReply(text, buttons, confidential=True)


def _headings(owner: Person | None, access: ReadAccess, *, is_own: bool) -> tuple[str, str]:
    """Return the heading of somebody's list, and what is said if it is empty."""
    channels = places(access)
    if owner is None:
        return tr("Open action items for the team"), tr(
            "I know of no open action items for the team in {channels}.", channels=channels
        )
    if is_own:
        return tr("Open action items for you"), tr(
            "I know of no open action items for you in {channels}.", channels=channels
        )
    name = plain(owner.name or owner.id)
    return tr("Open action items for {name}", name=name), tr(
        "I know of no open action items for {name} in {channels}.", name=name, channels=channels
    )


def task_line(task: Fact, access: ReadAccess, zone: tzinfo, now: float) -> str:
    """Show a task with its number, owner, due date, channel and link."""
    details = [plain(task.subject.name)]
    if task.due:
        is_late = task.due < datetime.fromtimestamp(now, zone).date()
        due = day(task.due)
        # Translators: of a task.
        details.append(bold(tr("was due {date}", date=due) if is_late else tr("due {date}", date=due)))
    said = dated(task.statement, zone)
    if where := elsewhere(task.statement, access):
        # Translators: of a task.
        details.append(tr("said in {channel} on {date}", channel=where, date=said))
    else:
        details.append(tr("said on {date}", date=said))
    return f"`{task.id}` {plain(task.sentence)} ({', '.join(details)})"


def done_button(task: Fact) -> Button:
    # Translators: a button, of at most 75 characters, that closes the task of that number.
    return Button(tr("Done {id}", id=task.id), f"/memory done {task.id}", dangerous=False)


async def _owner(call: Call, access: ReadAccess) -> Person:
    """Return the person whom the argument mentions or names, or else the caller."""
    if len(call.mentions) > 1:
        raise ChatError(tr("Name one person at a time."))
    if call.mentions or call.argument.lower() in ("", "me"):
        return call.mentions[0] if call.mentions else call.person
    reader = call.services.store.reader(access)
    members = await reader.members_called(call.argument)
    members = members or await reader.members_named(call.argument)
    members = [member for member in members if not member.is_bot] or members  # a bot or a persona has no tasks
    people = {member.person_id: member.name for member in members}
    if not people and any(each["me"].after(folded(call.argument)) == "" for each in all_languages()):
        return call.person
    if not people:
        raise ChatError(
            tr("I know nobody called {name}. Mention the person that you mean.", name=plain(call.argument, 80))
        )
    if len(people) > 1:
        raise ChatError(
            tr("More than one person is called {name}. Mention the one that you mean.", name=plain(call.argument, 80))
        )
    return Person(*people.popitem())


async def _done(call: Call) -> CommandReply:
    if not (given := _NUMBER.fullmatch(call.argument)):
        raise ChatError(tr("Write it as `/memory done NUMBER`, with a number from `/memory todo`."))
    store, access = call.services.store, await call.access(private=True)
    task = await store.reader(access).task(int(given[1]))
    if task is None or not task.current or task.closed_by:
        gone = tr("I have no such action item now. It may have been closed or changed: `/memory todo` has the list.")
        return CommandReply(gone, failed=True, keeps_buttons=True)
    there = replace(call, channel=access.by_id[task.statement.channel_id])
    if refusal := await there.refusal():
        raise ChatError(refusal)
    member = await there.member()
    if not (member and member.key == task.subject.key) and not await there.moderates():
        refusal = tr("Only its owner, or a moderator of its channel, can close or reopen that.")
        return CommandReply(refusal, failed=True, keeps_buttons=True)
    await store.tracking.set_closed(task, closed=not given[2])
    work = plain(task.object.name)
    text = (
        tr("Reopened: {task}.", task=work)
        if given[2]
        else tr("Done: {task}. `/memory done {id} undo` reopens it.", task=work, id=task.id)
    )
    return CommandReply(text, confidential=True, keeps_buttons=True)


async def _suggest_own_items(call: Call) -> list[Suggestion]:
    tasks = await (await call.reader(private=True)).open_tasks([call.person.id])
    return [Suggestion(str(task.id), f"{task.id}: {task.sentence}") for task in tasks]


# Translators: at most 100 characters.
_ALL = Prefix("team", tr_later("Everybody's items"), ("all",))
# Translators: at most 100 characters.
_PERSON = Argument("person", tr_later("Whose items; yours by default"), required=False, is_person=True, prefix=_ALL)
_ITEM = Argument(
    # Translators: at most 100 characters.
    "number",
    tr_later("The item's number in /memory todo; add undo to reopen it"),
    suggest=_suggest_own_items,
)
# Translators: at most 100 characters.
TODO = Command("memory", "todo", tr_later("Your open action items, or somebody else's"), _todo, _PERSON)
# Translators: at most 100 characters.
DONE = Command("memory", "done", tr_later("Close an action item"), _done, _ITEM)
