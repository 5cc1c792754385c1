"""The lines of a stored block, as Arrow columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pyarrow as pa

from logstore.formats.contract import StoredLogs
from logstore.query.block_text import as_utf8, bom_size
from logstore.store.contents import Contents

Offsets = np.ndarray[Any, np.dtype[np.int64]]


def read_lines(stored: StoredLogs, row: Mapping[str, Any], columns: Sequence[str]) -> Iterator[pa.Table]:
    """Of a line past the size limit, the row has as much as the limit allows."""
    contents = cast(Contents, stored)
    source = contents.checkpoint(row["source_id"])
    for info in contents.stored_infos(source):
        if info.kind not in ("records", "oversize"):
            continue
        data = contents.block(source, info).data
        if len(data) == bom_size(data, info.pos):
            continue
        bounds = _line_bounds(data)
        arrays: dict[str, Any] = {}
        if "pos" in columns:
            arrays["pos"] = integers(bounds[:-1] + info.pos)
        if "line_number" in columns:
            arrays["line_number"] = integers(np.arange(info.first_line, info.first_line + len(bounds) - 1))
        if "text" in columns:
            text = as_utf8(data, info.pos, source.settings.encoding)
            arrays["text"] = _strings(text, bounds if text is data else _line_bounds(text))
        yield pa.Table.from_arrays(list(arrays.values()), list(arrays))


def split_lines(text: bytes) -> Any:
    """An Arrow array of the lines in what `as_utf8` gave."""
    return _strings(text, _line_bounds(text))


def integers(values: Any) -> Any:
    """NumPy's int64 as Arrow's, without the import of pandas that `pa.array` brings."""
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(np.ascontiguousarray(values).data)])


def _line_bounds(data: bytes) -> Offsets:
    """Where each line begins, and where one more would if the last has, or had, a line feed."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    bounds = np.empty(len(ends) + 1 + (not data.endswith(b"\n")), np.int64)
    bounds[-1] = len(data) + 1
    bounds[0] = 0
    bounds[1 : len(ends) + 1] = ends + 1
    return bounds


def _strings(text: bytes, bounds: Offsets) -> Any:
    offsets = (bounds - np.arange(len(bounds))).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets.data), pa.py_buffer(text.replace(b"\n", b""))]
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)
