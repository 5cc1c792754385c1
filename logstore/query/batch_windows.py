"""Sorts a stored table of records one window of time after another, in little memory and without spilling.

Within a window each source's rows are in order, or nearly so. NumPy's stable sort merges such runs in a tenth of the
time that DuckDB takes to sort them, and is as right where a source steps backwards.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa

from logstore.query.failures import explained_batches
from logstore.query.session import Session

_WINDOW_ROWS = 1 << 20
_SAMPLED_ONE_IN = 1 << 10


def merged_chunks(session: Session, rows: str, order: str, chunk_rows: int) -> Generator[pa.RecordBatch, None, None]:
    """The result of the query `rows` by the column `order`, an integer that is never null, then `source_id, pos`."""

    def read(window: str) -> pa.Table:
        with session.sql(f"from ({rows}) where {window}").to_arrow_reader(chunk_rows) as batches:
            return pa.Table.from_batches(list(explained_batches(batches)), batches.schema).combine_chunks()

    with ThreadPoolExecutor(1) as reader:
        first, *others = _windows(session, rows, f'"{order}"')
        ahead = reader.submit(read, first)
        for window in others:
            table, ahead = ahead.result(), reader.submit(read, window)
            yield from _sorted_chunks(table, order, chunk_rows)
        yield from _sorted_chunks(ahead.result(), order, chunk_rows)


def _windows(session: Session, rows: str, time: str) -> list[str]:
    """Conditions that divide the rows by time, about evenly."""
    sample = f"select {time} from ({rows}) using sample {100 / _SAMPLED_ONE_IN} percent (bernoulli, 1)"
    is_bound = f"row_number() over (order by {time}) % {_WINDOW_ROWS // _SAMPLED_ONE_IN} = 0"
    bounds = sorted({bound for (bound,) in session.sql(f"from ({sample}) qualify {is_bound}").fetchall()})
    edges = ["true", *(f"{time} >= '{bound}'" for bound in bounds), "false"]
    return [f"{start} and not {end}" for start, end in pairwise(edges)]


def _sorted_chunks(table: pa.Table, order: str, chunk_rows: int) -> Iterator[pa.RecordBatch]:
    for rows in filter(len, table.to_batches()):
        times, source_ids, positions = (np.from_dlpack(rows.column(name)) for name in (order, "source_id", "pos"))
        by_place = np.argsort(source_ids * (positions.max() + 1) + positions, kind="stable")
        by_time = by_place[np.argsort(times[by_place], kind="stable")]
        indices = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(by_time.data)])  # imports no pandas
        for start in range(0, len(rows), chunk_rows):
            yield rows.take(indices[start : start + chunk_rows])
