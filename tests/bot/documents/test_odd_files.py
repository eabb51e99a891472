"""Files that are valid, and from which text is easily lost."""

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from bot.documents import reading
from bot.documents.formats import images
from bot.errors import InputError
from tests.doubles.files import FIGURE, pdf, text_at

LEAVE = "Five days of unused leave carry over into the next year."


def texts(passages):
    return [passage.text for passage in passages]


def with_page_entry(entry, *pages):
    return pdf(*pages).replace(b"/Parent 2 0 R", f"{entry} /Parent 2 0 R".encode())


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_pdf_page_is_read_whichever_way_it_is_turned(read, monkeypatch, degrees):
    monkeypatch.setattr(images, "can_recognise", lambda: False)
    page = [text_at(50, 700, LEAVE), text_at(50, 688, "Ask Bo.")]
    assert texts(read("a.pdf", with_page_entry(f"/Rotate {degrees}", page))) == [f"{LEAVE} Ask Bo."]


@pytest.mark.parametrize("step", [1, 37])
def test_pdf_lines_that_differ_in_more_than_the_page_number_are_no_running_heads(read, step):
    lines = [(f"Invoice {1000 + n * step}", LEAVE, f"Total due: {113 * n + 5} EUR") for n in range(5)]
    pages = ([text_at(50, 750 - 50 * n, line) for n, line in enumerate(page)] for page in lines)
    assert texts(read("a.pdf", pdf(*pages))) == ["\n\n".join(page) for page in lines]


def test_a_number_that_ends_a_pdf_page_is_kept_unless_it_counts_the_pages(read):
    def ending(*numbers):
        pages = ([text_at(50, 750, LEAVE), text_at(50, 700, "Code:"), text_at(50, 650, n)] for n in numbers)
        return [text.split()[-1] for text in texts(read("a.pdf", pdf(*pages)))]

    assert ending(4711) == ["4711"] and ending(1) == ["Code:"] and ending(211, 212) == ["Code:"] * 2


def test_what_was_typed_into_a_pdf_form_is_read_beside_its_label(read):
    field = "<< /Subtype /Widget /FT /Tx /V (Mira Okafor) /Rect [85 645 200 661] >>"
    note = "<< /Subtype /FreeText /Contents (Approved) /Rect [50 500 200 516] >>"
    page = [text_at(50, 700, LEAVE), text_at(50, 650, "Name:")]
    form = with_page_entry(f"/Annots [{field} {note} << /Subtype /Widget >> null]", page)
    assert texts(read("a.pdf", form)) == [f"{LEAVE}\n\nName: Mira Okafor\n\nApproved"]


def test_a_stamp_in_the_margin_does_not_hide_that_a_page_is_a_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "can_recognise", lambda: False)
    scan = FIGURE.replace("300 0 0 200 100 300", "600 0 0 800 0 0")
    stamp = text_at(50, 20, "Signed copy, envelope 8F3A1B2C-1234-5678-9ABC-DEF012345678")
    (tmp_path / "a.pdf").write_bytes(pdf([scan, stamp], [scan, text_at(50, 400, LEAVE)]))
    assert reading.read(tmp_path / "a.pdf", "a.pdf").remarks[0].startswith("1 scanned page went unread")


def test_a_pdf_in_hebrew_is_read_from_the_right(read):
    letters = "/BaseFont /Hebrew /FirstChar 32 /Widths [" + "500 " * 96 + "]"
    letters += " /Encoding << /Differences [97 /uni05D9 /uni05DE /uni05DD /uni05E2 /uni05D3] >>"
    content = pdf([text_at(50, 700, ".HR PORTAL caba 12.5 ed")]).replace(b"/BaseFont /Helvetica", letters.encode())
    assert texts(read("a.pdf", content)) == ["עד 12.5 ימים HR PORTAL."]


def control(xml):
    return f"<w:sdt><w:sdtContent>{xml}</w:sdtContent></w:sdt>"


