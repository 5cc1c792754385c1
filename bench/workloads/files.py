"""Very many small logs."""

import sys

from bench.contest import check_agreement
from bench.inputs.text import LINES_PER_SMALL_LOG, small_logs
from bench.processes import Command, latency
from bench.setting import Bench
from bench.subject import ask, ingest_runs, logstore, store_in
from bench.tables import Table, megabytes, times

_WALK = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        os.stat(os.path.join(folder, name))
"""


def files(bench: Bench) -> None:
    """10,000 and 100,000 small logs: the first run, a second with nothing new, and counting one log's rows"""
    first_runs = Table("Logs", "s", "ms / log", "Peak RSS MB", "Peak PSS MB", "Open files", "Segment files")
    later, records = {}, {}
    for count in sorted({1, bench.scaled(10_000), bench.scaled(100_000)}):
        logs = small_logs(bench, count)
        usage, folder = ingest_runs(bench, logs, 1)
        segments = sum(path.is_file() for path in (store_in(folder) / "segments").rglob("*"))
        memory = megabytes(usage.rss), megabytes(usage.pss)
        first_runs.row(count, usage.seconds, 1000 * usage.seconds / count, *memory, usage.open_files, segments)

        path = str(max(max(logs.iterdir()).iterdir())).replace("'", "''")
        of_one = f"SELECT count(*) AS of_one FROM logs WHERE path = '{path}'"
        commands: tuple[Command, ...] = (
            logstore(folder, "ingest", logs),
            [sys.executable, "-c", _WALK, logs],
            logstore(folder, "query", of_one),
        )
        later[count] = [latency(command, bench.runs) for command in commands]
        records[count] = ask(folder, f"SELECT ({of_one}) AS of_one, count(*) AS records FROM logs")

    table = Table("Logs", "Second run s", "Bare walk s", "(Second run - start-up) / walk", "One path s", "/ one log")
    start_up, _, least = later[1]
    for count, (again, walk, one_path) in later.items():
        table.row(count, again, walk, times((again - start_up) / walk), one_path, times(one_path / least))
    for count, found in records.items():
        written = {"of_one": LINES_PER_SMALL_LOG, "records": count * LINES_PER_SMALL_LOG}
        check_agreement({"the input": written, "logstore": found})


WORKLOADS = {"files": files}
