import re
import unicodedata
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.context.markup import as_data
from bot.llm import tokens
from bot.text import dates, markdown
from bot.text.file_marks import file_mark, rewrite_file_marks, without_file_marks
from memory_store.search import analyser
from tests.doubles.texts import made_of

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
DAYS = st.dates(date(1971, 1, 1), date(2999, 1, 1))
COSTLY = made_of("word", " " * 9, "\u3000", "12345", "Zm9v" * 9, "😀😀", "\x00", most=40)
DOCUMENTS = made_of("\n```py\n", "\n```\n", "\n| a | b |\n|---|---|\n", "| 1 | 2 |\n", "Ж " * 40, "Ю" * 130, most=40)


@given(COSTLY, st.integers(1, 40))
def test_clipped_text_fits_and_is_the_start_of_the_text(text, limit):
    clipped = tokens.clip(text, limit)
    assert tokens.count(clipped) <= limit and text.startswith(clipped.removesuffix("…"))
    assert (clipped == text) == (tokens.count(text) <= limit)


@given(COSTLY.filter(bool))
@example(" ")
@example("\u2003")
def test_no_text_is_long_without_costing_tokens(text):
    assert tokens.count(text * 100) >= len(text) * 10


@pytest.mark.parametrize(
    ("text", "count"),
    [("Ship it on Friday.  Thanks!\n  - Ana 😀", 11), ("Prix\xa0: 12", 3), ("😀" * 50, 99), ("Zm" * 62, 54)],
)
def test_prose_counts_by_its_words_and_other_runs_by_their_length(text, count):
    assert tokens.count(text) == count


@given(made_of("<", "</", "/", "recent", "QUESTION", ">", "[", "[m", "[d", "1", "]", "\x1c", "\x85"))
def test_data_has_no_delimiter_mark_or_line_of_ours_and_keeps_its_words(text):
    data = as_data(text)
    assert not re.search(r"(?i)<\s*/?\s*(recent|question)\b|\[[md]\d", data)
    assert all(line.startswith("  ") for line in data.splitlines()[1:])
    assert re.findall(r"\w+", data) == re.findall(r"\w+", text)


@given(made_of(*"\\`*_~|[]()<>#+-!&", "1.", "1) ", "&lt;", "&#65;", "<b>"))
def test_plain_text_is_shown_as_it_was_written(text):
    line = " ".join(text.split())
    parsed = PARSER.parse(markdown.plain(text))
    assert [token.type for token in parsed] == (["paragraph_open", "inline", "paragraph_close"] if line else [])
    assert not line or [(child.type, child.content) for child in parsed[1].children] == [("text", line)]


@given(DOCUMENTS, st.integers(200, 600))
def test_parts_fit_and_lose_nothing(text, limit):
    parts = markdown.split(text, limit)
    assert all(part.strip() and len(part) <= limit for part in parts)
    assert re.findall("[ЖЮ語12]", "".join(parts)) == re.findall("[ЖЮ語12]", text)


@given(st.lists(st.integers(0, 150), min_size=1, max_size=20), st.integers(200, 600))
def test_code_stays_code_in_every_part(lengths, limit):
    code = "".join("x" * length + "\n" for length in lengths)
    for part in markdown.split(f"```py\n{code}```", limit):
        assert [(token.type, token.info) for token in PARSER.parse(part)] == [("fence", "py")] and part.endswith("```")


@given(made_of("[", "]", "[file: ", ".pdf").map(lambda name: name.replace("\n", "")), made_of("[", "]"))
def test_a_file_mark_gives_back_its_name(name, said):
    text = f"{said}\n{file_mark(name)}"
    assert rewrite_file_marks(text, str) == f"{said}\n{name}" and without_file_marks(text) == f"{said}\n"


@given(made_of("\u0316", "ﬁ", "한", "\u1100\u1161", "ｶﾞ", "─" * 40, "😀" * 40), st.sampled_from(["NFC", "NFKD"]))
def test_normalising_in_pieces_changes_nothing_for_real_text(text, form):
    assert analyser.normalise(form, text) == unicodedata.normalize(form, text)


@given(DAYS, st.integers(0, 999), st.sampled_from(dates.WEEKDAYS))
def test_relative_dates_resolve_to_the_day_that_is_meant(today, back, weekday):
    assert dates.annotate(f"{back} days ago", today).endswith(f"({today - timedelta(back)})")
    last = date.fromisoformat(dates.annotate(f"last {weekday}", today)[-11:-1])
    assert dates.WEEKDAYS[last.weekday()] == weekday and 1 <= (today - last).days <= 7


@given(DAYS, st.sampled_from(["{0}", "{0.day} {0:%B %Y}", "{0:%B} {0.day}th, {0:%Y}", "{0:%B %Y}"]))
def test_a_written_date_lies_in_its_span(day, form):
    ((start, end),) = dates.spans_in(f"What broke on {form.format(day)}?", datetime(2026, 3, 4, tzinfo=UTC), [2026])
    assert start <= dates.midnight(day, UTC) < end <= start + 38 * 86400


@given(made_of("since ", "31 ", "february ", "0001", "9999", "-12-31", "-00-00", "999 years ago ", "next week "), DAYS)
def test_spans_run_forwards_and_annotating_only_adds(text, today):
    now = datetime(today.year, today.month, today.day, tzinfo=UTC)
    assert all(start < end for start, end in dates.spans_in(text, now, [today.year]))
    assert re.sub(r" \([^)]*\)", "", dates.annotate(text, today)) == text
