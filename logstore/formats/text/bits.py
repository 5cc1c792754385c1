"""Sets of offsets as bitmaps, which NumPy works through 64 offsets at a time."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
import re2

from logstore.formats.text.buffers import CHUNK, Bytes, Ints, Mask, Strings, as_bytes, parts


class Bits:
    """Bit `i` of the little-endian `words` stands for offset `i`. The last word is always empty."""

    def __init__(self, words: Ints) -> None:
        self.words = words

    @classmethod
    def where(cls, buffer: Bytes, *tests: bytes | Callable[[Bytes], Mask]) -> list["Bits"]:
        """For each test, be it one byte or a function, the bytes that pass it."""
        packed = np.zeros((len(tests), 8 * (len(buffer) // 64 + 2)), np.uint8)
        for base in range(0, len(buffer), CHUNK):
            chunk = buffer[base : base + CHUNK]
            for row, test in zip(packed, tests, strict=True):
                bits = np.packbits(chunk == test[0] if isinstance(test, bytes) else test(chunk), bitorder="little")
                row[base // 8 : base // 8 + len(bits)] = bits
        return [cls(row.view("<u8")) for row in packed]

    @classmethod
    def of(cls, buffer: Bytes, needle: bytes) -> "Bits":
        """The offsets at which a `needle` of under 64 bytes begins."""
        first, *later = cls.where(buffer, *(bytes([byte]) for byte in needle))
        for shift, bits in enumerate(later, 1):
            first.words[:-1] &= (bits.words[:-1] >> shift) | (bits.words[1:] << 64 - shift)
        return first

    def only(self, offsets: Ints) -> "Bits":
        """A set over the same buffer that holds just `offsets`."""
        words = np.zeros_like(self.words)
        np.add.at(words, offsets >> 6, np.uint64(1) << (offsets & 63).astype(np.uint64))
        return Bits(words)

    def count(self) -> int:
        return int(np.bitwise_count(self.words).sum())

    def offsets(self) -> Ints:
        packed = self.words.view(np.uint8)
        occupied = (packed != 0).nonzero()[0]
        values = packed.take(occupied)
        if not (values & (values - 1)).any():
            lone: Ints = 8 * occupied + np.bitwise_count(values - 1)
            return lone
        found = np.unpackbits(values, bitorder="little").view(bool).nonzero()[0]
        offsets: Ints = occupied.take(found >> 3)
        offsets <<= 3
        found &= 7
        offsets |= found
        return offsets

    def first_from(self, places: Ints) -> Ints:
        """The first offset at or after each of `places`; some offset past the buffer's end where there is none."""
        index = places >> 6
        steps = _trailing_zeros(self.words.take(index, mode="clip") >> (places & 63).view(np.uint64))
        return np.where(steps < 64, places + steps, self._first_after_word.take(index, mode="clip"))

    def enclosed(self) -> Ints:
        """Words with the bits set from the first offset up to the second, from the third to the fourth, and so on."""
        inside: Ints = self.words.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        inside[1:] ^= np.bitwise_xor.accumulate(inside.view(np.int64) >> 63)[:-1].view(np.uint64)
        return inside

    @cached_property
    def _first_after_word(self) -> Ints:
        occupied = self.words != 0
        filled = occupied.nonzero()[0]
        firsts = np.append(64 * filled + _trailing_zeros(self.words.take(filled)), 64 * len(self.words))
        following: Ints = firsts.take(occupied.cumsum())
        return following


def positions(buffer: Bytes, needle: bytes) -> Ints:
    return Bits.of(buffer, needle).offsets()


def containing(texts: Strings, needle: bytes) -> Ints:
    """The rows that hold `needle`. This costs a small part of a pass with Arrow, above all where there are none."""
    buffer, offsets = parts(texts)
    if not _searcher(needle).search(buffer.data):
        return np.empty(0, np.int64)
    found = positions(buffer, needle[:3])
    for shift, byte in enumerate(needle[3:], 3):
        found = found[buffer.take(found + shift, mode="clip") == byte]
    rows = offsets.searchsorted(found, "right") - 1
    rows = rows[found + len(needle) <= offsets[rows + 1]]
    distinct: Ints = rows[np.diff(rows, prepend=-1) != 0]
    return distinct


def without_escaped(quotes: Bits, data: bytes) -> Bits:
    """`quotes`, less those that a backslash in `data` escapes."""
    if b"\\" not in data:
        return quotes
    slashes = positions(as_bytes(data), b"\\")
    run_starts = np.flatnonzero(np.diff(slashes, prepend=-2) != 1)
    run_lengths = np.diff(run_starts, append=len(slashes))
    escaped = (slashes[run_starts] + run_lengths)[run_lengths % 2 == 1]
    return Bits(quotes.words & ~quotes.only(escaped).words)


@cache
def _searcher(needle: bytes) -> Any:
    return re2.compile(re2.escape(needle))


def _trailing_zeros(words: Ints) -> Ints:
    """64 for an empty word."""
    counts: Ints = np.bitwise_count(~words & (words - 1))
    return counts
