"""Helpers that tests of several parts share."""

import json
import math
import sys
from pathlib import Path

DATA = Path(__file__).parent / "data"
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
