"""Parsers of what people, operators and models write. Most tests write a value out, and must read the same back."""

import json
from datetime import UTC, date, datetime
from typing import get_args
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import router
from bot.agents import plan
from bot.answer.delivery import citations
from bot.config import forms
from bot.config.access_list import AccessList, Kind
from bot.config.modes import Mode
from bot.config.prices import Prices
from bot.datasets import statement, value_parsing
from bot.llm import reasoning, text_tools
from bot.llm.model import ToolSpec
from bot.schedules import timing
from memory_store.answers.schedules import Rule
from tests.doubles.texts import made_of

SEARCH = ToolSpec("search", "", {"properties": {"query": {"type": "string"}}})
SYNTAX = made_of(*'"\\{}[](),:=`*', "Action: ", "Final Answer: ", "/lore ")
IDS = st.text("ABCxyz019", min_size=1, max_size=8)
DEEP = '{"a":' * 100_000


@given(made_of("/lore", "/memory", "/LORE", "@bot ", "ask ", "/"))
def test_a_command_is_the_end_of_its_message_with_at_most_a_mention_before_it(text):
    if line := router.command_in(text):
        assert line.split()[0].lower() in ("/lore", "/memory") and router.command_in(line) == line
        assert text.rstrip().endswith(line) and text.strip().removesuffix(line)[:1] in ("", "@")
    else:
        assert text.lower().split()[:1] not in (["/lore"], ["/memory"])


@given(st.sampled_from(get_args(Mode)), SYNTAX.map(str.strip).filter(bool))
def test_a_question_keeps_its_mode_and_its_words(mode, question):
    assert router.question_in(f"@bot /lore ask mode:{mode} {question}") == (mode, question)


@given(st.lists(st.integers(1, 6), max_size=8))
def test_citations_are_numbered_in_order_of_use_and_unknown_ones_go(used):
    sources = {f"m{n}": f"source {n}" for n in range(1, 5)}
    order = list(dict.fromkeys(n for n in used if n < 5))
    text = "`[m1]`" + "".join(f" So [m{n}]." for n in used)
    wanted = "`[m1]`" + "".join(f" So [{order.index(n) + 1}]." if n in order else " So." for n in used)
    assert citations.drafted(text, sources) == citations.drafted(f"{text} [m1", sources) == wanted
    assert citations.without_marks(text) == "`[m1]`" + " So." * len(used)


@given(made_of("secret", "<", "`", "```"), made_of("<b>", "`x`"), st.sampled_from(["think", "reasoning"]))
def test_no_draft_shows_a_thought(thought, answer, tag):
    text = f"<{tag}>{thought}</{tag}>{answer}"
    assert reasoning.visible(text, finished=True) == answer.strip()
    assert all(answer.strip().startswith(reasoning.visible(text[:n], finished=False)) for n in range(len(text)))


@given(SYNTAX, st.sampled_from(["{}:", "**{}:**", "### {}:"]), st.sampled_from(["{}", "```json\n{}\n```", "{} Done."]))
def test_a_text_tool_call_keeps_its_arguments(query, label, around):
    given_ = around.format(json.dumps({"query": query}))
    (call,) = text_tools._read(f"{label.format('Action')} search\n{label.format('Action Input')} {given_}").calls
    assert (call.name, json.loads(call.arguments)) == ("search", {"query": query})


@given(st.lists(SYNTAX, min_size=1, max_size=3), SYNTAX, st.sampled_from(["", "- ", "1. "]))
def test_a_plan_keeps_its_inputs_and_evidence_fills_only_values(queries, evidence, bullet):
    inputs = [json.dumps({"query": f"{query} #E1"}) for query in queries]
    lines = [f"Plan: look\n{bullet}#E{n} = search[{each}]" for n, each in enumerate(["first", *inputs], 1)]
    _, *steps = plan.parse("\n".join(lines), [SEARCH]).values()
    filled = [json.loads(step.arguments(lambda _: evidence)) for step in steps]
    assert filled == [{"query": f"{query} {evidence}"} for query in queries]


