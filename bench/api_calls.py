"""Prints the seconds that each call of the Python API takes: `python -m bench.api_calls STORE SCRATCH INPUT...`.

Each gets a newly opened store. Libraries are loaded beforehand, as they are in a notebook after its first cell.
"""

import json
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb  # noqa: F401
import pyarrow as pa
import pyarrow.dataset

import logstore
from bench.inputs.spark import app_id
from bench.inputs.text import NEEDLE


def calls(scratch: Path, inputs: list[str]) -> dict[str, Callable[[logstore.Store], object]]:
    owners = pa.table({"app_id": [app_id(0)], "owner": ["data"]})

    def join(store: logstore.Store) -> object:
        store.register("owners", owners)
        return store.sql("FROM spark_apps JOIN owners USING (app_id)").fetchall()

    return {
        "sql, select 1": lambda store: store.sql("SELECT 1").fetchall(),
        "sql, one application's tasks": lambda store: store.sql(
            "FROM spark_tasks WHERE app_id = ?", [app_id(0)]
        ).fetchall(),
        "register and join": join,
        "write": lambda store: store.write("FROM spark_stages", scratch / "stages.csv"),
        "ingest, nothing new": lambda store: store.ingest(inputs),
        "status": lambda store: store.status(),
        "tables": lambda store: store.tables(),
        "columns": lambda store: store.columns("spark_tasks"),
        "cat": lambda store: store.cat(),
        "grep": lambda store: store.grep(NEEDLE),
        "count_matches": lambda store: store.count_matches("ERROR"),
        "batches, logs": lambda store: store.batches("logs", size=10_000),
        "batches, xtc_datagrams": lambda store: store.batches("xtc_datagrams", size=1000),
        "batches, the first 1,000": lambda store: store.batches("xtc_datagrams", size=1000, max_events=1000),
        "export_duckdb": lambda store: store.export_duckdb(scratch / "stages.duckdb", "spark_stages"),
        "export": lambda store: store.export("simulator", scratch / "per-folder", per_folder=True),
    }


def seconds(path: str, call: Callable[[logstore.Store], object]) -> float:
    started = time.perf_counter()
    with logstore.open(path) as store:
        result = call(store)
        if isinstance(result, Iterator):
            deque(result, maxlen=0)
    return time.perf_counter() - started


if __name__ == "__main__":
    path, scratch, *inputs = sys.argv[1:]
    print(json.dumps({name: seconds(path, call) for name, call in calls(Path(scratch), inputs).items()}))
