import html
import re

from hypothesis import given

from adapters.discord import reading as discord_reading
from adapters.discord import writing as discord_writing
from adapters.slack import writing as slack_writing
from adapters.slack.reading import Reader, mentioned
from memory_store.records import Person
from tests.doubles.texts import made_of


@given(made_of(*"<>&|@#!", "&lt;", "&amp;", "<@U1>", "<@UBOT>"))
def test_what_was_typed_in_slack_is_read_as_typed(typed):
    markup = f"<@UBOT> <@U1> {html.escape(typed, quote=False)}"
    assert Reader("", "C1", {"U1": Person("U1", "Ana")}, {}, "UBOT").text(markup) == f"@Ana {typed}".strip()
    assert mentioned(markup) == ["UBOT", "U1"]


@given(made_of(*"<>|\\@!", "<!", "<@", "here", "channel", "U1", "subteam^S1", "<!here>"))
def test_nothing_that_is_posted_to_slack_pings(text):
    for part in slack_writing.layout(text, draft=False):
        assert not re.search(r"<!(here|channel|subteam)|<@U|(?<!\w)@(here|channel)\b", part)


@given(made_of("<@1>", "<@!2>", "<@&3>", "<#4>", "<a:wave:5>", "<t:99999999999999999999:R>", "`"))
def test_no_discord_id_is_left_in_a_message(text):
    readable = discord_reading.readable(text, None)
    assert "<" not in readable and readable.count("語") == text.count("語")


@given(made_of("\n| a | b |\n|---|---|\n", "| Ж | `Ж` |\n", "| " + "Ж" * 900 + " |\n", "```\n", "> ", most=12))
def test_discord_posts_fit_and_are_not_blown_up(text):
    parts = discord_writing.layout(text)
    assert all(0 < len(part) <= discord_writing.PART_LIMIT for part in parts)
    assert sum(map(len, parts)) <= len(text) + 200 * (text.count("\n") + text.count("\r") + 1)


def test_a_long_cell_is_kept_whole_and_widens_no_other_row():
    (part,) = discord_writing.layout(f"{'x' * 500}|b\n-|-\n1|2")
    assert "x" * 500 in part and f"{'1':80}  2" in part


def test_emphasis_nested_beyond_the_parser_is_posted_as_it_stands():
    text = f"| {'*' * 900}a{'*' * 900}"
    assert discord_writing.layout(text) == [text]
