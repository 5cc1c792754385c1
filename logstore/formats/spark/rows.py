"""The rows that events other than those of tasks give."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import json, structs

from logstore.formats.secrets import mask, mask_property
from logstore.formats.spark import events, task_events
from logstore.formats.spark.stored import APP_EVENTS, JOB_EVENTS, PEAKS, PLAN_NODES, PROGRESS, SQL_EVENTS
from logstore.formats.spark.tables import Row

_CONTAINER_ID = re.compile(r"container_(?:e\d+_)?\d+_\d+_\d+_\d+")
_SCOPE_NAME = re.compile(r'"name": ?"((?:[^"\\]|\\.)*+)')
_NO_PROPERTIES = events.JobProperties()
_NO_METADATA = events.ScanMetadata()
_MAX_LONG = 2**63 - 1


class Rows:
    """Collects rows by stored table, a block at a time."""

    def __init__(self) -> None:
        self.tables: defaultdict[str, list[Row]] = defaultdict(list)
        self._times: list[int | None] = []
        self._plans: dict[int, tuple[int, int, events.SqlPlan]] = {}
        self._source_id = self._pos = 0

    def add(self, source_id: int, pos: int, event: Any) -> None:
        if handler := _HANDLERS.get(type(event)):
            self._source_id, self._pos = source_id, pos
            handler(self, event)

    def end_block(self) -> list[int]:
        """Adds the last plan of each execution in the block, and gives the times that its events named."""
        for self._source_id, self._pos, plan in self._plans.values():
            self._row(SQL_EVENTS, kind="plan", sql_id=plan.execution_id, plan=mask(plan.physical_plan_description))
            for node in _flatten(plan.spark_plan_info):
                self._row(PLAN_NODES, sql_id=plan.execution_id, **node)
        times = [time for time in self._times if time and time > 0]
        self._times, self._plans = [], {}
        return times

    def _row(self, table: str, **row: Any) -> None:
        row["source_id"], row["pos"] = self._source_id, self._pos
        self.tables[table].append(row)

    def _app_row(self, kind: str, time: int | None, **row: Any) -> None:
        self._times.append(time)
        self._row(APP_EVENTS, kind=kind, time=time, **row)

    def _log_start(self, event: events.LogStart) -> None:
        self._app_row(
            "log", None, spark_version=event.spark_version, rollover=event.rollover_number, context_id=event.context_id
        )

    def _application_start(self, event: events.ApplicationStart) -> None:
        self._app_row(
            "start",
            event.timestamp,
            app_id=event.app_id,
            app_attempt=_number(event.app_attempt_id),
            name=mask(event.app_name),
            spark_user=event.user,
            container_id=event.driver_attributes and event.driver_attributes.container_id,
        )

    def _application_end(self, event: events.ApplicationEnd) -> None:
        self._app_row("end", event.timestamp, exit_code=event.exit_code)

    def _executor_added(self, event: events.ExecutorAdded) -> None:
        info = event.executor_info
        in_url = _CONTAINER_ID.search(str(info.log_urls))  # before Spark 3.0 there are no attributes
        self._app_row(
            "added",
            event.timestamp,
            executor_id=event.executor_id,
            host=info.host,
            total_cores=info.total_cores,
            resource_profile_id=info.resource_profile_id,
            container_id=(info.attributes and info.attributes.container_id) or (in_url and in_url[0]),
        )

    def _executor_removed(self, event: events.ExecutorRemoved) -> None:
        self._app_row("removed", event.timestamp, executor_id=event.executor_id, reason=mask(event.removed_reason))

    def _block_manager_added(self, event: events.BlockManagerAdded) -> None:
        manager = event.block_manager_id
        self._app_row(
            "memory",
            event.timestamp,
            executor_id=manager.executor_id,
            host=manager.host,
            max_storage_bytes=event.maximum_memory,
        )

    def _stage_memory(self, event: task_events.StageExecutorMetrics) -> None:
        self._peak_row(event.executor_id, event.executor_metrics)

    def _memory_update(self, event: task_events.ExecutorMetricsUpdate) -> None:
        for stage in event.executor_metrics_updated:
            self._peak_row(event.executor_id, stage.executor_metrics)

    def _peak_row(self, executor_id: str, memory: task_events.Memory) -> None:
        if any(structs.astuple(memory)):
            self._row(PEAKS, executor_id=executor_id, **structs.asdict(memory))

    def _job_start(self, event: events.JobStart) -> None:
        properties = event.properties or _NO_PROPERTIES
        stages = sorted(event.stage_infos, key=lambda stage: stage.stage_id)
        sql_id = _number(properties.sql_id)
        self._times.append(event.submission_time)
        self._row(
            JOB_EVENTS,
            kind="start",
            job_id=event.job_id,
            sql_id=sql_id,
            submission_time=event.submission_time,
            name=mask(stages[-1].stage_name) if stages else "",
            description=mask(properties.description),
            job_group=mask(properties.group),
            stage_ids=[stage.stage_id for stage in stages],
            num_tasks=_total(stage.number_of_tasks for stage in stages if stage.completion_time is None),
        )
        for stage in stages:
            self._stage_row("listed", stage, job_id=event.job_id, sql_id=sql_id)

    def _job_end(self, event: events.JobEnd) -> None:
        result = event.job_result
        message = result.exception and result.exception.message
        self._times.append(event.completion_time)
        self._row(
            JOB_EVENTS,
            kind="end",
            job_id=event.job_id,
            completion_time=event.completion_time,
            failure_reason=None if result.result == "JobSucceeded" else mask(message or result.result),
        )

    def _stage_submitted(self, event: events.StageSubmitted) -> None:
        stage, properties = event.stage_info, event.properties or _NO_PROPERTIES
        scopes = (_SCOPE_NAME.search(rdd.scope or "") for rdd in sorted(stage.rdd_info, key=lambda rdd: rdd.rdd_id))
        self._times.append(stage.submission_time)
        self._stage_row(
            "submitted",
            stage,
            submission_time=stage.submission_time,
            sql_id=_number(properties.sql_id),
            description=mask(properties.description),
            details=mask(stage.details),
            operations=list(dict.fromkeys(mask(scope[1].strip()) for scope in scopes if scope)),
        )

    def _stage_completed(self, event: events.StageCompleted) -> None:
        stage = event.stage_info
        self._times.append(stage.completion_time)
        self._stage_row(
            "completed",
            stage,
            submission_time=stage.submission_time,
            completion_time=stage.completion_time,
            failure_reason=mask(stage.failure_reason),
        )

    def _stage_row(self, kind: str, stage: events.StageInfo, **row: Any) -> None:
        self._row(
            JOB_EVENTS,
            kind=kind,
            stage_id=stage.stage_id,
            stage_attempt=stage.stage_attempt_id,
            name=mask(stage.stage_name),
            num_tasks=stage.number_of_tasks,
            stage_ids=stage.parent_ids,
            **row,
        )

    def _sql_start(self, event: events.SqlStart) -> None:
        configs = {name: mask_property(name, value) for name, value in (event.modified_configs or {}).items()}
        self._times.append(event.time)
        self._row(
            SQL_EVENTS,
            kind="start",
            sql_id=event.execution_id,
            root_sql_id=event.root_execution_id,
            time=event.time,
            description=mask(event.description),
            details=mask(event.details),
            modified_configs=json.encode(configs, order="sorted"),
        )
        self._sql_plan(event)

    def _sql_plan(self, event: events.SqlPlan) -> None:
        self._plans[event.execution_id] = (self._source_id, self._pos, event)

    def _sql_end(self, event: events.SqlEnd) -> None:
        self._times.append(event.time)
        self._row(SQL_EVENTS, kind="end", sql_id=event.execution_id, time=event.time, error=mask(event.error_message))

    def _driver_updates(self, event: events.DriverUpdates) -> None:
        if event.accum_updates:
            ids, updates = zip(*event.accum_updates, strict=True)
            self._row(SQL_EVENTS, kind="driver", sql_id=event.execution_id, accumulator_ids=ids, updates=updates)

    def _query_progress(self, event: events.QueryProgress) -> None:
        progress = event.progress
        durations, states = progress.duration_ms, progress.state_operators
        with suppress(ValueError):
            self._times.append(round(datetime.fromisoformat(progress.timestamp or "").timestamp() * 1000))
        self._row(
            PROGRESS,
            query_id=progress.id,
            run_id=progress.run_id,
            name=mask(progress.name),
            time=progress.timestamp,
            batch_id=progress.batch_id,
            duration_ms=durations.get("triggerExecution"),
            add_batch_ms=durations.get("addBatch"),
            query_planning_ms=durations.get("queryPlanning"),
            get_offsets_ms=_total(durations.get(step, 0) for step in ("latestOffset", "getOffset", "getBatch")),
            commit_ms=_total(durations.get(step, 0) for step in ("walCommit", "commitOffsets")),
            input_rows=_total(source.num_input_rows for source in progress.sources),
            output_rows=progress.sink.num_output_rows if progress.sink.num_output_rows >= 0 else None,
            state_rows=_total(state.num_rows_total for state in states),
            state_memory_bytes=_total(state.memory_used_bytes for state in states),
            late_rows=_total(state.num_rows_dropped_by_watermark for state in states),
            watermark=progress.event_time.get("watermark"),
            sources=[mask(source.description) for source in progress.sources],
            sink=mask(progress.sink.description),
        )


_HANDLERS: dict[type, Callable[[Rows, Any], None]] = {
    events.LogStart: Rows._log_start,
    events.ApplicationStart: Rows._application_start,
    events.ApplicationEnd: Rows._application_end,
    events.ExecutorAdded: Rows._executor_added,
    events.ExecutorRemoved: Rows._executor_removed,
    events.BlockManagerAdded: Rows._block_manager_added,
    task_events.StageExecutorMetrics: Rows._stage_memory,
    task_events.ExecutorMetricsUpdate: Rows._memory_update,
    events.JobStart: Rows._job_start,
    events.JobEnd: Rows._job_end,
    events.StageSubmitted: Rows._stage_submitted,
    events.StageCompleted: Rows._stage_completed,
    events.SqlStart: Rows._sql_start,
    events.SqlPlan: Rows._sql_plan,
    events.SqlEnd: Rows._sql_end,
    events.DriverUpdates: Rows._driver_updates,
    events.QueryProgress: Rows._query_progress,
}


def _flatten(root: events.PlanNode | None) -> Iterator[Row]:
    """A plan's nodes, numbered parents first. Spark spells out a reused subtree each time, with the same metrics."""
    seen: set[int] = set()
    pending: list[tuple[events.PlanNode, int | None, int, bool]] = [(root, None, 0, False)] if root else []
    node_id = 0
    while pending:
        node, parent_id, depth, reused = pending.pop()
        metrics = {metric.accumulator_id: metric for metric in node.metrics if metric.accumulator_id not in seen}
        seen.update(metrics)
        reused = not metrics and (reused or bool(node.metrics))
        scan = node.metadata or _NO_METADATA
        yield {
            "node_id": node_id,
            "parent_id": parent_id,
            "depth": depth,
            "reused": reused,
            "name": mask(node.node_name.strip()),
            "description": mask(node.simple_string),
            "format": mask(scan.format),
            "location": mask(scan.location),
            "pushed_filters": mask(scan.pushed_filters),
            "partition_filters": mask(scan.partition_filters),
            "read_schema": scan.read_schema,
            "accumulator_ids": list(metrics),
            "metric_names": [metric.name for metric in metrics.values()],
            "metric_types": [metric.metric_type for metric in metrics.values()],
        }
        pending += [(child, node_id, depth + 1, reused) for child in reversed(node.children)]
        node_id += 1


def _number(value: str | int | None) -> int | None:
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 19 else None
    return value


def _total(values: Iterable[int]) -> int | None:
    total = sum(values)
    return total if abs(total) <= _MAX_LONG else None
