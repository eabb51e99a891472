"""`/memory brief`: one page on a subject, or the map of subjects."""

from datetime import tzinfo

from bot.commands.command import Argument, Call, Command
from bot.commands.freshness import empty_list
from bot.context.attribution import attribution, dated, places, speaker_and_place
from bot.memory.brief.assemble import assemble
from bot.memory.brief.page import Line, Section, within
from bot.memory.fact_lines import labelled
from bot.messages import CommandReply
from bot.text.markdown import bold, plain
from bot.translation import day, quoted, sentence, tr, tr_later, tr_n, with_label
from memory_store.records import Fact, Message, ReadAccess

_CHARACTERS = 240  # of a sentence or quotation
_PAGE = 7000  # characters with their links, which Slack takes in one message


async def _brief(call: Call) -> CommandReply:
    reader = await call.reader(private=True)
    access, topic = reader.access, plain(call.argument, 80)
    brief = await assemble(reader, call.services.recall, call.argument, call.zone)
    if not brief:
        nothing = (
            tr("I know nothing about {topic} in {channels}.", topic=topic, channels=places(access))
            if topic
            else tr("I know nothing about any subject in {channels}.", channels=places(access))
        )
        return await empty_list(call, nothing, [])
    brief = within(brief, _PAGE, lambda each: len(_section(each, access, call.zone)))
    sections = [_section(each, access, call.zone) for each in brief]
    page = (
        # Translators: the title of a page that sums up a topic.
        [bold(tr("Brief: {topic}", topic=topic)), *sections]
        if topic
        else [*sections, tr("`/memory brief TOPIC` gives a page on one.")]
    )
    return CommandReply("\n\n".join(page), confidential=True)


def _section(section: Section, access: ReadAccess, zone: tzinfo) -> str:
    lines = [_line(each, access, zone, is_dated=section.is_chronological) for each in section.lines]
    if section.people:
        people = (f"{plain(each.speaker)} ({dated(each, zone)})" for each in section.people)
        # Translators: the people who wrote most on a topic.
        lines.append(tr("Most heard on it: {people}", people=", ".join(people)))
    if section.left_out:
        # Translators: further lines of a list.
        more = tr_n("And {n} more", "And {n} more", section.left_out)
        lines.append(sentence(with_label(more, f"`{section.listed_by}`") if section.listed_by else more))
    return "\n- ".join([bold(tr(section.heading)), *lines])


def _line(line: Line, access: ReadAccess, zone: tzinfo, *, is_dated: bool) -> str:
    def cited(source: Fact | Message) -> str:
        return (
            f"{_text(source)} ({attribution(source.statement if isinstance(source, Fact) else source, access, zone)})"
        )

    text = cited(line.source)
    if is_dated:
        text = f"{dated(line.message, zone)}: {_text(line.source)} ({speaker_and_place(line.message, access)})"
    if line.subject:
        text = f"**{plain(line.subject, 80)}**: {text}"
    if line.people:
        # Translators: tells the reader whom to ask about a subject.
        text += " " + tr("Ask {people}.", people=", ".join(plain(each.speaker) for each in line.people))
    return "\n  - ".join(
        # Translators: {fact} is the earlier one, which no longer holds.
        [text, *map(cited, line.details), *(tr("Replaced: {fact}", fact=cited(each)) for each in line.replaced)]
    )


def _text(source: Fact | Message) -> str:
    if isinstance(source, Message):
        return quoted(plain(source.text, _CHARACTERS))
    text = plain(source.sentence, _CHARACTERS)
    if source.is_open and source.due:
        return f"{text} " + tr("Due {date}.", date=day(source.due))
    return labelled(source, text) if source.closed else text


# Translators: at most 100 characters.
_TOPIC = Argument("topic", tr_later("A project, customer, system or person"), required=False, is_prose=True)
# Translators: at most 100 characters.
BRIEF = Command("memory", "brief", tr_later("Where a subject stands, or the main subjects"), _brief, _TOPIC)
