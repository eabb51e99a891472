"""`/lore gaps`: the questions that got no good answer, so that a moderator knows which page to write next."""

import re
from collections.abc import Sequence
from datetime import tzinfo

from bot.answer.help_channel.gaps import DEFAULT_DAYS, MOST_DAYS, Gap, gaps_by_topic, reasons
from bot.commands.command import Argument, Call, Command
from bot.context.attribution import dated, place
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.text.markdown import bold, plain
from bot.translation import number, tr, tr_later, tr_n
from memory_store.answers.usage import DAY

_TOPICS, _LINKS = 10, 5
_DAYS = re.compile(r"(\d{1,4})(?: ?d(?:ays?)?)?", re.ASCII | re.IGNORECASE)


async def _gaps(call: Call) -> CommandReply:
    given = _DAYS.fullmatch(call.argument or str(DEFAULT_DAYS))
    if not given or not 1 <= (days := int(given[1])) <= MOST_DAYS:
        raise ChatError(tr("Give a number of days from 1 to {most}, as in `/lore gaps 7`.", most=number(MOST_DAYS)))
    topics = await gaps_by_topic(call.services, [call.own_reader], call.services.clock() - days * DAY)
    if not (groups := topics.groups):
        return CommandReply(
            tr_n(
                "I know of no question that went without a good answer in {channel} in the last {n} day.",
                "I know of no question that went without a good answer in {channel} in the last {n} days.",
                days,
                channel=place(call.channel),
            )
        )
    lines = [f"{n}. {_topic(group, call.zone)}" for n, group in enumerate(groups[:_TOPICS], 1)]
    notes = [tr("A page on the first topic would answer the most people.")] if len(groups[0]) > 1 else []
    if len(groups) > _TOPICS:
        notes.append(
            tr_n("I left out {n} less frequent topic.", "I left out {n} less frequent topics.", len(groups) - _TOPICS)
        )
    if topics.is_partial:
        notes.append(tr("The period is long, so I read only its latest part."))
    questions = tr_n("{n} question", "{n} questions", sum(map(len, groups)))
    # Translators: {questions} is such as "3 questions".
    heading = tr_n(
        "{questions} without a good answer in {channel} in the last {n} day",
        "{questions} without a good answer in {channel} in the last {n} days",
        days,
        questions=questions,
        channel=place(call.channel),
    )
    return CommandReply("\n\n".join([bold(heading), "\n".join(lines), *notes]))


def _topic(group: Sequence[Gap], zone: tzinfo) -> str:
    links = " · ".join(dated(gap.question, zone) for gap in group[:_LINKS])
    # Translators: how often a question was asked.
    times = tr_n("{n} time", "{n} times", len(group))
    return f"**{times}**: {plain(group[0].question.text, 140)} ({reasons(group)}) {links}"


# Translators: at most 100 characters.
_PERIOD = Argument("days", tr_later("How far to look back; 30 by default"), required=False)
GAPS = Command(
    # Translators: at most 100 characters.
    "lore",
    "gaps",
    tr_later("Questions that got no good answer, by topic"),
    _gaps,
    _PERIOD,
    for_moderators=True,
)
