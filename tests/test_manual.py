"""The manual is current: its generated parts match the code, its links lead somewhere, and the guide's examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from cogapp import Cog
from markdown_it import MarkdownIt

from bot.config.settings import Settings, variable

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, kind):
    """Return the lines of a page's fenced blocks of one kind."""
    tokens = MarkdownIt().parse((ROOT / "docs/guide" / page).read_text("utf-8"))
    return [line for token in tokens if token.info == kind for line in token.content.splitlines()]


def assert_shows(output, expected):
    """Check that an output holds some lines in order, apart from its markup. An ellipsis stands for a few words."""
    rest = " ".join(re.sub(r"[*`\\]", "", output).split())
    for line in expected:
        found = re.search(".{0,80}?".join(map(re.escape, line.split("…"))), rest)
        assert found, f"{line!r} is not in:\n{output}"
        rest = rest[found.end() :]


def test_the_generated_parts_are_current(monkeypatch):
    monkeypatch.chdir(ROOT)
    files = [".env.example", *map(str, PAGES)]
    options = ["--check", "--diff", "-P", "-I", "docs", "-p", "from reference import *"]
    assert Cog().main(["cog", *options, *files]) == 0, "Run `make docs`."


def test_the_reference_has_every_setting():
    listed = re.findall(r"^- `([A-Z_]+)[`=]", (ROOT / "docs/settings.md").read_text("utf-8"), re.MULTILINE)
    assert listed == list(map(variable, Settings.model_fields))


def test_every_link_leads_to_a_file_and_its_heading():
    for page in (*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("examples/*/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            anchors = {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
            assert not anchor or anchor in anchors, f"{page.name} links to {path}#{anchor}"


@pytest.mark.parametrize("page", ["member.md", "moderator.md"])
def test_the_guides_chat_examples_work_in_the_demo(lorebot, page):
    lines = blocks(page, "chat")
    typed = [line.removeprefix("you> ") for line in lines if line.startswith("you> ")]
    assert len(typed) > 5
    assert_shows(
        lorebot("demo", stdin="\n".join(typed)).stdout, [each for each in lines if not each.startswith("you> ")]
    )


@pytest.mark.parametrize("page", ["operator.md", "approval.md"])
def test_the_guides_terminal_examples_work(lorebot, page):
    shutil.copytree(ROOT / "examples", "examples")
    _, *examples = re.split(r"^\$ lorebot ", "\n".join(blocks(page, "console")), flags=re.MULTILINE)
    assert len(examples) > 2
    for command, *expected in map(str.splitlines, examples):
        done = lorebot(*shlex.split(command))
        assert_shows(done.stdout + done.stderr, expected)
