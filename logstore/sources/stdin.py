"""Standard input as a file that grows, so that it is identified, decoded and resumed like any other."""

import io
import os
import secrets
import threading
import time
from pathlib import Path

import zstandard

from logstore.model import File
from logstore.sources.codecs import is_plain

_READ_BYTES = 1 << 20
_TELLING_BYTES = 16


class Spool:
    """Copies a descriptor to `folder` in the background, compressed unless it already is."""

    def __init__(self, descriptor: int, name: str, folder: Path) -> None:
        self._descriptor, self._name, self._path = descriptor, name, folder / "stdin"
        self._out = self._path.open("wb")
        self._inode = secrets.randbits(63)  # a real one would be reused, and pass for the input of an earlier run
        self._stamp = (0, time.time_ns())
        self._error: OSError | None = None
        self.ended = threading.Event()
        threading.Thread(target=self._copy, daemon=True).start()

    def file(self) -> File:
        """What has come so far. Raises `OSError` if it could not all be kept."""
        if self._error:
            raise self._error
        return File(self._name, *self._stamp, self._inode, named=True, spool=str(self._path))

    def _copy(self) -> None:
        try:
            with self._out:
                data = self._read()
                while len(data) < _TELLING_BYTES and b"\n" not in data and (more := self._read()):
                    data += more
                compressor = zstandard.ZstdCompressor(level=1) if is_plain(io.BytesIO(data), self._name) else None
                while data:
                    self._out.write(compressor.compress(data) if compressor else data)
                    self._out.flush()
                    self._stamp = (self._out.tell(), time.time_ns())
                    data = self._read()
        except OSError as error:
            self._error = error
        finally:
            self.ended.set()

    def _read(self) -> bytes:
        return os.read(self._descriptor, _READ_BYTES)
