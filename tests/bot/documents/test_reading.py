import io

import docx
import openpyxl
import pptx
import pytest

from bot.documents import passages
from bot.documents.formats import images
from bot.errors import InputError
from bot.llm import tokens
from tests.doubles.files import FIGURE, image, pdf, text_at

LOCKED = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>]"


def test_columns_are_read_in_turn_though_they_were_written_across(read):
    left = [
        "Unused leave is carried over into the",
        "next year, up to a limit that the hand-",
        "book sets at five whole days and",
    ]
    right = [
        "not one more. Ask your own manager",
        "before the end of December, or else",
        "the days are lost to you for good.",
    ]
    rows = [text_at(x, 700 - 12 * n, lines[n]) for n in range(3) for x, lines in ((50, left), (300, right))]
    [passage] = read("a.pdf", pdf([text_at(50, 740, "Leave", 18), *rows]))
    assert (passage.title, passage.page) == ("Leave", 1)
    assert passage.text == " ".join(left + right).replace("hand- ", "hand")


def test_a_table_keeps_its_rows_and_its_empty_cells(read):
    cells = [["Team", "Days", "Note"], ["Sales", "", "none"], ["Support", "25", ""]]
    words = [text_at(55 + 100 * c, 686 - 20 * r, cell) for r, row in enumerate(cells) for c, cell in enumerate(row)]
    rules = [f"{50 + 100 * c} {680 - 20 * r} 100 20 re S" for r in range(3) for c in range(3)]
    ruled, bare = read("a.pdf", pdf(words + rules, words))
    assert ruled.text == "| Team | Days | Note |\n|-|-|-|\n| Sales |  | none |\n| Support | 25 |  |"
    assert bare.page == 2 and "Support | 25" in bare.text


def test_running_heads_are_kept_once_and_figures_are_noticed(read):
    pages = [
        [
            text_at(50, 770, "Acme staff handbook"),
            text_at(50, 700, f"Rule {word} applies to all who work here."),
            text_at(300, 30, n),
        ]
        for n, word in enumerate(("one", "two", "three", "four", "five"), 1)
    ]
    found = read("a.pdf", pdf(*pages[:4], [*pages[4], FIGURE]))
    assert found[4].text == "Rule five applies to all who work here." and "Acme" in found[0].text
    assert [passage.page for passage in found if passage.figure] == [5]


def test_a_scan_is_read_by_ocr_or_names_the_extra(read, monkeypatch):
    scan = image("Five days carry over", "PDF")
    assert [(p.page, p.text) for p in read("scan.pdf", scan)] == [(1, "Five days carry over")]
    monkeypatch.setattr(images, "can_recognise", lambda: False)
    with pytest.raises(InputError, match=r"install it again, with `\[ocr\]`"):
        read("scan.pdf", scan)


def test_office_files_keep_their_headings_tables_and_slide_numbers(read):
    document = docx.Document()
    document.add_heading("Leave", 1)
    document.add_paragraph("Five days.")
    document.add_table(1, 2).rows[0].cells[1].text = "Sales"
    assert [(p.title, p.text) for p in read("a.docx", document)] == [("Leave", "Five days.\n\n|  | Sales |\n|-|-|")]

    deck = pptx.Presentation()
    for title in ("Welcome", "Plan"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    slide.notes_slide.notes_text_frame.text = "Ship in May."
    slide.shapes.add_picture(io.BytesIO(image()), 0, 0)
    welcome, plan = read("a.pptx", deck)
    assert (welcome.page, welcome.text) == (1, "Welcome")
    assert (plan.page, plan.title, plan.text, plan.figure) == (2, "Plan", "Ship in May.", True)

    book = openpyxl.Workbook()
    for row in (["team", "days"], *([f"Team {n}", n] for n in range(100))):
        book.active.append(row)
    parts = read("a.xlsx", book)
    assert len(parts) > 1 and all(part.text.startswith("| team | days |") for part in parts)


def test_passages_follow_headings(read):
    found = read("a.md", "# Handbook\n\n## Leave\n\nFive days.\n\n```sh\n# no heading\n```\n\nPay\n---\n\nMonthly.\n")
    assert [(p.title, p.text) for p in found] == [
        ("Handbook › Leave", "Five days.\n\n```sh\n# no heading\n```"),
        ("Handbook › Pay", "Monthly."),
    ]
    page = "<title>Wiki</title><script>steal()</script><nav>Home</nav><h2>Leave</h2><p>Five <b>days</b> &amp; more.</p>"
    assert [(p.title, p.text) for p in read("a.html", page)] == [("Wiki › Leave", "Five days & more.")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_as_people_save_it(read, encoding):
    [passage] = read("a.md", "# Congés\r\n\r\nCinq jours d’été.\r\n".encode(encoding))
    assert (passage.title, passage.text) == ("Congés", "Cinq jours d’été.")


@pytest.mark.parametrize("unit", ["This is sentence number {}. ", "这是第{}个句子。", "word{} ", "x{}"])
def test_long_text_is_cut_to_size_and_none_of_it_is_lost(read, unit):
    text = "".join(map(unit.format, range(900)))
    found = read("a.txt", text)
    assert max(tokens.count(passage.text) for passage in found) <= passages.TOKENS * 1.35
    assert "".join("".join(passage.text for passage in found).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", "", "empty"),
        ("a.md", " \n---\n", "no text"),
        ("a.pdf", pdf([]), "no text"),
        ("a.pdf", pdf([text_at(50, 700, "Hi")])[:200], "damaged"),
        ("a.pdf", pdf([], trailer=LOCKED), "encrypted"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        ("a.txt", image(), "not a text file"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)
