"""Files of this machine."""

import errno
import io
import os
import stat
from typing import Any, BinaryIO

from logstore.errors import InputError
from logstore.model import File


def cause(error: OSError) -> str:
    return error.strerror or str(error)


def gone(path: str) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def describe(path: str, status: os.stat_result) -> File:
    mtime_ns = status.st_mtime_ns  # the store has 64 bits for it, which end in 2262
    return File(path, status.st_size, mtime_ns if -(2**63) < mtime_ns < 2**63 else 0, status.st_ino)


def stat_path(path: str) -> File | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot look at the file: {cause(error)}") from None
    return describe(path, status) if stat.S_ISREG(status.st_mode) else None


def open_path(path: str) -> BinaryIO:
    try:
        # Without O_NONBLOCK, a FIFO that took the file's place would hang the open.
        reader = _Reader(path, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))
    except (FileNotFoundError, NotADirectoryError):
        raise gone(path) from None
    except OSError as error:
        raise InputError(f"cannot open the file: {cause(error)}") from None
    if not stat.S_ISREG(os.fstat(reader.fileno()).st_mode):
        reader.close()
        raise InputError("cannot open the file: it is not a regular file")
    return reader


class _Reader(io.FileIO):
    def read(self, size: int | None = -1, /) -> bytes:
        try:
            return super().read(size)
        except OSError as error:
            raise InputError(f"cannot read the file: {cause(error)}") from None

    def readinto(self, buffer: Any, /) -> int:
        try:
            return super().readinto(buffer) or 0
        except OSError as error:
            raise InputError(f"cannot read the file: {cause(error)}") from None
