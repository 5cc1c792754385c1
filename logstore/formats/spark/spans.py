"""Reading many places of one text at once."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logstore.formats.bits import positions

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]

_COMMA_EVERY = 14  # bytes, or more rarely, in Spark's task events
_CACHED_BYTES = 1024 << 10  # each pass over a piece of this size finds it in the processor's cache
_KEY_BYTES = 16
_EACH_BYTE = 0x0101_0101_0101_0101


class Keys(NamedTuple):
    """The last `_KEY_BYTES` of some keys, as two rows of words."""

    words: Words
    masks: Words

    @staticmethod
    def of(*keys: bytes) -> "Keys":
        def rows(texts: Iterable[bytes]) -> Words:
            joined = b"".join(text[-_KEY_BYTES:].rjust(_KEY_BYTES, b"\0") for text in texts)
            return np.frombuffer(joined, "<u8").reshape(-1, 2).T.copy()

        return Keys(rows(keys), rows(b"\xff" * len(key) for key in keys))


class Text:
    """Bytes, read at arrays of offsets. An offset outside them reads other bytes, and raises nothing."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.octets = np.frombuffer(data, np.uint8)

    def line_feeds(self) -> Integers:
        offsets, find, offset = [], self.data.find, -1
        while (offset := find(10, offset + 1)) >= 0:
            offsets.append(offset)
        return np.array(offsets, np.int64)

    def commas(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        """The offsets of the commas within these lines, and the numbers of those that follow a closing brace."""
        offsets: Integers = np.empty(int((ends - starts).sum()) // _COMMA_EVERY, np.int64)
        preceding, count = [], 0
        for span_start, span_end in zip(starts.tolist(), ends.tolist(), strict=True):
            for start in range(span_start + 1, span_end, _CACHED_BYTES):
                found = positions(self.octets[start : min(start + _CACHED_BYTES, span_end)], b",")
                preceding.append(self.octets[start - 1 :].take(found))
                if count + len(found) > len(offsets):
                    offsets = np.resize(offsets, 2 * (count + len(found)))
                np.add(found, start, out=offsets[count : count + len(found)])
                count += len(found)
        return offsets[:count], (np.concatenate(preceding) == ord("}")).nonzero()[0]

    def words(self, offsets: Integers, count: int = 1) -> Words:
        """The `count` 8-byte words from each offset, side by side."""
        last = len(self.data) - 8 * count
        windows: Any = np.ndarray((last + 1,), "<u8" if count == 1 else f"V{8 * count}", self.data, strides=(1,))
        words: Words = windows[np.minimum(offsets, last)].view("<u8")
        return words

    def holds(self, offsets: Integers, expected: bytes) -> Flags:
        """Whether `expected` stands at each offset."""
        if len(expected) > 8:
            last = len(self.data) - len(expected)
            windows: Any = np.ndarray((last + 1,), f"S{len(expected)}", self.data, strides=(1,))
            return np.asarray(windows[np.minimum(offsets, last)] == expected)
        return np.asarray(self.words(offsets) << 8 * (8 - len(expected)) == word(expected.rjust(8, b"\0")))

    def _slices(self, starts: Integers, ends: Integers) -> Any:
        """The bytes between these ascending offsets, without a copy: every other value is a null for the gap."""
        offsets = np.empty(2 * len(starts) + 1, np.int32)
        offsets[0:-1:2], offsets[1::2], offsets[-1] = np.minimum(starts, ends), ends, len(self.data)
        np.maximum.accumulate(offsets, out=offsets)  # Arrow trusts their order, which a damaged line may break
        buffers: list[Any] = [
            pa.py_buffer(buffer) for buffer in (b"\x55" * (len(starts) // 4 + 1), offsets.data, self.data)
        ]
        return pa.Array.from_buffers(pa.binary(), 2 * len(starts), buffers, null_count=len(starts))

    def integers(self, starts: Integers, ends: Integers, keys: Keys) -> tuple[Integers, Flags]:
        """The numbers between these ascending offsets, and which of them are none or do not follow their key.

        The last axis runs along `keys`.
        """
        words = self.words(starts - _KEY_BYTES, 3).reshape(*starts.shape, 3)
        wrong = words[..., 0] ^ keys.words[0]
        wrong &= keys.masks[0]
        wrong |= (words[..., 1] ^ keys.words[1]) & keys.masks[1]
        bad = wrong != 0
        numbers, unread = _short_numbers(words[..., 2], ends - starts)
        if (rest := (unread & ~bad).ravel().nonzero()[0]).size:
            numbers.ravel()[rest], bad.ravel()[rest] = self._any_numbers(starts.take(rest), ends.take(rest))
        return numbers, bad

    def _any_numbers(self, starts: Integers, ends: Integers) -> tuple[Integers, Flags]:
        texts = self._slices(starts, ends)
        try:
            is_hex = self.octets.take(starts + 1, mode="clip") | 0x20 == ord("x")  # which Arrow would read
            return _without_gaps(texts.cast(pa.int64()), np.int64), is_hex
        except pa.ArrowInvalid:
            numeric = pc.match_substring_regex(texts, r"^-?\d{1,18}$")
            numbers = pc.if_else(numeric, texts, b"0").cast(pa.int64())
            return _without_gaps(numbers, np.int64), ~numeric.drop_null().to_numpy(zero_copy_only=False)

    def distinct(self, starts: Integers, ends: Integers) -> tuple[list[bytes], Integers]:
        """The distinct texts between these ascending offsets, and which of them stands at each."""
        encoded = self._slices(starts, ends).dictionary_encode()
        return encoded.dictionary.to_pylist(), _without_gaps(encoded.indices, np.int32).astype(np.int64)


def _short_numbers(words: Words, sizes: Integers) -> tuple[Integers, Flags]:
    """The numbers that begin these words, and which of them are not 1 to 8 digits. A step adds up neighbours."""
    spare = (8 - sizes).view(np.uint64)
    digits = words ^ ord("0") * _EACH_BYTE
    digits <<= spare << 3
    high = digits + (128 - 10) * _EACH_BYTE
    high |= digits
    high &= 128 * _EACH_BYTE
    for width, mask in ((1, 0x00FF_00FF_00FF_00FF), (2, 0x0000_FFFF_0000_FFFF), (4, 0xFFFF_FFFF)):
        digits *= (10**width << 8 * width) + 1
        digits >>= 8 * width
        digits &= mask
    return digits.view(np.int64), (high != 0) | (spare > 7)


def _without_gaps(numbers: Any, kind: type) -> Integers:
    return np.frombuffer(numbers.buffers()[1] or b"", kind, len(numbers))[::2]


@cache
def word(eight_bytes: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(eight_bytes, "little"))
