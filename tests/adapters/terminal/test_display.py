"""What reaches the terminal, or a pipe."""

import json
import re

import pytest
from rich.console import Console

from adapters.terminal.display import Draft, rendered, show_reply, text_of
from bot.messages import Answer, CommandReply, File
from tests.doubles.model import Reply

ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b31m\r\x08"


def drawn(renderable, **options):
    console = Console(width=60, height=10, **options)
    with console.capture() as capture:
        console.print(renderable)
    return capture.get()


def test_markdown_is_rendered():
    lines = drawn(rendered("**Owners**\n\n| Who | What |\n|---|---|\n| Ana | `billing` |\n\n```py\nx = 1\n```"))
    assert not set("*|`") & set(lines) and re.search(r"Ana +billing", lines) and "x = 1" in lines


@pytest.mark.parametrize("text", ["Use List<int> here", "<div>A block</div>", "Set [bold]it[/bold] to <path>"])
def test_what_looks_like_other_markup_is_shown_as_written(text):
    assert drawn(rendered(text)).strip() == text


@pytest.mark.parametrize(
    "text",
    [ESCAPES, f"`{ESCAPES}`", f"```\n{ESCAPES}\n```", "&#27;[2J &#x9b;31m &#7; &#13;", "[a](http://x/&#27;[2J\x07)"],
)
def test_no_escape_sequence_in_a_text_reaches_the_terminal(text):
    shown = drawn(rendered(f"before\n{text}\nafter"), force_terminal=True, color_system="standard")
    styles_and_links = r"\x1b\[[\d;]*m|\x1b\]8;[ -~]*\x1b\\"
    assert "after" in shown and re.sub(styles_and_links, "", shown).replace("\n", "").isprintable()


def test_half_a_character_does_not_stop_the_printing():
    assert drawn(rendered("cut \ud83d short")).encode().split() == [b"cut", b"short"]


def test_a_draft_that_is_taller_than_the_screen_shows_its_end():
    lines = drawn(Draft("\n".join(f"- item {n}" for n in range(40)))).splitlines()
    assert len(lines) < 10 and "item 39" in lines[-1]


def test_notices_are_set_off_in_a_frame(capsys):
    show_reply(Answer("Sources: mine", "direct", notices=("Sources: Bo",)))
    body, top, notice, bottom = capsys.readouterr().out.splitlines()
    assert body == "Sources: mine" and [top[0], notice[:13], bottom[0]] == ["╭", "│ Sources: Bo", "╰"]


def test_a_file_is_saved_over_no_other(tmp_path):
    (tmp_path / "general.jsonl").write_text("mine")
    assert "Saved as general-2.jsonl" in text_of(CommandReply("Here.", file=File("general.jsonl", b"new")))
    assert [path.read_text() for path in sorted(tmp_path.glob("*.jsonl"))] == ["new", "mine"]


def test_piped_lines_are_answered_in_order_as_plain_markdown(lorebot, model, tmp_path):
    model.script(Reply(f"**One**{ESCAPES}."), "Two.", "Three.")
    lines = [f"The vault is osprey.{ESCAPES}", "", "And?", "/memory search vault", "/memory export", "/memory reset"]
    lines += ["/memory reset confirm", "Now?", "/quit", "Unread."]
    out = lorebot("chat", "--user", "Ana", stdin="\n".join(lines), env=model.env()).stdout
    expected = ["**One**", "Two.", "> The vault", "Saved as", "Erase: `/memory reset confirm`", "Erased 2", "Three."]
    assert sorted(expected, key=out.index) == expected and out.replace("\n", "").isprintable()
    assert ["osprey" in request.text for request in model.answers] == [True, True, False]
    assert json.loads((tmp_path / "terminal.jsonl").read_text().splitlines()[0])["author"] == "Ana"
