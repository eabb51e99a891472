"""Reading a ZIP file in bounded memory, whichever way it is compressed."""

import copy
import io
import struct
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

COMPRESSIONS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}  # those that this Python can read; some builds lack a module
_DAMAGE: tuple[type[Exception], ...] = (OSError, EOFError, struct.error)
with suppress(ImportError):
    import bz2

    COMPRESSIONS.add(zipfile.ZIP_BZIP2)
with suppress(ImportError):
    import lzma

    COMPRESSIONS.add(zipfile.ZIP_LZMA)
    _DAMAGE += (lzma.LZMAError,)

_CHUNK = 1 << 16
_LZMA_HEADER = struct.Struct("<4xBI")  # after a version and a length: the packed properties, and the dictionary's size


def open_bytes(file: Path | zipfile.Path) -> IO[bytes]:
    """Open a file. One within a ZIP file is unpacked only as far as it is read, and never beyond its stated size.

    `zipfile` does that for Deflate. Of bzip2 and LZMA it unpacks whole chunks, and a few bytes can fill the memory.
    """
    if isinstance(file, Path) or file.is_dir():
        return file.open("rb")
    member = file.root.getinfo(file.at)
    if member.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        return file.open("rb")
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    packed.CRC = None  # type: ignore[assignment]  # it is that of the unpacked bytes, which `_Member` checks
    return io.BufferedReader(_Member(file.root.open(packed), member))


class _Member(io.RawIOBase):
    """The unpacked bytes of a bzip2 or LZMA member. Damage raises `BadZipFile`."""

    def __init__(self, packed: IO[bytes], member: zipfile.ZipInfo) -> None:
        self._packed, self._member = packed, member
        self._rewind()

    def _rewind(self) -> None:
        self._packed.seek(0)
        self._decompressor: bz2.BZ2Decompressor | lzma.LZMADecompressor | None = None
        self._position = self._crc = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._position, self._member.file_size)[whence]
        if target < self._position:
            self._rewind()
        while self.read(min(target - self._position, _CHUNK)):
            pass
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not (wanted := min(len(buffer), self._member.file_size - self._position)):
            return 0
        try:
            data = self._unpack(wanted)
        except _DAMAGE as error:
            raise zipfile.BadZipFile(f"{self._member.filename} cannot be unpacked") from error
        self._position, self._crc = self._position + len(data), zlib.crc32(data, self._crc)
        if self._position == self._member.file_size and self._crc != self._member.CRC:
            raise zipfile.BadZipFile(f"{self._member.filename} has a wrong checksum")
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._packed.close()
        super().close()

    def _unpack(self, most: int) -> bytes:
        self._decompressor = self._decompressor or self._new_decompressor()
        while True:
            packed = self._packed.read(_CHUNK) if self._decompressor.needs_input else b""
            exhausted = self._decompressor.needs_input and not packed
            if data := self._decompressor.decompress(packed, most):
                return data
            if exhausted:
                raise EOFError

    def _new_decompressor(self) -> "bz2.BZ2Decompressor | lzma.LZMADecompressor":
        if self._member.compress_type == zipfile.ZIP_BZIP2:
            return bz2.BZ2Decompressor()
        properties, dictionary = _LZMA_HEADER.unpack(self._packed.read(_LZMA_HEADER.size))
        options = {"lc": properties % 9, "lp": properties // 9 % 5, "pb": properties // 45}
        # The header can ask for 4 GB, but no more of the dictionary is used than the member is long.
        options["dict_size"] = min(dictionary, self._member.file_size)
        return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1, **options}])
