"""Building events from the streams of one LCLS-II run, and handing them out in batches."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from bench.contest import check_agreement
from bench.inputs.xtc2 import EIGHTHS, num_datagrams, write_run
from bench.processes import Usage, run, summarise
from bench.setting import Bench, size_of
from bench.subject import logstore, store_in
from bench.tables import Table, megabytes, note

EVENTS = 1_000_000

_BATCH_CALLS = (
    ("xtc_datagrams", {}),
    ("xtc_datagrams", {"size": 20_000}),
    ("xtc_datagrams", {"size": 1000}),
    ("xtc_datagrams", {"size": 20_000, "columns": ["timestamp", "source_id", "pos"]}),
    ("xtc_events", {"size": 20_000}),
)

# Timed inside the process: a program that reads batches has its libraries loaded already.
_READ_BATCHES = """
import json, sys, time
import duckdb, numpy, pyarrow.compute
import logstore

started, events = time.perf_counter(), 0
for batch in logstore.open(sys.argv[1]).batches(sys.argv[2], **json.loads(sys.argv[3])):
    events += int(batch.schema.metadata[b"num_events"])
print(json.dumps({"seconds": time.perf_counter() - started, "events": events}))
"""


def xtc2(bench: Bench) -> None:
    """Eight smd streams of mixed rates: ingest, count the events, read them in batches"""
    num_events = bench.scaled(EVENTS)
    files = bench.input(f"xtc2-{num_events}", lambda folder: write_run(folder, num_events))
    note(
        f"Input: {megabytes(size_of(files))} MB in {len(EIGHTHS)} streams, "
        f"{num_events:,} events in {num_datagrams(num_events):,} datagrams."
    )
    table = Table("", "Events/s", "s", "Peak RSS MB")
    answers = {"the input": {"events": num_events}}
    usages = []
    for _ in range(bench.runs):
        folder = bench.scratch("xtc2")
        usage, answers["xtc_events"] = _ingest_and_count(files, folder)
        usages.append(usage)
    usage = summarise(usages)
    table.row("Ingest, then count xtc_events", round(num_events / usage.seconds), usage.seconds, megabytes(usage.rss))
    # The calls take turns, so that none has all the runs in which the machine is still busy with the ingest.
    rounds = [[_read_batches(folder, *call) for call in _BATCH_CALLS] for _ in range(bench.runs)]
    for (name, options), results in zip(_BATCH_CALLS, zip(*rounds, strict=True), strict=True):
        title = f"batches({', '.join([name, *(f'{key}={value}' for key, value in options.items())])})"
        usage, answers[title] = summarise([usage for usage, _ in results]), results[-1][1]
        table.row(title, round(num_events / usage.seconds), usage.seconds, megabytes(usage.rss))
    check_agreement(answers)


def _read_batches(folder: Path, name: str, options: Mapping[str, object]) -> tuple[Usage, dict[str, int]]:
    command = [sys.executable, "-c", _READ_BATCHES, str(store_in(folder)), name, json.dumps(options)]
    rss = run(command, stdout=folder / "batches.json").rss
    result = json.loads((folder / "batches.json").read_bytes())
    return Usage(result["seconds"], rss=rss), {"events": result["events"]}


def _ingest_and_count(files: Path, folder: Path) -> tuple[Usage, dict[str, int]]:
    ingest = run(logstore(folder, "ingest", files))
    query = logstore(folder, "query", "select count(*) as events from xtc_events", "--format", "json")
    count = run(query, stdout=folder / "count.json")
    (answer,) = json.loads((folder / "count.json").read_bytes())
    return Usage(ingest.seconds + count.seconds, rss=max(ingest.rss, count.rss)), answer


WORKLOADS = {"xtc2": xtc2}
