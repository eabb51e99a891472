"""Files in which a careless reader finds other numbers than a person does."""

import io
import zipfile

import docx
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from bot.documents import reading
from tests.doubles.files import image, pdf, text_at

ROWS = [["Payee", "Purpose", "Amount"], ["Ana", "Air", "920.68"], ["Bo", "Hotel", "310.00"], ["Cy", "Taxi", "41.50"]]


@pytest.fixture
def text(read):
    return lambda name, content: "\n\n".join(passage.text for passage in read(name, content))


def rules(across, down):
    lines = [f"70 {y} m 370 {y} l S" for y in across]
    return lines + [f"{x} 714 m {x} {low} l S" for x, low in down.items()]


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        *(([text_at(x, 700, "Bill 1100"), text_at(x + 0.4, 700.3, "Bill 1100")], "Bill 1100") for x in (71.8, 72.3)),
        ([text_at(220, 700, " " * 20), text_at(221, 700, "03/25/2016")], "03/25/2016"),
        ([text_at(221, 700, "03/25/2016"), text_at(222, 700, " " * 20)], "03/25/2016"),
        ([text_at(72, 700, "3045 days"), "72 703 m 83 703 l S"], "~~30~~45 days"),
        ([text_at(72, 700, "45 days"), "72 699 m 83 699 l S", "0 703 m 300 703 l S"], "45 days"),
        ([text_at(72, 700, "Sales in May"), "BT /F 10 Tf 0 1 -1 0 40 400 Tm (B 1191) Tj ET"], "Sales in May\n\nB 1191"),
        ([text_at(72, 700, "Sales in May"), "BT /F 10 Tf 0 -1 1 0 40 400 Tm (B 1191) Tj ET"], "Sales in May\n\nB 1191"),
    ],
    ids=range(8),
)
def test_pdf_text_is_read_as_it_looks(text, page, shown):
    assert text("a.pdf", pdf(page)) == shown


@pytest.mark.parametrize(
    "ink",
    [
        rules(range(634, 715, 20), {170: 634, 270: 634}),
        rules((714, 694, 634), {70: 634, 170: 694, 270: 694, 370: 634}),
        rules((714, 694, 634), dict.fromkeys((70, 170, 270, 370), 634)),
        rules(range(634, 715, 20), {70: 634, 170: 694, 270: 694, 370: 634}),
    ],
    ids=["no sides", "only the header", "no rows", "no columns"],
)
def test_a_partly_ruled_table_has_a_row_to_a_line(text, ink):
    cells = [text_at(80 + 100 * c, 700 - 20 * r, cell) for r, row in enumerate(ROWS) for c, cell in enumerate(row)]
    assert text("a.pdf", pdf(ink + cells)).replace("|-|-|-|\n", "") == "\n".join(f"| {' | '.join(r)} |" for r in ROWS)