def cell(words):
    return f"<w:tc><w:p><w:r><w:t>{words}</w:t></w:r></w:p></w:tc>"


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        (control(control("<w:p><w:r><w:t>Mira</w:t></w:r></w:p>")), "Mira"),
        (
            f"<w:tbl><w:tblGrid/>{control('<w:tr>' + cell('Name') + control(cell('Mira')) + '</w:tr>')}</w:tbl>",
            "| Name | Mira |\n|-|-|",
        ),
        ("<w:p><w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>15</w:t><w:cr/><w:t>days</w:t></w:r></w:p>", "10-15 days"),
        (
            "<w:p><w:moveFrom><w:r><w:t>Old</w:t></w:r></w:moveFrom><m:oMath><m:r><m:t>x=2</m:t></m:r></m:oMath></w:p>",
            "x=2",
        ),
        (
            "<w:p><w:r><w:t>10</w:t></w:r>"
            '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>3</w:t></w:r></w:p>',
            "10³",
        ),
    ],
    ids=range(5),
)
def test_word_text_is_read_as_it_is_shown(read, xml, text):
    document = docx.Document()
    document.element.body[:0] = parse_xml(f"<w:body {nsdecls('w', 'm')}>{xml}</w:body>")
    assert texts(read("a.docx", document)) == [text]


def test_a_slide_keeps_the_break_in_its_title_and_both_numbers_of_a_point(read):
    deck, points = pptx.Presentation(), XyChartData()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Cost\vby size"
    points.add_series("Cost").add_data_point(1.5, 20)
    slide.shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9999, 9999, points)
    [passage] = read("a.pptx", deck)
    assert (passage.title, passage.text) == ("Cost by size", "|  | 1.5 |\n|-|-|\n| Cost | 20 |")


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<details><summary>Leave</summary>Five</details><footer>HR</footer>", "Leave\n\nFive\n\nHR"),
        ("<p>10<sup>3</sup> m</p>", "10³ m"),
        ("<p># of seats</p><p>5</p>", "\\# of seats\n\n5"),
        ("<svg><title>icon</title></svg><p>Five</p>", "Five"),
        ("<font>" * 600 + "Five", "Five"),
        (
            "<table><tr><td rowspan=2>a|b</td><td>1</td></tr><tr><td>2</td></tr></table>",
            "| a\\|b | 1 |\n| --- | --- |\n| a\\|b | 2 |",
        ),
    ],
    ids=range(6),
)
def test_html_is_read_as_it_is_shown(read, page, text):
    assert [(passage.title, passage.text) for passage in read("a.html", page)] == [("", text)]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("shift_jis", "休暇"), ("iso-2022-jp", "休暇"), ("windows-1257", "dienų"), ("windows-874", "วันลา")],
)
def test_html_is_read_in_the_encoding_that_it_declares_unless_it_is_utf8(read, encoding, text):
    page = f'<meta charset="{encoding}"><p>{text}</p>'
    assert texts(read("a.html", page.encode(encoding.replace("windows-", "cp")))) == [text]
    assert texts(read("a.html", page)) == [text]


def test_a_picture_within_markdown_is_not_taken_for_text(read):
    assert texts(read("a.md", f"See ![map](data:image/png;base64,{'iVBORw0K' * 900}).")) == ["See ![map]()."]


def test_a_pdf_is_known_without_its_ending(read):
    assert texts(read("handbook", pdf([text_at(50, 700, LEAVE)]))) == [LEAVE]


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.png", "a.rtf", "a.doc"])
def test_a_file_of_the_wrong_kind_gets_a_remedy_and_no_path_on_the_server(read, tmp_path, name):
    with pytest.raises(InputError, match="Save") as refusal:
        read(name, r"{\rtf1\ansi Caf\'e9}")
    assert str(tmp_path) not in str(refusal.value)
