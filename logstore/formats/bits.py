"""Sets of offsets as bitmaps, which NumPy works through 64 offsets at a time."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
import re2

from logstore.formats.buffers import CHUNK, Bytes, Ints, Mask, Strings, as_bytes, parts

_ALL = ~np.uint64(0)
_COMMON_BYTES = b" acdeilmnorst"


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
        """Each round takes the lowest bit of every word that has one left. In a dense set, bytes serve as words."""
        total = self.count()
        words = self.words.view(np.uint8) if total > len(self.words) else self.words
        filled = (words != 0).nonzero()[0]
        words, bases = words.take(filled), filled * (8 * words.itemsize)
        if len(words) == total:
            lone: Ints = bases + _trailing_zeros(words)
            return lone
        counts = np.bitwise_count(words).astype(np.intp)
        slots, offsets = counts.cumsum() - counts, np.empty(total, np.intp)
        while len(words):
            offsets[slots] = bases + _trailing_zeros(words)
            words &= words - 1
            more = (words != 0).nonzero()[0]
            words, bases, slots = words.take(more), bases.take(more), slots.take(more) + 1
        return offsets

    def first_from(self, places: Ints) -> Ints:
        """The first offset at or after each of `places`; some offset past the buffer's end where there is none."""
        filled, num_filled = self._filled_words
        index = places >> 6
        words = self.words.take(index, mode="clip") & (_ALL << (places & 63).view(np.uint64))
        is_near = words != 0
        index = filled.take(num_filled.take(index, mode="clip") - is_near)
        words |= self.words.take(index) * ~is_near
        firsts: Ints = (index << 6) + _trailing_zeros(words)
        return firsts

    def enclosed(self) -> Ints:
        """Words with the bits set from the first offset up to the second, from the third to the fourth, and so on."""
        inside: Ints = self.words.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        inside[1:] ^= np.bitwise_xor.accumulate(inside.view(np.int64) >> 63)[:-1].view(np.uint64)
        return inside

    @cached_property
    def _filled_words(self) -> tuple[Ints, Ints]:
        """The words that have an offset followed by the last word, and how many have one up to each word."""
        occupied = self.words != 0
        return np.append(occupied.nonzero()[0], len(occupied) - 1), occupied.astype(np.intp).cumsum()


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
    """Finds the end of `needle`. RE2 skips ahead to a pattern's first byte, so that had better be a rare one."""
    start = next((at for at, byte in enumerate(needle) if byte not in _COMMON_BYTES), 0)
    return re2.compile(re2.escape(needle[start:]))


def _trailing_zeros(words: Ints) -> Ints:
    """All its bits for an empty word."""
    counts: Ints = np.bitwise_count(~words & (words - 1))
    return counts
