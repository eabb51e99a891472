"""How many of the numbers in a folder's PDFs reach the passages whole.

    python benchmarks/pdf_numbers.py FOLDER

The reference is pdfium's plain text, which the reader does not use. A number counts as often as it stands on a page,
and survives only on that page. Page numbers and repeated footers that the reader drops count as lost.
"""

import argparse
import re
import unicodedata
from collections import Counter
from pathlib import Path

import pypdfium2

from bot.documents import reading
from bot.errors import InputError

_NUMBER = re.compile(r"\d+(?:[.,/:]\d+)*")

Numbers = Counter[tuple[int | None, str]]


def numbers_in(text: str, page: int | None) -> Numbers:
    return Counter((page, number) for number in _NUMBER.findall(unicodedata.normalize("NFKC", text)))


def printed(path: Path) -> Numbers:
    found: Numbers = Counter()
    with pypdfium2.PdfDocument(path) as document:
        for number, page in enumerate(document, 1):
            found += numbers_in(page.get_textpage().get_text_range(), number)
    return found


def kept(path: Path) -> Numbers:
    found: Numbers = Counter()
    try:
        for passage in reading.read(path, path.name).passages:
            found += numbers_in(f"{passage.title}\n{passage.text}", passage.page)
    except InputError as error:
        print(f"{path.name}: {error}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    total = survived = 0
    for path in sorted(parser.parse_args().folder.rglob("*.[pP][dD][fF]")):
        try:
            wanted = printed(path)
        except pypdfium2.PdfiumError as error:
            print(f"{path.name}: {error}")
            continue
        lost = wanted - kept(path) if wanted else wanted
        total += wanted.total()
        survived += wanted.total() - lost.total()
        examples = "".join(f"; {number} on page {page}" for page, number in list(lost)[:5])
        print(f"{path.name}: {lost.total():,} of {wanted.total():,} lost{examples}")
    if not total:
        parser.error("The folder holds no PDF with numbers in its text.")
    print(f"{survived:,} of {total:,} numbers survive: {survived / total:.2%}")


if __name__ == "__main__":
    main()
