"""The three wide files, in which each run adds columns and row n holds the nth value of every series.

A thousand runs side by side do not fit in memory. So DuckDB renders each run's part of the rows, a chunk of rows at a
time, the chunks wait in a temporary file, and the rows are pasted together from one chunk of each run.
"""

import csv
import os
from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from logstore.formats.contract import Sql
from logstore.formats.simulator.runs import Run, column_prefixes

_CHUNK_ROWS = 256
_FRAG = "analysis_frag.csv"  # all numbers, of which a NaN is an empty cell

# A query whose `n` numbers the rows of each run from 0 -> file -> the columns that are its series.
_SERIES = {
    "SELECT *, step AS n FROM _simulator_steps": {
        _FRAG: "origin_milli origin_ratio origin_q124 bellman_milli bellman_ratio bellman_q124 origin bellman",
        "analysis_allo.csv": "used_nodes used_gpus used_gpu_milli total_gpus arrived_gpu_milli",
    },
    """SELECT source_id, event_index AS id, event, pod AS pod_name, num_running_pods AS cum_pod, event_number AS n
       FROM simulator_events""": {"analysis_cdol.csv": "id event pod_name cum_pod"},
}
SERIES_FILES = [name for files in _SERIES.values() for name in files]


class Spool:
    """The rows of one wide file. It takes each run's chunks in order, one run after another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._series: dict[int, Sequence[str]] = {}
        self._bounds: dict[int, array[int]] = {}

    def add(self, source_id: int, series: Sequence[str], rows: bytes) -> None:
        """`rows` is CSV without a last line feed."""
        if source_id not in self._series:
            self._series[source_id], self._bounds[source_id] = series, array("q", [self._file.tell()])
        self._file.write(rows)
        self._bounds[source_id].append(self._file.tell())

    def has_series(self, runs: Sequence[Run]) -> bool:
        return any(run.source_id in self._series for run in runs)

    def write(self, path: Path, runs: Sequence[Run]) -> None:
        """Writes those runs side by side, unless none has a series."""
        named = zip(runs, column_prefixes(runs), strict=True)
        prefixes = {run.source_id: prefix for run, prefix in named if run.source_id in self._series}
        if not prefixes:
            return
        self._file.flush()
        with path.open("w", encoding="utf-8", newline="") as file:
            head = [f"{prefix}-{name}" for source_id, prefix in prefixes.items() for name in self._series[source_id]]
            csv.writer(file, lineterminator="\n").writerow(head)
            file.flush()
            for index in range(max(len(self._bounds[source_id]) for source_id in prefixes) - 1):
                parts = [self._rows(source_id, index) for source_id in prefixes]
                height = max(map(len, parts))
                for source_id, rows in zip(prefixes, parts, strict=True):
                    rows += [b"," * (len(self._series[source_id]) - 1)] * (height - len(rows))
                file.buffer.write(b"\n".join(map(b",".join, zip(*parts, strict=True))) + b"\n")

    def _rows(self, source_id: int, index: int) -> list[bytes]:
        bounds = self._bounds[source_id][index : index + 2]
        return os.pread(self._file.fileno(), bounds[1] - bounds[0], bounds[0]).split(b"\n") if len(bounds) == 2 else []


def spool_series(sql: Sql, chosen: str, spools: Mapping[str, Spool]) -> None:
    """Adds the runs that meet the condition `chosen` to the spool of each file."""
    for numbered, files in _SERIES.items():
        query = _chunk_query(f"FROM ({numbered}) WHERE {chosen}", [series.split() for series in files.values()])
        for source_id, *chunks in sql(query).iter_rows():
            for name, chunk in zip(files, chunks, strict=True):
                if chunk["series"]:
                    rows = chunk["rows"].replace("nan", "") if name == _FRAG else chunk["rows"]
                    spools[name].add(source_id, chunk["series"].split(","), rows.encode())


def _chunk_query(numbered: str, files: Sequence[Sequence[str]]) -> str:
    """A row for each chunk of each run. A run has only those series that hold a value; `concat_ws` skips the rest."""
    present = ", ".join(f"count({name}) > 0 AS has_{name}" for series in files for name in series)
    chunks = []
    for series in files:
        names = ", ".join(f"if(has_{name}, '{name}', NULL)" for name in series)
        cells = ", ".join(f"if(has_{name}, concat({name}), NULL)" for name in series)
        rows = f"string_agg(concat_ws(',', {cells}), chr(10) ORDER BY n)"
        chunks.append(f"{{'series': any_value(concat_ws(',', {names})), 'rows': {rows}}}")
    return f"""
        WITH numbered AS MATERIALIZED ({numbered})
        SELECT source_id, {", ".join(chunks)}
        FROM numbered JOIN (SELECT source_id, {present} FROM numbered GROUP BY source_id) USING (source_id)
        GROUP BY source_id, n // {_CHUNK_ROWS}
        ORDER BY source_id, n // {_CHUNK_ROWS}"""
