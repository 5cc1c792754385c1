"""The events of tasks and of executors' memory, with only the fields that a table needs."""

from typing import Any

from msgspec import Struct, field

from logstore.formats.spark.fields import Long, Time, Titled


class Accumulable(Titled, frozen=True):
    id: Long
    update: Any = None
    metadata: str | None = None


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
    """An executor's peaks, in the order of `stored.PEAK_METRICS`."""

    heap: Long = field(default=0, name="JVMHeapMemory")
    non_heap: Long = field(default=0, name="JVMOffHeapMemory")
    on_heap_execution: Long = field(default=0, name="OnHeapExecutionMemory")
    off_heap_execution: Long = field(default=0, name="OffHeapExecutionMemory")
    on_heap_storage: Long = field(default=0, name="OnHeapStorageMemory")
    off_heap_storage: Long = field(default=0, name="OffHeapStorageMemory")
    direct: Long = field(default=0, name="DirectPoolMemory")
    jvm_rss: Long = field(default=0, name="ProcessTreeJVMRSSMemory")
    python_rss: Long = field(default=0, name="ProcessTreePythonRSSMemory")
    other_rss: Long = field(default=0, name="ProcessTreeOtherRSSMemory")


NO_MEMORY = Memory()


class TaskStart(Titled, frozen=True, kw_only=True):
    stage_id: Long
    stage_attempt_id: Long = 0
    task_info: TaskInfo


class TaskEnd(Titled, frozen=True, kw_only=True):
    stage_id: Long
    stage_attempt_id: Long = 0
    task_end_reason: EndReason
    task_info: TaskInfo
    task_executor_metrics: Memory = NO_MEMORY
    task_metrics: TaskMetrics = TaskMetrics()


class StageExecutorMetrics(Titled, frozen=True):
    executor_id: str
    executor_metrics: Memory = Memory()


class StageMemory(Titled, frozen=True):
    executor_metrics: Memory = Memory()


class ExecutorMetricsUpdate(Titled, frozen=True):
    executor_id: str
    executor_metrics_updated: tuple[StageMemory, ...] = ()
