"""The rows that task events give: one for each task, their sums by stage, and executors' peak memory."""

import re
import struct
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import astuple

from logstore.formats.arrow import schema
from logstore.formats.secrets import mask
from logstore.formats.spark.stored import PEAKS, STORED, SUMMED_METRICS, TASKS, TOTALS
from logstore.formats.spark.task_events import NO_MEMORY, EndReason, Memory, TaskEnd, TaskInfo, TaskStart

# A task is packed into 64-bit integers as soon as it is parsed; its texts are numbers of a place and an outcome.
_FIELDS = (
    *("source_id", "pos", "stretch", "stage_id", "stage_attempt", "task_id", "task_index", "task_attempt"),
    *("launch_time", "finish_time", "fetch_time", "speculative", "started", "place", "outcome", "updates"),
    *("peak_execution_memory_bytes", *SUMMED_METRICS),
)
_pack = struct.Struct(f"{len(_FIELDS)}q").pack

_PLACE = ("executor_id", "host", "locality")
_OUTCOME = ("status", "end_reason", "error_class", "error")
Outcome = tuple[str, str | None, str | None, str | None]
_SUCCESS, _RUNNING = 0, 1
_KILLED_REASONS = ("TaskKilled", "TaskCommitDenied")
_UNENDED = EndReason("")
_INTEGER = re.compile(r"-?[0-9]{1,19}")


