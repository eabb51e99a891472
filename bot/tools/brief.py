"""The tool that gives one page on a subject."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from bot.context.markup import as_data, section
from bot.context.render import Renderer
from bot.llm.part import Part, joined, unsourced
from bot.memory.brief.assemble import assemble
from bot.memory.brief.page import Line, Section, within
from bot.memory.fact_lines import with_history
from bot.tools.tool import Tool, ToolContext, ToolOutput
from bot.translation import ENGLISH, speaking, tr_later
from memory_store.evidence import Evidence
from memory_store.records import Fact, Message


class _Arguments(BaseModel):
    topic: str = Field("", max_length=200, description="Empty for the main subjects")


async def _brief(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    render = context.render
    with speaking(ENGLISH):
        brief = await assemble(context.reader, context.recall, arguments.topic, render.zone)
    if not brief:
        return ToolOutput(unsourced(f"Nothing is known of that in {render.places}."))
    brief = within(brief, context.reading_tokens // 2, lambda each: _section(render, each).tokens)
    return ToolOutput(section("facts", [_section(render, each) for each in brief]))


def _section(render: Renderer, shown: Section) -> Part:
    lines = [_line(render, each) for each in shown.lines]
    more = unsourced(f"And {shown.left_out} more." if shown.left_out else "")
    return joined([unsourced(f"{shown.heading}:"), *lines, _people(render, shown.people), more])


def _line(render: Renderer, line: Line) -> Part:
    def part(source: Fact | Message, replaced: Sequence[Fact] = ()) -> Part:
        return with_history(render, source, replaced) if isinstance(source, Fact) else render.line(source)

    whole = joined([part(line.source, line.replaced), *map(part, line.details), _people(render, line.people)], "\n  ")
    return whole.saying(f"{as_data(line.subject)}: {whole.text}") if line.subject else whole


def _people(render: Renderer, messages: Sequence[Message]) -> Part:
    people = joined((Part(render.speaker(each), Evidence.of(each)) for each in messages), ", ")
    return people.saying(f"Most heard on it: {people.text}") if messages else people


BRIEF = Tool(
    "brief",
    "Where a project, customer, system or person stands.",
    tr_later("putting a brief together"),
    _Arguments,
    _brief,
    clips_itself=True,
)
