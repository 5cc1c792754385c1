"""gzip, bzip2, xz and standard lz4: one or more members, each of which decodes only from its own start."""

from collections.abc import Callable, Generator, Iterator
from typing import BinaryIO, NamedTuple, Protocol

from logstore.sources.codecs.pieces import Piece, corrupt, cut_short

GZIP_MAGIC = b"\x1f\x8b\x08"
XZ_MAGIC = b"\xfd7zXZ\x00"
LZ4_FRAME_MAGIC = b"\x04\x22\x4d\x18"

_READ_BYTES = 1 << 16
_PIECE_BYTES = 1 << 18
_MAX_XZ_MEMORY_BYTES = 1 << 31


class _Decompressor(Protocol):
    """The interface of `bz2.BZ2Decompressor`."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes | None: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class _Kind(NamedTuple):
    name: str
    magic: bytes
    new_decompressor: Callable[[], _Decompressor]
    error: type[Exception]


def read_gzip(raw: BinaryIO, offset: int) -> Iterator[Piece]:
    from isal.igzip_lib import DECOMP_GZIP, IgzipDecompressor, IsalError

    return _read(_Kind("gzip", GZIP_MAGIC, lambda: IgzipDecompressor(DECOMP_GZIP), IsalError), raw, offset)


def read_bzip2(raw: BinaryIO, offset: int) -> Iterator[Piece]:
    from bz2 import BZ2Decompressor

    return _read(_Kind("bzip2", b"BZh", BZ2Decompressor, OSError), raw, offset)


def read_xz(raw: BinaryIO, offset: int) -> Iterator[Piece]:
    from lzma import FORMAT_XZ, LZMADecompressor, LZMAError

    kind = _Kind("xz", XZ_MAGIC, lambda: LZMADecompressor(FORMAT_XZ, _MAX_XZ_MEMORY_BYTES), LZMAError)
    return _read(kind, raw, offset)


def read_lz4_frames(raw: BinaryIO, offset: int) -> Iterator[Piece]:
    from lz4.frame import LZ4FrameDecompressor

    return _read(_Kind("lz4", LZ4_FRAME_MAGIC, LZ4FrameDecompressor, RuntimeError), raw, offset)


class _Window:
    """Reads by offset through one buffer, so that `raw` only moves forward, however small the members are."""

    def __init__(self, raw: BinaryIO) -> None:
        self._raw = raw
        self._offset = 0
        self._data = b""

    def at(self, offset: int) -> bytes:
        """Some bytes from `offset` on; none at the end."""
        if not 0 <= offset - self._offset < len(self._data):
            self._raw.seek(offset)
            self._offset, self._data = offset, self._raw.read(_READ_BYTES)
        return self._data[offset - self._offset :]


def _read(kind: _Kind, raw: BinaryIO, offset: int) -> Iterator[Piece]:
    window = _Window(raw)
    while data := window.at(offset):
        if data[0] == 0:  # tapes and tar pad with zeros
            offset += len(data) - len(data.lstrip(b"\0"))
        elif kind.magic.startswith(data[: len(kind.magic)]):
            yield b"", offset
            offset = yield from _read_member(kind, window, offset)
        else:
            raise corrupt(kind.name, offset, "other bytes follow the end of the compressed data")


def _read_member(kind: _Kind, window: _Window, start: int) -> Generator[Piece, None, int]:
    """Returns the offset at which the member ends.

    A call that fails loses the good bytes that it had decoded. So after a failure the member is decoded again, with
    the input of that call given byte by byte, which also tells where the damage shows.
    """
    delivered = 0
    suspect: int | None = None
    while True:
        decompressor = kind.new_decompressor()
        offset = fed_from = start
        decoded = 0
        try:
            while not decompressor.eof:
                data = window.at(offset)
                if not data:
                    raise cut_short(kind.name, start)
                if suspect is not None:
                    data = data[: max(suspect - offset, 1)]
                fed_from, offset = offset, offset + len(data)
                for piece in _drain(decompressor, data):
                    decoded += len(piece)
                    if decoded > delivered:
                        yield piece[delivered - decoded :], None
                        delivered = decoded
            return offset - len(decompressor.unused_data or b"")
        except kind.error as error:
            if suspect is not None:
                raise corrupt(kind.name, fed_from, error) from None
            suspect = fed_from


def _drain(decompressor: _Decompressor, data: bytes) -> Iterator[bytes]:
    while True:
        piece = decompressor.decompress(data, _PIECE_BYTES)
        yield piece
        # A full piece may leave output behind even though all input was taken.
        if decompressor.eof or (decompressor.needs_input and len(piece) < _PIECE_BYTES):
            return
        data = b""
