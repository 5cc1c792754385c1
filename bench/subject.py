"""logstore as the benchmarks run it: the installed command, with default settings."""

import json
import os
import sys
from pathlib import Path

from bench.contest import Answer, Contender
from bench.processes import Command, Usage, output_of, run, summarise
from bench.setting import Bench

LOGSTORE = Path(sys.executable).with_name("logstore")


def store_in(folder: Path) -> Path:
    return folder / "store"


def logstore(folder: Path, *arguments: str | Path) -> Command:
    """A command on the store in `folder`."""
    return [LOGSTORE, *arguments, "--store", store_in(folder)]


def ask(folder: Path, sql: str) -> Answer:
    """The one row that `sql` gives on the store in `folder`."""
    (row,) = json.loads(output_of(logstore(folder, "query", sql, "--format", "json")))
    return dict(row)


def ingesting(logs: Path, sql: str, name: str = "logstore") -> Contender:
    """Ingests `logs` into a new store, and answers with `sql`."""
    return Contender(name, lambda folder: run(logstore(folder, "ingest", logs)), lambda folder: ask(folder, sql))


def ingest_runs(bench: Bench, logs: Path, runs: int) -> tuple[Usage, Path]:
    """Ingests `logs` into a new store `runs` times. The folder holds the last."""
    usages = []
    for _ in range(runs):
        folder = bench.scratch(logs.name)
        os.sync()
        usages.append(run(logstore(folder, "ingest", logs)))
    return summarise(usages), folder
