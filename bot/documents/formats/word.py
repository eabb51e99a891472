"""Word documents."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.documents.blocks import Block, Reading, table
from bot.documents.formats.office_package import opened, parsed
from bot.documents.formats.office_text import attribute, drawings_in, is_on, setting, text_element, text_of
from bot.documents.formats.word_forms import write_fields
from bot.documents.formats.word_lists import Numbering, lineage
from bot.execution.failures import skipping
from bot.translation import tr

_REFERENCES = ("{*}footnoteReference", "{*}endnoteReference")


def read(path: Path) -> Reading:
    import docx
    from docx.table import Table

    document, remarks = opened(path, docx.Document)
    blocks = []
    body = document.element.body
    styles = {attribute(each, "styleId") or "": each for each in _related(document, "styles").iterfind("{*}style")}
    crossed = {key for key in styles if any(is_on(each, "strike", "dstrike") for each in lineage(key, styles))}
    _tidy(body)
    _write_labels(body, Numbering(_related(document, "numbering"), styles))
    notes = _write_note_marks(document, crossed)
    for number, part in enumerate(document.iter_inner_content(), 1):
        element = part._element
        if isinstance(part, Table):
            unread = tr("The table at paragraph {number} went unread.", number=number)
        else:
            unread = tr("Paragraph {number} went unread.", number=number)
        with skipping(unread, remarks):
            if isinstance(part, Table):
                rows = ([""] * r.grid_cols_before + [text_of(c._tc, crossed) for c in r.cells] for r in part.rows)
                blocks.append(table(rows))
            else:
                name = setting(styles.get(setting(element, "pPr/pStyle") or ""), "name") or ""
                heading = re.fullmatch(r"title|heading (\d)", name.lower())
                text = text_of(element, crossed)
                blocks.append(Block(text, "heading", level=int(heading[1] or 0)) if heading else Block(text))
        # A note follows what refers to it, so that both are found together.
        blocks += [Block(notes[reference]) for reference in element.iter(*_REFERENCES) if reference in notes]
        with skipping(tr("A chart at paragraph {number} went unread.", number=number), remarks):
            blocks += drawings_in(element, document.part)
    return Reading(blocks, remarks=remarks)


def _related(document: Any, kind: str) -> Any:
    """Return the XML of the styles, numbering or notes, which is empty if the file has none."""
    links = (link for link in document.part.rels.values() if link.reltype.endswith(f"/{kind}"))
    return parsed(next((link.target_part.blob for link in links if not link.is_external), b"<none/>"))


def _tidy(body: Any) -> None:
    """Remove what tracked changes deleted and the second copy of a text box, and unwrap the controls of forms."""
    deleted = ".//w:tr[w:trPr/w:del] | .//w:del[w:r] | .//w:moveFrom[w:r] | .//*[local-name() = 'Fallback']"
    for element in body.xpath(deleted):
        element.getparent().remove(element)
    write_fields(body)
    for wrapper in body.xpath(".//w:sdtContent | .//w:sdt | .//w:customXml"):
        for child in list(wrapper):
            wrapper.addprevious(child)


def _write_labels(body: Any, numbering: Numbering) -> None:
    for paragraph in body.xpath(".//w:p[not(w:pPr/w:rPr/w:del and not(.//w:t))]"):
        if (label := numbering.next_label(paragraph)) and text_of(paragraph):
            paragraph.insert(0, text_element(paragraph, f"{label} "))


def _write_note_marks(document: Any, crossed: set[str]) -> dict[Any, str]:
    """Write a mark such as [^1] at each reference to a note, and return the note's text for each reference."""
    return dict(each for kind in ("footnote", "endnote") for each in _marked(document, kind, crossed))


def _marked(document: Any, kind: str, crossed: set[str]) -> Iterator[tuple[Any, str]]:
    notes = {attribute(note, "id"): note for note in _related(document, f"{kind}s")}
    for number, reference in enumerate(document.element.xpath(f"//w:{kind}Reference"), 1):
        if (note := notes.get(attribute(reference, "id"))) is not None:
            mark = f"[^{number}]" if kind == "footnote" else f"[^end{number}]"
            reference.append(text_element(reference, mark))
            yield reference, f"{mark}: {text_of(note, crossed)}"
