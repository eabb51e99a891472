"""Finding the current facts on a brief's topic, and sorting them into sections."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from bot.memory import entities
from bot.memory.brief.page import Line, Section, most_heard
from bot.memory.brief.talk import Talk
from bot.memory.brief.topic import Bearing, Topic
from bot.memory.histories import once_each
from bot.memory.message_index import MessageIndex
from bot.memory.other_forms import decisions_about
from bot.translation import tr_later
from memory_store.reader import Reader
from memory_store.records import Fact
from memory_store.search import analyser

_CANDIDATES = 200
_EARLIER = 2
_STATE, _OWNERS, _LISTED = 3, 3, 8  # lines in a section


@dataclass(frozen=True, kw_only=True)
class Known:
    facts: Sequence[Fact]  # by their bearing, and then newest first
    histories: Mapping[int, Sequence[Fact]]  # what each replaced
    bearings: Mapping[Fact, Bearing]


async def facts_on(topic: Topic, talk: Talk, reader: Reader, index: MessageIndex) -> Known:
    """Return the facts that name a topic or replaced one that does, and those that were drawn from talk on it."""
    found = await reader.best_facts(index.facts_matching(topic.text), _CANDIDATES)
    found += await entities.facts_for(reader, index, topic.text, None, hops=1)
    found += await decisions_about(reader, index, topic.text, _CANDIDATES)
    found += await reader.open_tasks(topic.person_ids)
    nearby = await reader.facts_resting_on([] if topic.members else [*talk.close, *talk.named], (), _CANDIDATES)
    found = list({each.sentence: each for each in [*found, *nearby] if each.current}.values())
    histories = await reader.history(found, _EARLIER)
    bearings = _bearings(topic, {fact: [fact, *histories[fact.id]] for fact in found}, set(nearby))
    if not (bearings or talk.named):
        bearings = dict.fromkeys(set(nearby).intersection(found), Bearing.CONTEXT)
    for fact, bearing in bearings.items():
        if bearing == Bearing.MENTION and not any(map(topic.bearing, histories[fact.id])):
            histories[fact.id] = []  # it names the topic in passing
    facts = sorted(bearings, key=lambda each: (-bearings[each], -each.statement.time, each.id))
    return Known(facts=facts, histories=histories, bearings=bearings)


def _bearings(topic: Topic, versions: Mapping[Fact, Sequence[Fact]], nearby: Set[Fact]) -> dict[Fact, Bearing]:
    """Judge each fact by the best of its versions. Those `nearby` were drawn from talk on the topic."""
    bearings = {fact: bearing for fact, its in versions.items() if (bearing := max(map(topic.bearing, its)))}
    naming = [each for fact in bearings for each in versions[fact]]
    said = set(analyser.terms("\n".join(each.sentence for each in naming)))
    used = {
        each.statement for each in naming
    }  # a message that has a fact on the topic may have others, on other things
    for fact, its in versions.items():
        subjects = [each.subject.name for each in its if topic.is_partly_named_in(each.subject.name)]
        # "The upgrade to 17" is the "Postgres upgrade" if 17 is said of that, but "on-call" is not "video calls".
        rests = [set(analyser.terms(each)) - topic.terms for each in subjects if not topic.members]
        if any(rest and (rest <= said if naming else fact in nearby) for rest in rests):
            bearings[fact] = Bearing.SUBJECT
        elif any(each.statement not in used and topic.is_named_in(each.statement.text) for each in its):
            bearings.setdefault(fact, Bearing.CONTEXT)
    return bearings


def sections_of(known: Known, topic: Topic, talk: Talk) -> list[Section]:
    """Put each fact in one section. What no other has room for goes in the timeline."""
    left = list(known.facts)

    def take(facts: Iterable[Fact], most: int | None = None) -> list[Fact]:
        taken = list(facts)[:most]
        left[:] = [each for each in left if each not in taken]
        return taken

    owners = take((each for each in left if not topic.members and _ties_a_member(each, topic)), _OWNERS)
    standing = [each for each in left if each.kind in ("fact", "decision")]
    closest = known.bearings[known.facts[0]]
    standing = [each for each in standing if known.bearings[each] == closest]
    state = take([*standing[:1], *(each for each in standing[1:] if each.kind == "fact")], _STATE)
    decisions = take(each for each in left if each.kind == "decision")
    tasks = take(each for each in left if each.is_open)
    tasks.sort(key=lambda each: (each.due is None, each.due))
    questions = take(each for each in left if each.kind == "question" and not each.closed)
    histories = once_each([*state, *owners, *decisions, *tasks, *questions, *left], known.histories)

    def lines(facts: Sequence[Fact]) -> list[Line]:
        return [Line(source=each, replaced=histories[each.id]) for each in facts]

    heard = [] if topic.members else most_heard([*talk.named, *(each.statement for each in known.facts)])
    timeline = _listing(tr_later("Timeline"), _with_incidents_whole(lines(left)))
    return [
        # Translators: the headings of a page on a topic. This one is its present state.
        Section(heading=tr_later("Where it stands"), lines=lines(state)),
        Section(heading=tr_later("Who to ask"), lines=lines(owners), people=heard),
        _listing(tr_later("Decisions"), lines(decisions), "/memory decisions TOPIC"),
        _listing(tr_later("Open tasks"), lines(tasks), "/memory todo all"),
        replace(timeline, lines=sorted(timeline.lines, key=lambda each: each.message.time), is_chronological=True),
        _listing(tr_later("Open questions"), lines(questions)),
    ]


def _ties_a_member(fact: Fact, topic: Topic) -> bool:
    """Whether a fact is between a member and the topic, as "Max owns billing" is, and does not just mention both."""
    has_member = any(end.key.startswith("@") for end in entities.ends(fact))
    is_direct = topic.bearing(fact) >= (Bearing.MENTION if fact.subject.key.startswith("@") else Bearing.SUBJECT)
    return fact.kind in ("fact", "decision") and has_member and is_direct


def _listing(heading: str, lines: Sequence[Line], command: str = "") -> Section:
    return Section(heading=heading, lines=lines[:_LISTED], left_out=len(lines[_LISTED:]), listed_by=command)


def _with_incidents_whole(lines: Sequence[Line]) -> list[Line]:
    """Put an incident's cause and fix under it. They are stored one after the other, with its subject."""
    facts = {each.source.id: each.source for each in lines if isinstance(each.source, Fact)}
    incidents = {id_: fact for id_, fact in facts.items() if fact.kind == "incident"}
    first: dict[int, int] = {}
    for id_ in sorted(incidents):
        follows = id_ - 1 in incidents and incidents[id_ - 1].subject.key == incidents[id_].subject.key
        first[id_] = first[id_ - 1] if follows else id_
    return [
        replace(line, details=[facts[id_] for id_, head in first.items() if id_ != head == line.source.id])
        for line in lines
        if first.get(line.source.id, line.source.id) == line.source.id
    ]
