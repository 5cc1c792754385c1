"""Reading many places of one text at once."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Text:
    """Lines of JSON, with the offsets of their commas and line feeds, which are called marks."""

    def __init__(self, data: bytes) -> None:
        """`data` ends with a line feed."""
        self.data = data
        self.octets = np.frombuffer(data, np.uint8)
        is_mark = self.octets == ord(",")
        is_mark |= self.octets == ord("\n")
        self.marks: Integers = np.flatnonzero(is_mark)
        self.line_feeds: Integers = np.flatnonzero(self.octets.take(self.marks) == ord("\n"))  # numbers of marks
        self.closings: Integers = np.flatnonzero(self.octets.take(self.marks - 1) == ord("}"))  # those after a brace

    def words(self, offsets: Integers, count: int) -> NDArray[np.uint64]:
        """The `count` 8-byte words from each offset, along a new last axis. Offsets are kept inside the text."""
        last = len(self.data) - 8 * count
        windows: Any = np.ndarray((last + 1,), f"V{8 * count}", self.data, strides=(1,))
        words: NDArray[np.uint64] = windows[offsets.clip(0, last)].view("<u8").reshape(*offsets.shape, count)
        return words

    def holds(self, offsets: Integers, expected: bytes) -> Flags:
        """Whether `expected` stands at each offset."""
        count = -(-len(expected) // 8)
        wanted, mask = (as_words(text.ljust(8 * count, b"\0")) for text in (expected, b"\xff" * len(expected)))
        differences = (self.words(offsets, count) ^ wanted) & mask
        same: Flags = differences[:, 0] == 0 if count == 1 else ~differences.any(axis=1)
        return same

    def slices(self, starts: Integers, ends: Integers) -> pa.Array:
        """The bytes between these ascending offsets, without a copy: every other value is a null for the gap."""
        offsets = np.empty(2 * starts.size + 1, np.int32)
        offsets[0:-1:2], offsets[1::2], offsets[-1] = np.minimum(starts, ends).ravel(), ends.ravel(), len(self.data)
        buffers = [pa.py_buffer(buffer) for buffer in (b"\x55" * (starts.size // 4 + 1), offsets, self.data)]
        return pa.Array.from_buffers(pa.binary(), 2 * starts.size, buffers)

    def integers(self, starts: Integers, ends: Integers) -> tuple[Integers, Flags]:
        """The numbers between these ascending offsets, and whether each is one."""
        values = (self.octets.take(starts, mode="clip") - np.uint8(ord("0"))).astype(np.int64).ravel()
        good = np.ones(starts.size, np.bool_)
        longer = np.flatnonzero(((ends - starts).ravel() != 1) | (values > 9))  # most metrics are 0
        texts = self.slices(starts.take(longer), ends.take(longer))
        try:
            numbers = texts.cast(pa.int64())
        except pa.ArrowInvalid:
            numeric = pc.match_substring_regex(texts, r"^-?\d{1,18}$")
            numbers = pc.if_else(numeric, texts, b"0").cast(pa.int64())
            good[longer] = numeric.drop_null().to_numpy(zero_copy_only=False)
        values[longer] = np.frombuffer(numbers.buffers()[1] or b"", np.int64, len(numbers))[::2]
        return values.reshape(starts.shape), good.reshape(starts.shape)


def as_words(data: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(data, "<u8")