def test_lists_side_by_side_are_read_in_turn(text):
    page = rules((714, 634), dict.fromkeys((70, 220, 370), 634))
    for n, name in enumerate(("Ana", "Bo", "Cy", "Di", "Ed", "Fay")):
        x, y = 75 + 150 * (n // 3), 700 - 12 * (n % 3)
        page += [text_at(x, y, name), text_at(x + 135, y, n)]
    assert text("a.pdf", pdf(page)) == "Ana | 0\nBo | 1\nCy | 2\n\nDi | 3\nEd | 4\nFay | 5"


def test_a_serial_number_is_not_taken_for_a_page_number(text):
    pages = (
        [text_at(50, 750, f"Invoice {n:05}"), text_at(50, 700, "Pens."), text_at(50, 650, f"Due: {n * 70} EUR")]
        for n in range(1, 6)
    )
    assert text("a.pdf", pdf(*pages)).count("Invoice 0000") == 5


@pytest.mark.parametrize("old", ["<strike>30</strike>", '<b style="text-decoration: line-through"><s>30</s></b>'])
def test_struck_out_html_is_marked(text, old):
    assert text("a.html", f"<p>{old}45 days</p>") == "~~30~~45 days"


def word(xml):
    document = docx.Document()
    document.element.body[:0] = parse_xml(f"<w:body {nsdecls('w', 'm')}>{xml}</w:body>")
    return document


def run(words, formats=""):
    return f"<w:r><w:rPr>{formats}</w:rPr><w:t>{words}</w:t></w:r>"


def math(kind, **parts):
    inner = "".join(f"<m:{name}><m:r><m:t>{words}</m:t></m:r></m:{name}>" for name, words in parts.items())
    return f"<m:oMath><m:{kind}>{inner}</m:{kind}></m:oMath>"


@pytest.mark.parametrize(
    ("xml", "shown"),
    [
        (run(3, "<w:strike/>") + run(0, "<w:dstrike/>") + run(45, '<w:strike w:val="0"/>'), "~~30~~45"),
        (run(30, "<w:vanish/>") + run(45), "45"),
        (math("f", num=1, den=2), "1/2"),
        (run(2) + math("f", num=1, den=2), "2 1/2"),
        (math("f", num="a+b", den="2c"), "(a+b)/(2c)"),
        (math("sSup", e=10, sup="n+1"), "10^(n+1)"),
        (math("rad", deg="", e=2), "√(2)"),
    ],
    ids=range(7),
)
def test_word_formats_that_carry_meaning_are_kept(text, xml, shown):
    assert text("a.docx", word(f"<w:p>{xml}</w:p>")) == shown


def test_word_lists_are_numbered_as_word_shows_them(text):
    items = [(90, 0), (90, 1), (90, 1), (90, 0), (90, 1), (91, 0), (91, 0)]
    item = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{1}"/><w:numId w:val="{0}"/></w:numPr></w:pPr>' + run("x") + "</w:p>"
    document = word("".join(item.format(*each) for each in items))
    level = '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'
    definitions = f"""<w:numbering {nsdecls("w")}><w:abstractNum w:abstractNumId="90">
        {level.format(0, "upperRoman", "%1.")}{level.format(1, "lowerLetter", "%1(%2)")}</w:abstractNum>
        <w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num><w:num w:numId="91"><w:abstractNumId w:val="90"/>
        <w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num></w:numbering>"""
    document.part.numbering_part.element.extend(parse_xml(definitions))
    assert text("a.docx", document).split()[::2] == ["I.", "I(a)", "I(b)", "II.", "II(a)", "IX.", "X."]


def test_a_footnote_follows_its_paragraph(text):
    document = word(f'<w:p>{run(45)}<w:r><w:footnoteReference w:id="7"/></w:r></w:p><w:p>{run("Next")}</w:p>')
    notes = f'<w:footnotes {nsdecls("w")}><w:footnote w:id="7"><w:p>{run("Net")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes.encode(), document.part.package)
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    assert text("a.docx", document) == "45[^1]\n\n[^1]: Net\n\nNext"


def altered(document, path, change):
    """Save a document with `change(name, data)` for each part, leaving out those for which it returns None."""
    document.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            if (data := change(name, source.read(name))) is not None:
                copy.writestr(name, data)
    contents = reading.read(path, path.name)
    return [(passage.page, passage.text) for passage in contents.passages], contents.remarks


def test_a_strict_word_file_with_a_missing_picture_is_read(tmp_path):
    def change(name, data):
        for kind in (b"wordprocessingml", b"officeDocument"):
            data = data.replace(b"schemas.openxmlformats.org/%b/2006" % kind, b"purl.oclc.org/ooxml/%b" % kind)
        return None if "media" in name else data

    document = word(f"<w:p>{run('Leave')}</w:p>")
    document.add_picture(io.BytesIO(image()))
    found, [remark] = altered(document, tmp_path / "a.docx", change)
    assert found == [(None, "Leave")] and "word/media/image1.png" in remark


def test_a_deck_is_read_around_its_broken_parts_and_with_any_kind_of_chart(tmp_path):
    def change(name, data):
        broken = name.endswith("slide1.xml")
        return None if "media" in name else data[:50] if broken else data.replace(b"barChart", b"bar3DChart")

    deck, values = pptx.Presentation(), CategoryChartData()
    _, slide = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    values.categories = ["May", "June"]
    values.add_series("Sales", [None, 7])
    slide.shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, 0, 0, 9999, 9999, values)
    slide.shapes.add_picture(io.BytesIO(image()), 0, 0)
    found, remarks = altered(deck, tmp_path / "a.pptx", change)
    assert found == [(2, "|  | May | June |\n|-|-|-|\n| Sales |  | 7 |")]
    assert sorted(remark.split()[2] for remark in remarks) == ["ppt/media/image1.png", "ppt/slides/slide1.xml"]


def test_a_chart_costs_a_pdf_neither_its_text_nor_its_table(text):
    cells = [text_at(75 + 100 * c, 702 - 14 * r, cell) for r, row in enumerate(ROWS) for c, cell in enumerate(row)]
    table = cells + rules(range(714, 657, -14), dict.fromkeys(range(70, 371, 100), 658))
    chart = ["100 300 m 150 380 l 200 340 l 250 420 l S", text_at(100, 280, "Sales rose in May.")]
    assert text("chart.pdf", pdf(table + chart)) == text("table.pdf", pdf(table)) + "\n\nSales rose in May."


@pytest.mark.parametrize("step", ["pdf.with_tables", "page_layout._in_order"])
def test_a_failure_in_finding_tables_or_columns_leaves_the_pages_text(text, monkeypatch, step):
    monkeypatch.setattr(f"bot.documents.formats.{step}", lambda *_: 1 / 0)
    assert text("a.pdf", pdf([text_at(72, 700, "Sales rose in May.")])) == "Sales rose in May."
