"""Which encoding a text file was saved in."""

import codecs
import re
import unicodedata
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
# In Western text that is decoded rightly, what is not ASCII comes singly or in pairs, and is one of these.
_WESTERN = frozenset("àáâãäåæçèéêëìíîïñòóôõöøùúûüÿœßÀÁÂÃÄÅÆÇÈÉÊËÍÎÏÑÓÔÖØÚÜŒ€£¥°µ²§©®™«»‘’“”„–—…·•×½¼¿¡ºª\xa0")
_MISREAD = re.compile(r"[^\x00-\x7f\xa0]{4}|[a-z][À-Þ]|[^\W\d][“”„…•™][^\W\d]")
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0e-\x1f\x7f\ufeff]")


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


def tidy(text: str) -> str:
    """One spelling for each accent, space and line end, and no control codes."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", _CONTROL.sub("", text))


def _guessed(sample: bytes) -> str:
    """A detector is unsure of a few accents in much ASCII, which nearly always means Windows-1252."""
    text = sample.decode("utf-8", errors="replace")
    if text.count("\ufffd") * 10 < sum(not letter.isascii() for letter in text):
        return "utf-8"  # with a few damaged bytes
    text = sample.decode("cp1252", errors="replace")
    foreign = [letter for letter in text if not letter.isascii()]
    if 20 * (sum(letter not in _WESTERN for letter in foreign) + len(_MISREAD.findall(text))) < len(foreign):
        return "cp1252"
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
