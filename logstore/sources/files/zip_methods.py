"""A zip's bzip2 and LZMA members. `zipfile` inflates all that it has read of one at once, which may be gigabytes."""

import bz2
import copy
import io
import lzma
import zlib
from zipfile import ZIP_BZIP2, ZIP_LZMA, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

METHODS = (ZIP_BZIP2, ZIP_LZMA)

_READ_BYTES = 32 << 10
_PIECE_BYTES = 1 << 20
_MAX_LZMA_MEMORY_BYTES = 1 << 31
_UNKNOWN_SIZE = b"\xff" * 8


class Inflating(io.BufferedIOBase):
    """Inflates no more than is asked for. A seek backwards starts over."""

    def __init__(self, archive: ZipFile, member: ZipInfo) -> None:
        self._archive, self._member = archive, member
        self._as_stored = copy.copy(member)
        self._as_stored.compress_type, self._as_stored.file_size = ZIP_STORED, member.compress_size
        del self._as_stored.CRC  # it is that of the inflated bytes
        self._start()

    def _start(self) -> None:
        self._packed = self._archive.open(self._as_stored)
        self._offset = self._crc = 0
        self._decompressor: bz2.BZ2Decompressor | lzma.LZMADecompressor
        if self._member.compress_type == ZIP_BZIP2:
            self._decompressor = bz2.BZ2Decompressor()
        else:  # a version and a length precede the properties with which a .lzma file begins
            self._decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, _MAX_LZMA_MEMORY_BYTES)
            self._decompressor.decompress(self._packed.read(9)[4:] + _UNKNOWN_SIZE)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        offset += (0, self._offset, self._member.file_size)[whence]
        if offset < self._offset:
            self._start()
        while self.read(min(offset - self._offset, _PIECE_BYTES)):
            pass
        return self._offset

    def read(self, size: int | None = -1, /) -> bytes:
        end = self._member.file_size
        if size is not None and size >= 0:
            end = min(end, self._offset + size)
        pieces = []
        while self._offset < end:
            pieces.append(self._inflate(end - self._offset))
        return b"".join(pieces)

    def _inflate(self, most: int) -> bytes:
        data = self._packed.read(_READ_BYTES) if self._decompressor.needs_input else b""
        if self._decompressor.eof or (self._decompressor.needs_input and not data):
            raise BadZipFile("it ends too early")
        piece = self._decompressor.decompress(data, most)
        self._offset, self._crc = self._offset + len(piece), zlib.crc32(piece, self._crc)
        if self._offset == self._member.file_size and self._crc != self._member.CRC:
            raise BadZipFile(f"Bad CRC-32 for file {self._member.filename!r}")
        return piece
