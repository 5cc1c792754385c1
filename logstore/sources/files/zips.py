"""A zip as a folder: each member is a file at `x.zip/member`."""

import calendar
import errno
import functools
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, BinaryIO, NamedTuple, cast

from logstore.errors import InputError
from logstore.model import File
from logstore.sources.files import disk

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

MAGICS = (b"PK\x03\x04", b"PK\x05\x06")


class _Archive(NamedTuple):
    reader: "ZipFile"
    members: dict[str, "ZipInfo"]  # by full path


def list_members(archive: File) -> list[File]:
    return [_describe(path, member) for path, member in sorted(_load(archive).members.items())]


def stat_member(path: str) -> File | None:
    found = _find(path)
    return _describe(path, found[1]) if found else None


def open_member(path: str) -> BinaryIO:
    found = _find(path)
    if not found:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    reader, member = found
    if member.flag_bits & 1:
        raise InputError("the zip's member is encrypted; unpack it first")
    with _as_input_error():
        return cast(BinaryIO, _Member(reader.open(member)))


def _find(path: str) -> "tuple[ZipFile, ZipInfo] | None":
    outer = os.path.dirname(path)
    while not os.path.lexists(outer):
        outer = os.path.dirname(outer)
    file = disk.stat_path(outer)
    if file is None:
        return None
    archive = _load(file)
    return (archive.reader, archive.members[path]) if path in archive.members else None


@functools.lru_cache(maxsize=1)  # members are read one after another, and each would parse the whole index again
def _load(file: File) -> _Archive:
    from zipfile import ZipFile

    with _as_input_error():
        reader = ZipFile(file.path)
    members: dict[str, ZipInfo] = {}
    for member in reader.infolist():
        parts = [part for part in member.filename.split("/") if part not in ("", ".", "..")]
        if parts and not member.is_dir():
            path = "/".join([file.path, *parts])
            # A zip can hold one name twice.
            members[f"{path}~{len(members)}" if path in members else path] = member
    return _Archive(reader, members)


def _describe(path: str, member: "ZipInfo") -> File:
    year, month, *rest = member.date_time
    seconds = calendar.timegm((year, min(max(month, 1), 12), *rest))  # a zip's times have no zone
    return File(path, member.file_size, seconds * 10**9, member.CRC)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile passes on the errors of struct, zlib, bz2, lzma and the codecs as they are
        reason = disk.cause(error) if isinstance(error, OSError) else str(error) or "it ends too early"
        raise InputError(f"cannot read the zip: {reason}") from None


class _Member(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        with _as_input_error():
            return self._stream.seek(offset, whence)

    def read(self, size: int = -1, /) -> bytes:
        with _as_input_error():
            return self._stream.read(size)

    def close(self) -> None:
        self._stream.close()
        super().close()