@given(
    made_of(";", "--", "/*", "''", ". ", "DROP TABLE t", "\nThis is it", most=6),
    st.sampled_from(["{}", "{};", "```sql\n{}\n```", "Here it is: {}", "Try this:\n{}\n\nThis counts the rows."]),
)
def test_a_query_is_taken_whole_from_its_prose(value, around):
    query = f"SELECT a FROM t WHERE b = '{value}' AND c > 1"
    assert statement.check(around.format(query), "sqlite").text == query


@given(
    st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["{}", "${}", "{} €"])
)
def test_numbers_are_read_in_each_convention(cents, marks, around):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert value_parsing.number(around.format(written), "point" if marks[1] == "." else "comma") == cents / 100


@given(made_of(*"0019+-().,e$%", "e+999", "٣", most=6), st.sampled_from(["point", "comma"]))
def test_a_number_is_finite_and_comes_from_digits(text, decimal):
    value = value_parsing.number(text, decimal)
    assert value is None or (abs(value) < float("inf") and any(map(str.isdigit, text)))


@given(st.integers(0, 2**32).map(lambda seconds: datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)))
def test_moments_are_read_in_each_convention(at):
    assert value_parsing.moment(f"{at:%d/%m/%Y %H:%M:%S}", "day-first") == str(at)
    assert value_parsing.moment(f"{at:%m/%d/%Y, %I:%M:%S %p}", "month-first") == str(at)
    assert value_parsing.moment(f"{at:%d.%m.%Y}", "month-first") == str(at.date())


@given(
    st.sets(st.sampled_from(timing.WEEK), min_size=1, max_size=3),
    st.times(),
    st.sampled_from(["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"]),
    st.integers(1_700_000_000, 1_900_000_000),
)
def test_a_schedule_next_runs_at_the_first_of_its_times(days, at, zone, after):
    rule = Rule(zone, timing.read_days(" and ".join(sorted(days)).upper()), timing.read_times(f"{at:%I:%M %p}"))
    assert set(rule.days) == days and rule.times == (f"{at:%H:%M}",)
    near = (date.fromordinal(datetime.fromtimestamp(after, UTC).toordinal() + n) for n in range(-2, 10))
    runs = (
        datetime(day.year, day.month, day.day, at.hour, at.minute, tzinfo=ZoneInfo(zone)).timestamp()
        for day in near
        if timing.WEEK[day.weekday()] in days
    )
    assert timing.next_run(rule, after) == min(run for run in runs if run > after)


@given(st.lists(st.tuples(st.sampled_from(get_args(Kind)), IDS), max_size=4), st.sampled_from([",", ", ", "\n"]), IDS)
def test_an_access_list_names_its_entries_and_nothing_else(entries, separator, other):
    listed = AccessList.parse(separator.join(f"{kind}:{id_}" for kind, id_ in entries))
    assert all(listed.names(**{kind: [id_.swapcase()]}) for kind, id_ in entries)
    assert listed.names(role=[other]) == any((kind, id_.lower()) == ("role", other.lower()) for kind, id_ in entries)


@given(st.dictionaries(st.text("ab/:=.-4", min_size=1), st.tuples(st.floats(0, 1e6), st.floats(0, 1e6)), max_size=3))
def test_prices_are_read_as_written(prices):
    assert Prices.parse(", ".join(f"{name}=${a}/{b}" for name, (a, b) in prices.items())).per_million == prices


@given(SYNTAX, SYNTAX)
def test_a_form_submits_just_what_was_changed(shown, typed):
    field, same = (forms.Field(name, "", "", "text", shown) for name in ("instructions", "language"))
    answers = forms.answers_in(forms.submission({field.key: typed, same.key: shown}))
    assert answers == ({} if typed.strip() == shown.strip() else {"instructions": typed})


@pytest.mark.parametrize(
    ("read", "result"),
    [
        (forms.answers_in, None),
        (lambda text: text_tools._read(f"Action: search\nAction Input: {text}").calls[0].arguments, DEEP),
        (lambda text: json.loads(plan.Step("", SEARCH, text).arguments(str))["query"], DEEP),
    ],
    ids=["form", "text tool", "plan"],
)
def test_json_that_is_nested_too_deeply_is_mere_text(read, result):
    assert read(DEEP) == result
