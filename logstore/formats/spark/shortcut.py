"""A quicker way through a TaskEnd as Spark itself spells it.

Most of such a line is its list of accumulables, of which the tables need two numbers from each SQL entry. Those are
picked out of all lines at once, and the JSON parser gets the line without the list. A line that differs in any way
from the expected spelling is left to the plain parse.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Indices = NDArray[np.intp]
# A line's start and end. For a TaskEnd that may take the shortcut, also where its accumulables start and end, and
# their number in `Shortcut.sql_updates()`; for any other line, zeros.
Line = tuple[int, int, int, int, int]

_TASK_END = b'{"Event":"SparkListenerTaskEnd",'
_LIST_START = b',"Accumulables":['
_LIST_END = b']},"Task '
_SQL_ENTRY_END = b'"Metadata":"sql"}'
_NO_MEMORY_REPORT = re.compile(rb'\]\}(,"Task Executor Metrics":\{(?:"\w+":0,)*+"\w+":0\})')
_MAX_LINE_BYTES = 1 << 20

# A SQL entry is {"ID":1,"Name":"…","Update":"2","Value":"3","Internal":true,"Count Failed Values":true,"Metadata":"sql"}
_ID = b',{"ID":'
_UPDATE = b',"Update":"'
_VALUE = b'","Value'
_COMMAS_AFTER_UPDATE = 5


class Shortcut:
    """Finds the lines of several blocks, and then the SQL accumulator updates of their tasks."""

    def __init__(self) -> None:
        self._lists: list[memoryview] = []  # each TaskEnd's accumulables, up to the last SQL one

    def lines(self, data: bytes) -> list[Line]:
        lines, lists, view = [], self._lists, memoryview(data)
        find, rfind, holds = data.find, data.rfind, data.startswith
        intact = b"\0" not in data  # a crash leaves a run of NULs
        start, size = 0, len(data)
        while start < size:
            end = find(10, start)
            if end < 0:
                end = size
            line = (start, end, 0, 0, 0)
            if holds(_TASK_END, start) and end - start < _MAX_LINE_BYTES and intact:
                first = find(91, start, end) + 1
                last = find(93, first, end)
                # A second "[" is a list inside an entry, or another event written over the rest of this one.
                if first and holds(_LIST_START, first - 17) and holds(_LIST_END, last) and find(91, first, last) < 0:
                    line = (start, end, first, last, len(lists))
                    sql = rfind(_SQL_ENTRY_END, first, last)
                    lists.append(view[first : first if sql < 0 else sql + 17])
            lines.append(line)
            start = end + 1
        return lines

    def sql_updates(self) -> tuple[pa.Array, pa.Array, set[int]]:
        """For each numbered line a list of ids and a list of updates; then the numbers whose lists are no good."""
        lists = self._lists
        text = b",".join([b"", *filter(None, lists), bytes(len(_UPDATE))])
        sizes = np.fromiter(map(len, lists), np.intp, len(lists))
        bounds = np.concatenate([[0], np.cumsum(sizes + (sizes > 0))])
        octets = np.frombuffer(text, np.uint8)
        commas = np.flatnonzero(octets == ord(","))
        closing = np.concatenate([[0], np.flatnonzero(octets[commas[1:] - 1] == ord("}")) + 1])
        first, last = closing[:-1], closing[1:]  # of the commas before and after each entry
        odd = [commas[first[~_holds(text, commas[first], _ID)]]]

        is_sql = _holds(text, np.maximum(commas[last] - 8, 0), _SQL_ENTRY_END[-8:])
        first, last = first[is_sql], last[is_sql]
        starts = commas[first]
        before_update = np.maximum(last - _COMMAS_AFTER_UPDATE, first)
        update_starts, update_ends = commas[before_update], commas[before_update + 1] - 1
        ids, bad_ids = _integers(text, starts + len(_ID), commas[first + 1])
        updates, bad_updates = _integers(text, update_starts + len(_UPDATE), update_ends)
        spelled = _holds(text, update_starts, _UPDATE[:8]) & _holds(text, update_ends, _VALUE)
        odd.append(starts[bad_ids | bad_updates | ~spelled])

        offsets = pa.array(np.searchsorted(starts, bounds), pa.int32())
        odd_lines = np.searchsorted(bounds, np.concatenate(odd), side="right") - 1
        return pa.ListArray.from_arrays(offsets, ids), pa.ListArray.from_arrays(offsets, updates), {*odd_lines.tolist()}


def empty_memory_report(data: bytes, lines: list[Line]) -> bytes:
    """How this block's tasks spell executor metrics that are all zero, as they are under Spark's defaults."""
    reports = (_NO_MEMORY_REPORT.match(data, last) for _, _, first, last, _ in lines[:64] if first)
    return next((report[1] for report in reports if report), b"")


def _holds(text: bytes, offsets: Indices, expected: bytes) -> NDArray[np.bool_]:
    """Whether `expected`, of up to 8 bytes, stands at each offset."""
    words: Any = np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))
    found: NDArray[np.bool_] = words[offsets] & (256 ** len(expected) - 1) == int.from_bytes(expected, "little")
    return found


def _integers(text: bytes, starts: Indices, ends: Indices) -> tuple[pa.Array, NDArray[np.bool_]]:
    """The numbers between these offsets, and which of them are none."""
    # A string array over `text` itself, in which every other value, the gap between two numbers, is null.
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[0:-1:2], offsets[1::2], offsets[-1] = np.minimum(starts, ends), ends, len(text)
    buffers = [pa.py_buffer(b"\x55" * (len(starts) // 4 + 1)), pa.py_buffer(offsets), pa.py_buffer(text)]
    strings = pa.Array.from_buffers(pa.binary(), 2 * len(starts), buffers)
    bad = np.zeros(len(starts), np.bool_)
    try:
        numbers = strings.cast(pa.int64())
    except pa.ArrowInvalid:
        good = pc.match_substring_regex(strings, r"^-?\d{1,18}$")
        numbers = pc.if_else(good, strings, b"0").cast(pa.int64())
        bad = ~good.drop_null().to_numpy(zero_copy_only=False)
    return pa.array(np.frombuffer(numbers.buffers()[1], np.int64)[: 2 * len(starts) : 2]), bad
