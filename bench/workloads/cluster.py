"""What an ingest on Spark costs the driver, and so how many executor cores one driver can keep busy."""

import importlib.util
import json
import os
import shutil
import statistics
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from bench.contest import check_agreement
from bench.inputs.spark import one_log, small_applications
from bench.processes import output_of
from bench.setting import GB, Bench, size_of
from bench.subject import ask, ingest_runs, store_in
from bench.tables import Table, note

_MASTER = "local-cluster[2,1,1024]"
_ANSWER = "SELECT count(*) AS tasks, sum(executor_run_time_ms)::BIGINT AS run_time_ms FROM spark_tasks"
_SIDES = ("python", "jvm", "executors")


def cluster(bench: Bench) -> None:
    """The driver's CPU seconds per GB of log, with executors that are processes of their own"""
    if not (importlib.util.find_spec("pyspark") and shutil.which("java")):
        note("Skipped: it needs PySpark and Java.")
        return
    table = Table("CPU s per GB", "GB", "Driver's Python", "Driver's JVM", "Executors' Python", "Cores kept busy")
    for name, logs in (
        ("One plain log", one_log(bench, bench.scaled(2 * GB))),
        ("Logs of 360 KB", small_applications(bench, bench.scaled(5000))),
    ):
        folder, gigabytes = bench.scratch("cluster"), size_of(logs) / GB
        runs = json.loads(output_of([sys.executable, "-m", __name__, logs, store_in(folder), str(bench.runs)]))
        check_agreement({"on Spark": ask(folder, _ANSWER), "local": ask(ingest_runs(bench, logs, 1)[1], _ANSWER)})
        python, jvm, executors = (statistics.median(run[side] for run in runs) / gigabytes for side in _SIDES)
        table.row(name, gigabytes, python, jvm, executors, round(executors / max(python, jvm)))
    note(
        "Cores kept busy: by a driver with one core for Python and one for its JVM, which also runs the master here. "
        "Spark's start, a first ingest and the JVM's compiler threads are not counted."
    )


def _drive(logs: Path, store: Path, runs: int) -> list[dict[str, float]]:
    """Runs as the driver, and gives each run's CPU seconds by side."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    from pyspark.sql import SparkSession

    import logstore

    spent = []
    builder = SparkSession.builder.master(_MASTER).config("spark.ui.enabled", "false")
    lasting_compilers = "-XX:-UseDynamicNumberOfCompilerThreads"
    with builder.config("spark.driver.extraJavaOptions", lasting_compilers).getOrCreate() as session:
        for _ in range(1 + runs):
            shutil.rmtree(store, ignore_errors=True)
            before = _cpu_seconds()
            logstore.open(store).ingest([logs], spark=session)
            spent.append({side: after - before[side] for side, after in _cpu_seconds().items()})
    return spent[1:]


def _cpu_seconds() -> dict[str, float]:
    python = psutil.Process()
    (jvm,) = python.children()
    workers = filter(_is_worker, jvm.children(recursive=True))
    compiling = sum(thread.user_time + thread.system_time for thread in jvm.threads() if _is_compiler(thread.id))
    return dict(zip(_SIDES, (_spent(python), _spent(jvm) - compiling, sum(map(_spent, workers))), strict=True))


def _spent(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def _is_worker(process: psutil.Process) -> bool:
    with suppress(psutil.Error):  # Spark also runs short commands, which may have ended
        return "pyspark.daemon" in process.cmdline()
    return False


def _is_compiler(thread_id: int) -> bool:
    with suppress(OSError):  # only Linux tells
        return "CompilerThre" in Path(f"/proc/{thread_id}/comm").read_text()
    return False


WORKLOADS = {"cluster": cluster}

if __name__ == "__main__":
    print(json.dumps(_drive(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))))
