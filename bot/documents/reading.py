"""Turning a file into passages, or a page into an image. These functions run in a child process."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from bot.documents import passages, terms
from bot.documents.blocks import Reading
from bot.documents.formats import captions, images, mail, notebook, sheets, slides, text, word
from bot.errors import InputError
from bot.text.decoding import text_of, tidy
from bot.text.markdown import without_links
from bot.translation import tr, tr_later
from memory_store.records import NewPassage

VERSION = 4  # raise it when a reader improves, so that unchanged files are read again
IMAGES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")
# Translators: the kinds of documents that the bot reads. Notebooks are Jupyter's, and captions are subtitles.
KINDS = tr_later("PDF, DOCX, PPTX, XLSX, HTML, Markdown, EML, mbox, notebooks, captions, text, code and images")

_LONGEST_TEXT = 500_000  # bytes
_OTHER_OFFICE = (".doc", ".ppt", ".rtf", ".odt", ".odp", ".pages")
_CODE = (
    ".py .js .jsx .ts .tsx .java .kt .scala .go .rs .c .h .cc .cpp .hpp .cs .swift .rb .php .lua .r .pl .sh .ps1 .sql "
    ".css .scss .vue .tf .proto .toml .yaml .yml .ini .cfg .conf .json .jsonl .xml .csv .tsv .log .diff .patch"
)


def _pdf(path: Path) -> Reading:
    from bot.documents.formats import pdf

    return pdf.read(path)


def _html(path: Path) -> Reading:
    from bot.documents.formats import html

    cautions: list[str] = []
    return replace(html.read(html.parse(path, cautions)), cautions=cautions)


def _mail(path: Path) -> Reading:
    return mail.read(path, {suffix: reader for suffix, reader in READERS.items() if suffix not in IMAGES})


READERS: dict[str, Callable[[Path], Reading]] = {
    ".pdf": _pdf,
    ".docx": word.read,
    ".pptx": slides.read,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), sheets.sheets),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    **dict.fromkeys((".md", ".markdown", ".mdx"), text.markdown),
    **dict.fromkeys(("", ".txt", ".text", ".rst", ".adoc", ".org", ".tex"), text.plain),
    **dict.fromkeys((".srt", ".vtt"), captions.read),
    **dict.fromkeys((".eml", ".emlx", ".mbox", ".mht", ".mhtml"), _mail),
    ".ipynb": notebook.read,
    **dict.fromkeys(_CODE.split(), text.code),
    **dict.fromkeys(IMAGES, images.image),
}


@dataclass(frozen=True)
class Contents:
    passages: list[NewPassage]
    remarks: list[str]
    text: str | None = None  # of a file of text or code that a prompt could hold whole, as it was written
    is_whole: bool = True  # nothing of it went unread


def read(path: Path, name: str, address: str | None = None, *, with_text: bool = False) -> Contents:
    """Return a file's passages. `address` is where it was fetched."""
    if not path.stat().st_size:
        raise InputError(tr("It is empty."))
    reading = (reader := _reader_for(path))(path)
    contents = contents_of(replace(reading, address=address or reading.address), name)
    is_text = reader in (text.plain, text.code, text.markdown) and path.stat().st_size <= _LONGEST_TEXT
    return replace(contents, text=tidy(text_of(path, [])).strip("\n")) if with_text and is_text else contents


def contents_of(reading: Reading, name: str) -> Contents:
    pieces = passages.cut(reading.blocks)
    if not any(letter.isalnum() for piece in pieces for letter in piece.title + piece.text):
        raise InputError(" ".join(reading.remarks[:3]) or tr("It holds no text."))
    found = [
        NewPassage(
            p.title,
            p.page,
            p.text,
            p.page in reading.figures,
            terms.of_passage(name, p.title, without_links(p.text), before),
            _link(reading.address, p),
        )
        for p, before in zip(pieces, [None, *(piece.title for piece in pieces)], strict=False)
    ]
    return Contents(found, [*reading.cautions, *reading.remarks], is_whole=not reading.remarks)


def _link(address: str | None, piece: passages.Piece) -> str | None:
    fragment = f"page={piece.page}" if piece.page else quote(piece.anchor, safe=":")
    return f"{address}#{fragment}" if address and fragment else address


def _reader_for(path: Path) -> Callable[[Path], Reading]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_OFFICE:
        raise InputError(tr("{suffix} files are not read. Save it as DOCX, PPTX or PDF.", suffix=suffix))
    if suffix == ".msg":
        raise InputError(tr("Outlook's .msg files are not read. Save it as EML or PDF."))
    reader = _pdf if _is_pdf(path) else READERS.get(suffix, text.plain)
    return _mail if reader is text.plain and mail.is_mail(path) else reader


def _is_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(5) == b"%PDF-"


def picture(path: Path, suffix: str, page: int) -> bytes:
    if suffix == ".pdf" or _is_pdf(path):
        from bot.documents.formats import pdf

        return images.for_model(pdf.page_image(path, page))
    return images.for_model(slides.picture(path, page) if suffix == ".pptx" else path)