class Tasks:
    """Collects task events, a block at a time. `ids` and `updates` are the lists that `end` may refer to by number."""

    def __init__(self, ids: pa.Array, updates: pa.Array) -> None:
        self._rows: list[bytes] = []
        self._places: dict[tuple[str, str, str], int] = {}
        self._outcomes: dict[Outcome, int] = {("SUCCESS", "Success", None, None): 0, ("RUNNING", None, None, None): 1}
        self._given_lists = (ids, updates)
        self._ids: list[list[int]] = []
        self._updates: list[list[int]] = []
        self._peaks: list[tuple[Any, ...]] = []
        self._source_id = self._pos = self._stretch = self._block_start = 0
        self._starts: dict[int, tuple[int, int, TaskStart]] = {}
        self._reports: defaultdict[str, list[Memory]] = defaultdict(list)

    def start_block(self, source_id: int, pos: int) -> None:
        self._source_id, self._pos, self._block_start = source_id, pos, len(self._rows)
        self.split_totals()

    def split_totals(self) -> None:
        """Later tasks are not summed with earlier ones: a job that joins a running stage counts only the later."""
        self._stretch += 1

    def start(self, pos: int, event: TaskStart) -> None:
        task_id = event.task_info.task_id
        if task_id in self._starts:
            self._add_running(*self._starts[task_id])
        self._starts[task_id] = (pos, self._stretch, event)

    def end(self, pos: int, event: TaskEnd, lists: int | None = None) -> None:
        info = event.task_info
        if lists is None:
            lists = self._add_lists(info)
        if event.task_end_reason.reason == "Success":
            outcome = _SUCCESS
        else:
            outcome = self._outcomes.setdefault(_outcome(event.task_end_reason, info), len(self._outcomes))
        if event.task_executor_metrics is not NO_MEMORY:
            self._reports[info.executor_id].append(event.task_executor_metrics)
        self._add(pos, self._stretch, event, self._starts.pop(info.task_id, None) is not None, outcome, lists)

    def report_memory(self, executor_id: str, memory: Memory) -> None:
        self._reports[executor_id].append(memory)

    def end_block(self) -> list[int]:
        """Adds the tasks that did not end in the block, and gives the first and last time of its tasks."""
        for start in self._starts.values():
            self._add_running(*start)
        for executor_id, reports in self._reports.items():
            peaks = [*map(max, zip(*map(astuple, reports), strict=True))]
            if any(peaks):
                self._peaks.append((self._source_id, self._pos, *peaks, executor_id))
        self._starts.clear()
        self._reports.clear()
        if len(self._rows) == self._block_start:
            return []
        self._rows[self._block_start :] = [b"".join(self._rows[self._block_start :])]
        launch = _FIELDS.index("launch_time")
        times = _matrix(self._rows[-1])[:, launch : launch + 2]
        times = times[times > 0]
        return [int(times.min()), int(times.max())] if times.size else []

    def tables(self) -> dict[str, pa.Table]:
        tables = {}
        if self._peaks:
            tables[PEAKS] = pa.table([*zip(*self._peaks, strict=True)], schema=schema(STORED[PEAKS]))
        if self._rows:
            columns: dict[str, Any] = dict(zip(_FIELDS, _matrix(b"".join(self._rows)).T.copy(), strict=True))
            finish, fetch = columns["finish_time"], columns["fetch_time"]
            columns["shuffle_read_bytes"] += columns["shuffle_remote_read_bytes"]
            columns["duration_ms"] = np.where(finish > 0, finish - columns["launch_time"], 0)
            columns["getting_result_time_ms"] = np.where((fetch > 0) & (finish > 0), finish - fetch, 0)
            tables[TOTALS] = self._totals(columns)
            tables[TASKS] = self._tasks(columns)
        return tables

    def _add(self, pos: int, stretch: int, event: TaskEnd, started: bool, outcome: int, lists: int) -> None:
        info, metrics, places = event.task_info, event.task_metrics, self._places
        read, write = metrics.shuffle_read_metrics, metrics.shuffle_write_metrics
        place = places.setdefault((info.executor_id, info.host, info.locality), len(places))
        # The order is that of `_FIELDS`. CPython passes up to 30 arguments without building a list.
        self._rows.append(
            _pack(
                *(self._source_id, pos, stretch, event.stage_id, event.stage_attempt_id, info.task_id, info.index),
                *(info.attempt, info.launch_time, info.finish_time, info.getting_result_time, info.speculative),
                *(started, place, outcome, lists, metrics.peak_execution_memory, metrics.executor_run_time),
                *(metrics.executor_cpu_time, metrics.executor_deserialize_time, metrics.result_serialization_time),
                *(metrics.jvm_gc_time, metrics.result_size, metrics.memory_bytes_spilled, metrics.disk_bytes_spilled),
                *(metrics.input_metrics.bytes_read, metrics.input_metrics.records_read),
                *(metrics.output_metrics.bytes_written, metrics.output_metrics.records_written),
                *(read.local_bytes_read, read.remote_bytes_read, read.total_records_read, read.fetch_wait_time),
                *(write.shuffle_bytes_written, write.shuffle_records_written, write.shuffle_write_time),
            )
        )

    def _add_running(self, pos: int, stretch: int, start: TaskStart) -> None:
        unended = TaskEnd(
            stage_id=start.stage_id,
            stage_attempt_id=start.stage_attempt_id,
            task_end_reason=_UNENDED,
            task_info=start.task_info,
        )
        self._add(pos, stretch, unended, True, _RUNNING, self._add_lists(start.task_info))

    def _add_lists(self, info: TaskInfo) -> int:
        ids, updates = [], []
        for entry in info.accumulables:
            if entry.metadata == "sql" and (update := _long(entry.update)) is not None:
                ids.append(entry.id)
                updates.append(update)
        self._ids.append(ids)
        self._updates.append(updates)
        return len(self._given_lists[0]) + len(self._ids) - 1

    def _tasks(self, columns: dict[str, Any]) -> pa.Table:
        arrays = {name: columns[name].astype(np.bool_) for name in ("speculative", "started")}
        for names, values, numbers in ((_PLACE, self._places, "place"), (_OUTCOME, self._outcomes, "outcome")):
            indices = pa.array(columns[numbers])
            for name, texts in zip(names, zip(*values, strict=True), strict=True):
                arrays[name] = pa.array(texts, pa.string()).take(indices)
        indices = pa.array(columns["updates"])
        for name, given, own in zip(
            ("accumulator_ids", "updates"), self._given_lists, (self._ids, self._updates), strict=True
        ):
            arrays[name] = pa.concat_arrays([given, pa.array(own, given.type)]).take(indices)
        return _table(TASKS, columns | arrays)

    def _totals(self, columns: dict[str, Any]) -> pa.Table:
        keys = np.stack([columns[name] for name in ("stage_attempt", "stage_id", "stretch")])
        order = np.lexsort(keys)
        firsts = np.concatenate([[0], np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1])
        outcome = columns["outcome"]
        reasons = [reason for _, reason, _, _ in self._outcomes]
        killed = np.array([reason in _KILLED_REASONS for reason in reasons])[outcome]
        first_end = np.array([reason != "Resubmitted" for reason in reasons])[outcome]
        addends = {
            "num_tasks": columns["started"],
            "num_completed_tasks": outcome == _SUCCESS,
            "num_failed_tasks": (outcome > _RUNNING) & ~killed,
            "num_killed_tasks": killed,
            "task_time_ms": columns["duration_ms"] * first_end,
            **{name: columns[name] * first_end for name in SUMMED_METRICS},
        }
        sums = np.add.reduceat(np.stack([*addends.values()])[:, order], firsts, axis=1)
        names = {name: columns[name][order[firsts]] for name in ("source_id", "pos", "stage_id", "stage_attempt")}
        return _table(TOTALS, names | dict(zip(addends, sums, strict=True)))


def _outcome(end: EndReason, info: TaskInfo) -> Outcome:
    killed = info.killed or (end.reason in _KILLED_REASONS and not info.failed)
    text = end.description or end.message or end.kill_reason or end.loss_reason
    error = ": ".join(filter(None, [end.class_name or end.reason, text]))
    _, caused, cause = (end.full_stack_trace or "").rpartition("\nCaused by: ")
    if caused:
        error += caused + cause.partition("\n\tat ")[0]
    return "KILLED" if killed else "FAILED", end.reason, end.class_name, mask(error)


def _long(update: object) -> int | None:
    if isinstance(update, str) and _INTEGER.fullmatch(update):
        update = int(update)
    return update if type(update) is int and -(2**63) <= update < 2**63 else None


def _matrix(rows: bytes) -> Any:
    return np.frombuffer(rows, np.int64).reshape(-1, len(_FIELDS))


def _table(name: str, columns: dict[str, Any]) -> pa.Table:
    return pa.table([columns[column] for column in STORED[name]], schema=schema(STORED[name]))
