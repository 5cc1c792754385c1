"""Running a command as a whole process, and measuring it with all of its children."""

import os
import resource
import shlex
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

Command = Sequence[str | Path]

_SAMPLE_SECONDS = 0.05
_SAMPLES_PER_SURVEY = 4  # listing children and reading PSS take milliseconds, which the measured job would feel
_IMPORT_PATH = {"PYTHONPATH": str(Path(__file__).parents[1])}


class BenchError(Exception):
    """A command failed or answers disagree, so the figures mean nothing."""


@dataclass
class Usage:
    """What a process tree took. Memory and open files are the peaks of sums over the tree."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    rss: int = 0  # counts shared libraries once for each process
    pss: int = 0  # counts them once
    open_files: int = 0


def run(command: Command, *, stdout: Path | None = None, watch: bool = True) -> Usage:
    """Runs `command` to its end. Without `watch` it is only timed, which suits those that take milliseconds."""
    with tempfile.TemporaryFile() as errors, open(stdout or os.devnull, "wb") as output:
        cpu_before, started = _children_cpu(), time.perf_counter()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=os.environ | _IMPORT_PATH
        )
        with process, watching(process.pid) if watch else nullcontext(Usage()) as usage:
            process.wait()
            usage.seconds, usage.cpu_seconds = time.perf_counter() - started, _children_cpu() - cpu_before
        if process.returncode:
            errors.seek(0)
            said = errors.read()[-2000:].decode(errors="replace")
            raise BenchError(f"{shlex.join(map(str, command))} exited with {process.returncode}:\n{said}")
    return usage


def output_of(command: Command) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        run(command, stdout=Path(file.name), watch=False)
        return file.read()


def latency(command: Command, runs: int) -> float:
    """The median seconds of a short command."""
    return statistics.median(run(command, watch=False).seconds for _ in range(runs))


def summarise(usages: Sequence[Usage]) -> Usage:
    """The median times and the highest peaks of several runs."""
    return Usage(
        statistics.median(usage.seconds for usage in usages),
        statistics.median(usage.cpu_seconds for usage in usages),
        max(usage.rss for usage in usages),
        max(usage.pss for usage in usages),
        max(usage.open_files for usage in usages),
    )


@contextmanager
def watching(pid: int) -> Iterator[Usage]:
    """Keeps the peaks of the tree under `pid` in the `Usage` that it yields."""
    usage, done = Usage(), threading.Event()
    thread = threading.Thread(target=_watch, args=(psutil.Process(pid), usage, done))
    thread.start()
    try:
        yield usage
    finally:
        done.set()
        thread.join()


def _watch(root: psutil.Process, usage: Usage, done: threading.Event) -> None:
    tree, samples = [root], 0
    while not done.wait(_SAMPLE_SECONDS):
        survey = samples % _SAMPLES_PER_SURVEY == 0
        samples += 1
        if survey:
            with suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
        rss = pss = open_files = 0
        for process in tree:
            with suppress(psutil.Error):  # it has ended since the survey
                rss += process.memory_info().rss
                if survey:
                    pss += getattr(process.memory_full_info(), "pss", 0)  # only Linux has it
                    open_files += process.num_fds()
        usage.rss, usage.pss = max(usage.rss, rss), max(usage.pss, pss)
        usage.open_files = max(usage.open_files, open_files)


def _children_cpu() -> float:
    spent = resource.getrusage(resource.RUSAGE_CHILDREN)
    return spent.ru_utime + spent.ru_stime
