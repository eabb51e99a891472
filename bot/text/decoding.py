"""Which encoding a text file was saved in."""

import codecs
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from bot.errors import InputError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LEGACY = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "mac_roman", "cp850", "koi8_r")
_ASIAN = ("cp932", "gb18030", "cp949", "cp950", "euc_jp")
_SAMPLE = 200_000
_SIGNS = "€£¥°µ²³±§©®™«»‘’“”„´–—…·•×½¼¾¿¡ºª\xa0"
_WESTERN = "àáâãäåæçèéêëìíîïñòóôõöøùúûüÿœßšž"
_CENTRAL = "áâăąäćčçďđéęěëíîľłńňóôőöřśšşťţúůűüýźžżß"
# The likeliest first: each encoding, with the letters of the languages that it serves.
_LATIN = (
    ("cp1252", _WESTERN),
    ("cp1252", "õäöüšž"),
    ("cp1254", "âçğıİîöşûü"),
    ("cp1252", "áéíóúýþæöð"),
    ("cp1250", _CENTRAL),
    ("iso8859_2", _CENTRAL),
    ("mac_roman", _WESTERN),
    ("cp850", _WESTERN),
)
_MISREAD = re.compile(
    r"[^\x00-\x7f\xa0]{4}|[a-z][À-ÖØ-ÞĄĽŠŚŤŽŹŻ]|[A-Z][À-Þ][a-z]|[^\W\d][“”„…•™§©®±³¾¿ºª«»][^\W\d]|£[a-zó]"
)
# Central European letters, read as Western ones, stand where no Western language has those.
_MISPLACED = re.compile(
    r"è[aeiouyáéík]|[aeáéíý]è|ì\w|ø[iíáéý]|[aeiouáéí]ø|[ptd]øe|[aeí]ò|ñ[cks]|[aeiouœ]æ|õ(?!e)|ãu|[^\W\dm]³", re.I
)
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\ufeff\ud800-\udfff]")


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(4096)
        if marked := next((name for mark, name in _MARKS.items() if start.startswith(mark)), None):
            return marked
        even, odd = start[::2].count(0), start[1::2].count(0)
        if max(even, odd) > len(start) // 8 > 8 * min(even, odd) or (len(start) < 128 and odd > len(start) // 4):
            return "utf-16-le" if odd > even else "utf-16-be"
        if even + odd > 2 + len(start) // 50:
            raise InputError("It is not a text file.")
        file.seek(0)
        sample = bytearray()
        for line in file:
            if not line.isascii() and (sample or not _is_utf8(line)):
                sample += line
                if len(sample) > _SAMPLE:
                    break
    return _guessed(bytes(sample)) if sample else "utf-8"


def text_of(path: Path, declared: str | None = None) -> str:
    """`declared` is what the file says of itself. Editors leave that as it was when they save as UTF-8."""
    content = path.read_bytes()
    name = (declared or "utf-8").lower().replace("windows-", "cp")
    if not (name.startswith("utf") or content.startswith(tuple(_MARKS))) and (
        content.isascii() or not _is_utf8(content)
    ):
        with suppress(LookupError, ValueError):
            return content.decode("cp1252" if codecs.lookup(name).name == "iso8859-1" else name)  # as browsers do
    encoding = encoding_of(path)
    if not encoding.startswith("utf"):
        lines = content.splitlines(keepends=True)
        valid = [_is_utf8(line) for line in lines if not line.isascii()]
        if 3 * sum(valid) >= len(valid):  # too many for chance: two programs wrote to the file
            return "".join(line.decode("utf-8" if _is_utf8(line) else encoding, "replace") for line in lines)
    return content.decode(encoding, "replace")


def tidy(text: str) -> str:
    """One spelling for each accent, space and line end, and no control codes."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\v", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", _CONTROL.sub("", text))


def _guessed(sample: bytes) -> str:
    """A detector is unsure of a few accents in much ASCII, so the Latin alphabets are tried first."""
    text = sample.decode("utf-8", errors="replace")
    if text.count("\ufffd") * 10 < sum(not letter.isascii() for letter in text):
        return "utf-8"  # with a few damaged bytes
    for encoding, letters in _LATIN:
        text, usual = sample.decode(encoding, errors="replace"), set(letters + letters.upper() + _SIGNS)
        foreign = [letter for letter in text if not letter.isascii()]
        odd = sum(letter not in usual for letter in foreign) + len(_MISREAD.findall(text))
        if 20 * (odd + (len(_MISPLACED.findall(text)) if letters == _WESTERN else 0)) < len(foreign):
            return encoding
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=[*_LEGACY, *_ASIAN]).best()
    if best is None:
        raise InputError("Its encoding cannot be told. Save it as UTF-8.")
    return best.encoding


def _is_utf8(line: bytes) -> bool:
    try:
        line.decode()
    except UnicodeDecodeError:
        return False
    return True
