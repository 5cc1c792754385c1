"""How long a person waits for a short command."""

import json
import statistics
import sys

from bench.contest import check_agreement
from bench.inputs.spark import app_id, many_tasks, one_log, small_applications
from bench.processes import Command, latency, output_of, run
from bench.setting import GB, Bench, size_of
from bench.subject import LOGSTORE, ask, ingest_runs, logstore
from bench.tables import Table, megabytes, note, times

_ASK_DUCKDB = """
import duckdb, json, sys
result = duckdb.connect(sys.argv[1], read_only=True).sql(sys.argv[2])
print(json.dumps(dict(zip(result.columns, result.fetchall()[0]))))
"""


def start_up(bench: Bench) -> None:
    """--help, and ingesting a 1 MB log"""
    table = Table("", "s", "Baseline", "Baseline s", "Ratio")
    _row(bench, table, "logstore --help", [LOGSTORE, "--help"], "import typer", [sys.executable, "-c", "import typer"])
    log = small_applications(bench, 1, copies=4)
    seconds = [run(logstore(bench.scratch("new"), "ingest", log), watch=False).seconds for _ in range(_repeats(bench))]
    table.row(f"Ingest {megabytes(size_of(log))} MB into a new store", statistics.median(seconds), None, None, None)


def stage_totals(bench: Bench) -> None:
    """One stage's totals from the 2 GB log, against Python asking DuckDB's own file"""
    _, folder = ingest_runs(bench, one_log(bench, bench.scaled(2 * GB)), 1)
    database = folder / "tasks.duckdb"
    run(logstore(folder, "export", "duckdb", "-o", database, "spark_tasks"))
    stage = ask(folder, "SELECT arg_max(stage_id, (num_completed_tasks, stage_id)) AS id FROM spark_stages")["id"]
    totals = "SELECT sum(executor_run_time_ms)::BIGINT AS run_time_ms, sum(shuffle_write_bytes)::BIGINT AS written"
    queries = {name: f"{totals} FROM {name} WHERE stage_id = {stage}" for name in ("spark_stages", "spark_tasks")}
    peer: Command = [sys.executable, "-c", _ASK_DUCKDB, database, queries["spark_tasks"]]
    table = Table("", "s", "Baseline", "Baseline s", "Ratio")
    for name, query in queries.items():
        _row(bench, table, f"From {name}", logstore(folder, "query", query), "DuckDB, summing its task table", peer)
    check_agreement(
        {"DuckDB": json.loads(output_of(peer))} | {name: ask(folder, query) for name, query in queries.items()}
    )


def big_store(bench: Bench) -> None:
    """Queries on 10 million tasks in 1,000 applications, against `select 1`"""
    count = bench.scaled(1000)
    usage, folder = ingest_runs(bench, many_tasks(bench, count, 10_000), 1)
    held = ask(folder, "SELECT count(*) AS applications, sum(num_tasks)::BIGINT AS tasks FROM spark_apps")
    note(f"Ingested {held['tasks']:,} tasks in {usage.seconds:.1f} s, with a peak RSS of {megabytes(usage.rss)} MB.")
    table = Table("", "s", "Baseline", "Baseline s", "Ratio")
    for name, query in (
        ("The stages of one application", f"SELECT * FROM spark_stages WHERE app_id = '{app_id(count // 2)}'"),
        ("All applications with their totals", "SELECT * FROM spark_apps"),
    ):
        _row(bench, table, name, logstore(folder, "query", query), "select 1", logstore(folder, "query", "select 1"))
    listed = ask(folder, "SELECT count(DISTINCT app_id) AS applications, count(*) AS tasks FROM spark_tasks")
    check_agreement({"spark_apps": held, "spark_tasks": listed, "the input": {"applications": count}})


def _row(bench: Bench, table: Table, name: str, command: Command, baseline_name: str, baseline: Command) -> None:
    pairs = [(latency(command, 1), latency(baseline, 1)) for _ in range(_repeats(bench))]
    seconds, baseline_seconds = map(statistics.median, zip(*pairs, strict=True))
    table.row(name, f"{seconds:.3f}", baseline_name, f"{baseline_seconds:.3f}", times(seconds / baseline_seconds))


def _repeats(bench: Bench) -> int:
    """Short commands vary more, and cost little."""
    return 2 * bench.runs + 1


WORKLOADS = {"start-up": start_up, "stage-totals": stage_totals, "big-store": big_store}
