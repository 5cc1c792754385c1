"""Helpers that tests of several parts share."""

import json
import math
import os
import sys
import time
from pathlib import Path

from logstore.store.layout import Layout
from logstore.store.snapshot import Snapshot

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
SPARK_CASES = DATA / "spark"
COMMAND = [sys.executable, "-m", "logstore"]

# These may differ between two stores that hold the same logs.
_INCIDENTAL = {"source_id", "updated_at", "mtime", "file_bytes"}


def check_case(case, store):
    """Ingests a folder's `log/` and holds the tables against its `expected.json`, in which "*" matches anything."""
    store.ingest([case / "log"])
    for check in json.loads((case / "expected.json").read_text(encoding="utf-8"))["checks"]:
        rows = [list(row) for row in store.sql(check["sql"]).fetchall()]
        assert len(rows) == len(check["rows"]), check["name"]
        for row, expected in zip(rows, check["rows"], strict=True):
            assert [e if _same(c, e) else c for c, e in zip(row, expected, strict=True)] == expected, check["name"]


def _same(cell, expected):
    if isinstance(expected, float) and isinstance(cell, int | float):
        return math.isclose(cell, expected, rel_tol=1e-6)
    return expected == "*"


def dump(store, tables):
    """The rows of these tables, in a form that is equal for two stores that hold the same logs."""
    dumped = {}
    for table in tables:
        relation = store.sql(f"from {table}")
        kept = [index for index, name in enumerate(relation.columns) if name not in _INCIDENTAL]
        dumped[table] = sorted(repr([row[index] for index in kept]) for row in relation.fetchall())
    return dumped


def lines_of(store):
    """Every line in the store, sorted."""
    return sorted(text for (text,) in store.sql("select text from lines").fetchall())


def states(store):
    """Each source's file name and state, oldest source first."""
    return store.sql(
        "select parse_filename(path, false, 'forward_slash'), state from checkpoints order by source_id"
    ).fetchall()


def log_lines(first, count):
    """log4j lines that all differ."""
    return "".join(
        f"2026-03-04 10:{n // 60 % 60:02}:{n % 60:02},{n % 1000:03} INFO [main] app.Job: step {n} {n * 7919:040x}\n"
        for n in range(first, first + count)
    ).encode()


def stray_files(store):
    """What lies in the store's folder although no commit names it."""
    with Snapshot(Layout(store.path)) as snapshot:
        live = {segment.name for segment in snapshot.segments()}
    return sorted({file.name for file in (store.path / "segments").iterdir()} - live) + list(
        store.path.glob("scratch/*")
    )


def without_privileges(command):
    """The command, bound by file permissions even if the tests run as root."""
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command] if os.geteuid() == 0 else command


def wait_until(condition, patience_s=120):
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value
