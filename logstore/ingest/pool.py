"""The local runner: this process and some children that import nothing of the caller's."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from logstore.ingest.task import Portion, Result, Task

_MAX_WORKERS_WITH_OWN_SHARE = 4  # with more, this process is busy enough handing out and committing
_PIPE_BYTES = 1 << 20


class WorkerDiedError(Exception):
    pass


class LocalPool:
    """With one worker, all runs in this process."""

    task_bytes = 64 << 20
    packed_bytes = 4 << 20
    splits_streams = True

    def __init__(self, workers: int) -> None:
        self.parallelism = workers
        self.capacity = 3 * workers + 1
        self._takes_own_share = workers <= _MAX_WORKERS_WITH_OWN_SHARE
        self._children = [_Child() for _ in range(workers - self._takes_own_share)]
        self._idle: SimpleQueue[_Child] = SimpleQueue()
        for child in self._children:
            self._idle.put(child)
        self._threads = ThreadPoolExecutor(max(len(self._children), 1))
        self._handed_out: list[Future[Iterable[Result]]] = []

    def submit(self, task: Task, segments: Path) -> Future[Iterable[Result]]:
        self._handed_out = [future for future in self._handed_out if not future.done()]
        # Each child has tasks waiting while this process runs this one, and perhaps decodes the next.
        depth = 3 if isinstance(task.pieces[0], Portion) else 2
        if not self._takes_own_share or len(self._handed_out) < depth * len(self._children):
            self._handed_out.append(self._threads.submit(self._run_in_child, task, segments))
            return self._handed_out[-1]
        from logstore.ingest.extract import run_task

        future: Future[Iterable[Result]] = Future()
        try:
            future.set_result(list(run_task(task, segments)))
        except Exception as error:
            future.set_exception(error)
        return future

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for child in self._children:
            child.kill()
        self._threads.shutdown()
        for child in self._children:
            child.reap()

    def _run_in_child(self, task: Task, segments: Path) -> Iterable[Result]:
        child = self._idle.get()
        try:
            return child.run(task, segments)
        finally:
            self._idle.put(child)


class _Child:
    def __init__(self) -> None:
        self._lock, self._killed = threading.Lock(), False
        self._process = _spawn()

    def run(self, task: Task, segments: Path) -> list[Result]:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((task, segments), self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            outcome: list[Result] | Exception = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self.reap()
            with self._lock:
                if not self._killed:
                    self._process = _spawn()
            raise WorkerDiedError(f"its worker ended with status {status}, perhaps for lack of memory") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def kill(self) -> None:
        with self._lock:
            self._killed = True
            self._process.kill()

    def reap(self) -> int:
        self._process.kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        return self._process.wait()


def _spawn() -> subprocess.Popen[bytes]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "logstore.ingest.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        pipesize=_PIPE_BYTES,
        process_group=0,  # Ctrl-C is for the parent alone
    )
