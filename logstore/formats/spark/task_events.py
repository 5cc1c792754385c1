"""The events of tasks and of executors' memory, with only the fields that a table needs."""

from typing import Any

from msgspec import Struct, field

from logstore.formats.spark.fields import Long, Time, Titled


class Accumulable(Titled, frozen=True):
    id: Long
    update: Any = None
    metadata: str | None = None


class Place(Titled, frozen=True, forbid_unknown_fields=True):
    """The fields of `TaskInfo` that many tasks share."""

    executor_id: str
    host: str
    locality: str
    speculative: bool


class TaskInfo(Titled, frozen=True):
    task_id: Long
    index: Long = -1
    attempt: Long = 0
    launch_time: Time = 0
    executor_id: str = ""
    host: str = ""
    locality: str = ""
    speculative: bool = False
    getting_result_time: Time = 0
    finish_time: Time = 0
    failed: bool = False
    killed: bool = False
    accumulables: tuple[Accumulable, ...] = ()


class EndReason(Titled, frozen=True):
    reason: str
    class_name: str | None = None
    description: str | None = None
    full_stack_trace: str | None = None
    message: str | None = None
    kill_reason: str | None = None
    loss_reason: str | None = None


class ShuffleRead(Titled, frozen=True):
    fetch_wait_time: Long = 0
    remote_bytes_read: Long = 0
    local_bytes_read: Long = 0
    total_records_read: Long = 0


class ShuffleWrite(Titled, frozen=True):
    shuffle_bytes_written: Long = 0
    shuffle_write_time: Long = 0
    shuffle_records_written: Long = 0


class Input(Titled, frozen=True):
    bytes_read: Long = 0
    records_read: Long = 0


class Output(Titled, frozen=True):
    bytes_written: Long = 0
    records_written: Long = 0


class TaskMetrics(Titled, frozen=True):
    executor_deserialize_time: Long = 0
    executor_run_time: Long = 0
    executor_cpu_time: Long = 0
    peak_execution_memory: Long = 0
    result_size: Long = 0
    jvm_gc_time: Long = 0
    result_serialization_time: Long = 0
    memory_bytes_spilled: Long = 0
    disk_bytes_spilled: Long = 0
    shuffle_read_metrics: ShuffleRead = ShuffleRead()
    shuffle_write_metrics: ShuffleWrite = ShuffleWrite()
    input_metrics: Input = Input()
    output_metrics: Output = Output()


class Memory(Struct, frozen=True, gc=False):
    """An executor's peaks. The names are those of their columns."""

    peak_heap_bytes: Long = field(default=0, name="JVMHeapMemory")
    peak_non_heap_bytes: Long = field(default=0, name="JVMOffHeapMemory")
    peak_on_heap_execution_bytes: Long = field(default=0, name="OnHeapExecutionMemory")
    peak_off_heap_execution_bytes: Long = field(default=0, name="OffHeapExecutionMemory")
    peak_on_heap_storage_bytes: Long = field(default=0, name="OnHeapStorageMemory")
    peak_off_heap_storage_bytes: Long = field(default=0, name="OffHeapStorageMemory")
    peak_direct_bytes: Long = field(default=0, name="DirectPoolMemory")
    peak_jvm_rss_bytes: Long = field(default=0, name="ProcessTreeJVMRSSMemory")
    peak_python_rss_bytes: Long = field(default=0, name="ProcessTreePythonRSSMemory")
    peak_other_rss_bytes: Long = field(default=0, name="ProcessTreeOtherRSSMemory")


class TaskStart(Titled, frozen=True, kw_only=True):
    stage_id: Long
    stage_attempt_id: Long = 0
    task_info: TaskInfo


class TaskEnd(Titled, frozen=True, kw_only=True):
    stage_id: Long
    stage_attempt_id: Long = 0
    task_end_reason: EndReason
    task_info: TaskInfo
    task_executor_metrics: Memory = Memory()
    task_metrics: TaskMetrics = TaskMetrics()


class StageExecutorMetrics(Titled, frozen=True):
    executor_id: str
    executor_metrics: Memory = Memory()


class StageMemory(Titled, frozen=True):
    executor_metrics: Memory = Memory()


class ExecutorMetricsUpdate(Titled, frozen=True):
    executor_id: str
    executor_metrics_updated: tuple[StageMemory, ...] = ()


# Each number of a task by its column, with its path in a `TaskEnd`. A `TaskStart` has those of the head.
HEAD_PATHS = {
    "stage_id": "stage_id",
    "stage_attempt": "stage_attempt_id",
    "task_id": "task_info.task_id",
    "task_index": "task_info.index",
    "task_attempt": "task_info.attempt",
    "launch_time": "task_info.launch_time",
    "fetch_time": "task_info.getting_result_time",
    "finish_time": "task_info.finish_time",
}
MEMORY_PATHS = {name: f"task_executor_metrics.{name}" for name in Memory.__struct_fields__}
METRIC_PATHS = {
    "executor_run_time_ms": "task_metrics.executor_run_time",
    "executor_cpu_time_ns": "task_metrics.executor_cpu_time",
    "executor_deserialize_time_ms": "task_metrics.executor_deserialize_time",
    "result_serialization_time_ms": "task_metrics.result_serialization_time",
    "jvm_gc_time_ms": "task_metrics.jvm_gc_time",
    "result_bytes": "task_metrics.result_size",
    "peak_execution_memory_bytes": "task_metrics.peak_execution_memory",
    "memory_spilled_bytes": "task_metrics.memory_bytes_spilled",
    "disk_spilled_bytes": "task_metrics.disk_bytes_spilled",
    "input_bytes": "task_metrics.input_metrics.bytes_read",
    "input_records": "task_metrics.input_metrics.records_read",
    "output_bytes": "task_metrics.output_metrics.bytes_written",
    "output_records": "task_metrics.output_metrics.records_written",
    "shuffle_local_read_bytes": "task_metrics.shuffle_read_metrics.local_bytes_read",
    "shuffle_remote_read_bytes": "task_metrics.shuffle_read_metrics.remote_bytes_read",
    "shuffle_read_records": "task_metrics.shuffle_read_metrics.total_records_read",
    "shuffle_fetch_wait_time_ms": "task_metrics.shuffle_read_metrics.fetch_wait_time",
    "shuffle_write_bytes": "task_metrics.shuffle_write_metrics.shuffle_bytes_written",
    "shuffle_write_records": "task_metrics.shuffle_write_metrics.shuffle_records_written",
    "shuffle_write_time_ns": "task_metrics.shuffle_write_metrics.shuffle_write_time",
}


def _json_keys(paths: dict[str, str]) -> dict[str, bytes]:
    structs = (TaskEnd, TaskInfo, TaskMetrics, ShuffleRead, ShuffleWrite, Input, Output, Memory)
    keys = {
        name: key
        for struct in structs
        for name, key in zip(struct.__struct_fields__, struct.__struct_encode_fields__, strict=True)
    }
    return {column: b'"%b":' % keys[path.rpartition(".")[2]].encode() for column, path in paths.items()}


HEAD_KEYS, MEMORY_KEYS, METRIC_KEYS = map(_json_keys, (HEAD_PATHS, MEMORY_PATHS, METRIC_PATHS))
