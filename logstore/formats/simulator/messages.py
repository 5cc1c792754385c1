"""The lines of some blocks as columns: where each stands, its time and its logrus message."""

import codecs
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logstore.model import Block

Rows = NDArray[np.intp]

_TIME_KEY = b'time="'
_MESSAGE_KEY = b'" level=info msg='
_LONGEST_TIME = len("2027-01-02T15:06:22.123456789+08:00")


class Messages:
    """Text is binary here, because a log need not be valid UTF-8. The patterns that pick lines only match ASCII."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        data = b"".join(block.data for block in blocks)
        self._buffer = pa.py_buffer(data)
        octets = np.frombuffer(data, np.uint8)
        sizes = np.array([len(block.data) for block in blocks])
        block_ends = np.cumsum(sizes)
        is_bound = np.concatenate(([True], octets == ord("\n")))
        is_bound[block_ends] = True
        bounds = np.flatnonzero(is_bound)
        starts = bounds[:-1].copy()

        self.block: Rows = np.searchsorted(block_ends, starts, side="right")
        self.source_id = np.array([block.source_id for block in blocks])[self.block]
        self.pos = starts + (np.array([block.pos for block in blocks]) - block_ends + sizes)[self.block]
        self.terminated = octets[bounds[1:] - 1] == ord("\n")

        lines = self._between(bounds).view(pa.large_string())
        ends = starts + _numbers(pc.binary_length(pc.ascii_rtrim_whitespace(lines)))
        key = _numbers(pc.find_substring(lines, _MESSAGE_KEY.decode()))
        logged = key >= 0
        key += starts
        for row in np.flatnonzero(self.pos == 0):
            starts[row] += len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8, starts[row])
        self._starts, self._ends = starts, ends

        time_starts = starts + len(_TIME_KEY)
        timed = logged & (time_starts <= key) & (key <= time_starts + _LONGEST_TIME)
        self.ts = _parse_times(self._spans(np.where(timed, time_starts, starts), np.where(timed, key, starts)))

        def holds(at: Rows, character: str) -> NDArray[np.bool_]:
            return np.asarray(octets.take(at, mode="clip") == ord(character))

        first = np.where(logged, key + len(_MESSAGE_KEY), starts)
        opened = logged & (first < ends) & holds(first, '"')
        first += opened
        closed = opened & (first < ends) & holds(ends - 1, '"')
        last = ends - closed
        last -= 2 * (closed & holds(last - 2, "\\") & holds(last - 1, "n"))
        self.whole = closed | ~opened  # a cut message may look like a shorter one
        self.text = self._spans(first, last)

    def __len__(self) -> int:
        return len(self.pos)

    def lines(self, rows: Rows) -> Any:
        """Those lines as they stand in the log, without their ends. `rows` must ascend."""
        return self._spans(self._starts[rows], self._ends[rows])

    def _spans(self, starts: Rows, ends: Rows) -> Any:
        bounds = np.concatenate(([0], np.column_stack((starts, ends)).ravel()))
        return self._between(bounds).take(np.arange(1, len(bounds), 2))

    def _between(self, bounds: Rows) -> Any:
        offsets = pa.py_buffer(bounds.astype(np.int64, copy=False))
        buffers: list[Any] = [None, offsets, self._buffer]
        return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)


def _numbers(array: Any) -> Rows:
    return np.array(array, np.intp)


def _parse_times(spellings: Any) -> Any:
    """RFC 3339 times, to the second. Hundreds of lines share each, so only the distinct ones are parsed."""
    encoded = spellings.dictionary_encode()
    seconds = pc.replace_substring_regex(encoded.dictionary, r"\.\d+", "").view(pa.large_string())
    times = pc.strptime(seconds, format="%Y-%m-%dT%H:%M:%S%z", unit="us", error_is_null=True)
    return times.cast(pa.timestamp("us")).take(encoded.indices)
