"""Writing a log plain, gzipped, or in the framings that Spark's codecs use."""

import os
import re
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cramjam
import lz4.block
import lzf
import xxhash
import zstandard

from bench.setting import Bench

Piece = Callable[[], bytes]  # makes the next few MB of a log, in a thread of its own

_GZIP_PIECE_BYTES = 8 << 20
# Spark flushes its log after these events, and a flush ends a zstd frame.
_FLUSHED = re.compile(rb'\{"Event":"(?:SparkListener(?:StageCompleted|Job)|org\.apache)[^\n]*\n')


class Codec(NamedTuple):
    suffix: str
    encode: Callable[[bytes], bytes]
    head: bytes = b""
    tail: bytes = b""


def _blocks(data: bytes, size: int) -> Iterator[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))


def _zstd(data: bytes) -> bytes:
    compress = zstandard.ZstdCompressor(level=1, write_content_size=False).compress
    ends = sorted({*(event.end() for event in _FLUSHED.finditer(data)), len(data)})
    return b"".join(compress(memoryview(data)[start:end]) for start, end in zip([0, *ends], ends, strict=False))


def _lz4(data: bytes) -> bytes:
    parts = []
    for block in _blocks(data, 32 << 10):
        packed = lz4.block.compress(block, store_size=False)
        token, packed = (0x25, packed) if len(packed) < len(block) else (0x15, block)
        checksum = xxhash.xxh32_intdigest(block, 0x9747B28C) & 0x0FFFFFFF
        parts += [struct.pack("<8sBIII", b"LZ4Block", token, len(packed), len(block), checksum), packed]
    return b"".join(parts)


def _lzf(data: bytes) -> bytes:
    parts = []
    for block in _blocks(data, 0xFFFF):
        if packed := lzf.compress(block):
            parts += [struct.pack(">2sBHH", b"ZV", 1, len(packed), len(block)), packed]
        else:
            parts += [struct.pack(">2sBH", b"ZV", 0, len(block)), block]
    return b"".join(parts)


def _snappy(data: bytes) -> bytes:
    packed = (bytes(cramjam.snappy.compress_raw(block)) for block in _blocks(data, 32 << 10))
    return b"".join(struct.pack(">I", len(block)) + block for block in packed)


CODECS = {
    "plain": Codec("", bytes),
    "zstd": Codec(".zstd", _zstd),
    "lz4": Codec(".lz4", _lz4, tail=b"LZ4Block\x15" + bytes(12)),
    "lzf": Codec(".lzf", _lzf),
    "snappy": Codec(".snappy", _snappy, head=b"\x82SNAPPY\0" + struct.pack(">II", 1, 1)),
}


def write_log(path: Path, pieces: Iterable[Piece], codec: Codec = CODECS["plain"]) -> None:
    """Writes the pieces in order to `path` plus the codec's suffix."""
    with path.with_name(path.name + codec.suffix).open("wb") as file:
        file.write(codec.head)
        file.writelines(_in_threads(partial(lambda piece: codec.encode(piece()), piece) for piece in pieces))
        file.write(codec.tail)


def gzipped(bench: Bench, logs: Path) -> Path:
    """A folder with each file of the input `logs` under gzip -6."""

    def make(folder: Path) -> None:
        for log in logs.iterdir():
            _gzip(log, folder / f"{log.name}.gz")

    return bench.input(f"{logs.name}-gzip", make)


def _gzip(source: Path, target: Path) -> None:
    """One gzip member, as `gzip` writes, but deflated on all cores."""
    checksum = 0

    def deflate(data: bytes) -> bytes:
        deflater = zlib.compressobj(6, wbits=-15)
        return deflater.compress(data) + deflater.flush(zlib.Z_SYNC_FLUSH)

    def pieces() -> Iterator[Piece]:
        nonlocal checksum
        with source.open("rb") as file:
            while data := file.read(_GZIP_PIECE_BYTES):
                checksum = zlib.crc32(data, checksum)
                yield partial(deflate, data)

    with target.open("wb") as file:
        file.write(b"\x1f\x8b\x08" + bytes(6) + b"\x03")
        file.writelines(_in_threads(pieces()))
        file.write(zlib.compressobj(wbits=-15).flush() + struct.pack("<II", checksum, source.stat().st_size % 2**32))


def _in_threads(pieces: Iterable[Piece]) -> Iterator[bytes]:
    cores = os.cpu_count() or 1
    ahead: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        for piece in pieces:
            ahead.append(pool.submit(piece))
            if len(ahead) > 2 * cores:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
