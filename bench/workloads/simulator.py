"""The scheduler simulator's logs, from files to the files of its analysis script."""

import csv
from pathlib import Path

from bench.contest import Answer, check_agreement
from bench.inputs.simulator import experiment
from bench.processes import run, summarise
from bench.setting import Bench, size_of
from bench.subject import ingest_runs, logstore
from bench.tables import Table, megabytes

_NODES = 2000  # which makes a log of 9 MB, as in the simulator's published experiments


def simulator(bench: Bench) -> None:
    """200 MB and 2 GB of simulator logs, ingested and exported"""
    table = Table("Input MB", "Runs", "MB/s", "Ingest s", "Export s", "Ingest RSS MB", "Export RSS MB", "Peak PSS MB")
    answers = []
    for num_runs, repeats in ((bench.scaled(22), bench.runs), (bench.scaled(220), 1)):
        logs = experiment(bench, num_runs, _NODES)
        ingest, folder = ingest_runs(bench, logs, repeats)
        command = logstore(folder, "export", "simulator", "-o", folder / "out")
        export = summarise([run(command) for _ in range(repeats)])
        table.row(
            *(megabytes(size_of(logs)), num_runs, megabytes(size_of(logs) / (ingest.seconds + export.seconds))),
            *(ingest.seconds, export.seconds),
            *map(megabytes, (ingest.rss, export.rss, max(ingest.pss, export.pss))),
        )
        answers.append({"the input": _in_logs(logs), "the export": _in_export(folder / "out")})
    for pair in answers:
        check_agreement(pair)


def _in_logs(logs: Path) -> Answer:
    failed = [log.read_bytes().count(b"] failed to schedule") for log in logs.rglob("*.log")]
    return {"runs": len(failed), "unscheduled": sum(failed), "failed_events": sum(failed)}


def _in_export(out: Path) -> Answer:
    rows = list(csv.DictReader((out / "analysis.csv").read_text().splitlines()))
    with (out / "analysis_cdol.csv").open("rb") as events:
        failed = sum(line.count(b",failed,") for line in events)
    return {"runs": len(rows), "unscheduled": sum(int(row["unscheduled"]) for row in rows), "failed_events": failed}


WORKLOADS = {"simulator": simulator}
