"""Blocks of an event log to the rows of the stored tables."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import DecodeError
from msgspec.json import Decoder

from logstore.formats.arrow import schema
from logstore.formats.contract import REJECT_COLUMNS, REJECTS, Columns, Extraction
from logstore.formats.secrets import mask, mask_property
from logstore.formats.spark import events, task_events
from logstore.formats.spark.parsing import UnreadableError, parse, trim
from logstore.formats.spark.rows import Row, Rows
from logstore.formats.spark.shortcut import Line, Shortcut, empty_memory_report
from logstore.formats.spark.stored import PROPERTIES, STORED
from logstore.formats.spark.tasks import Tasks
from logstore.model import Block, BlockStats

_TASK_START = b'{"Event":"SparkListenerTaskStart",'
_decode_start = Decoder(task_events.TaskStart).decode
_decode_end = Decoder(task_events.TaskEnd).decode
_REJECT_BYTES = 64 << 10  # of a reject's text; `lines` has the rest


def extract(blocks: Sequence[Block], encoding: str) -> Extraction:
    shortcut = Shortcut()
    lines = [shortcut.lines(block.data) for block in blocks]
    extractor = _Extractor(encoding, *shortcut.sql_updates())
    stats = [extractor.read(block, its_lines) for block, its_lines in zip(blocks, lines, strict=True)]
    return Extraction(extractor.tables(), stats)


class _Extractor:
    def __init__(self, encoding: str, ids: pa.Array, updates: pa.Array, odd_lines: set[int]) -> None:
        self._encoding = encoding
        self._odd_lines = odd_lines
        self._tasks = Tasks(ids, updates)
        self._rows = Rows()
        self._properties: list[tuple[int, int, str, dict[str, str | None]]] = []
        self._rejects: list[Row] = []

    def read(self, block: Block, lines: list[Line]) -> BlockStats:
        data, base, odd_lines, stats = block.data, block.pos, self._odd_lines, BlockStats(len(lines))
        holds, start_task, end_task = data.startswith, self._tasks.start, self._tasks.end
        no_report = empty_memory_report(data, lines)
        self._tasks.start_block(block.source_id, base)
        for start, end, first, last, number in lines:
            try:
                if first and number not in odd_lines:
                    rest = last + 2 + len(no_report) if holds(no_report, last + 2) else last + 2
                    end_task(base + start, _decode_end(b"%b]}%b" % (data[start:first], data[rest:end])), number)
                    continue
                if holds(_TASK_START, start):
                    start_task(base + start, _decode_start(data[start:end]))
                    continue
            except (DecodeError, UnicodeDecodeError, RecursionError):
                pass
            self._read_plainly(block, start, end, stats)
        if times := self._rows.end_block() + self._tasks.end_block():
            stats.min_ts, stats.max_ts = min(times) * 1000, max(times) * 1000
        return stats

    def tables(self) -> dict[str, pa.Table]:
        tables = {name: _table(rows, STORED[name]) for name, rows in self._rows.tables.items()}
        if self._properties:
            tables[PROPERTIES] = self._property_table()
        if self._rejects:
            tables[REJECTS] = _table(self._rejects, REJECT_COLUMNS)
        return tables | self._tasks.tables()

    def _read_plainly(self, block: Block, start: int, end: int, stats: BlockStats) -> None:
        line = trim(block.data, start, end)
        if not line:
            stats.num_records -= 1
            return
        try:
            self._add(block.source_id, block.pos + start, parse(line, self._encoding))
        except UnreadableError as error:
            if end == len(block.data):  # the rest may yet be written
                stats.num_records -= 1
                return
            stats.num_rejects += 1
            text = mask(str(line[: 2 * _REJECT_BYTES], self._encoding, "replace"))[:_REJECT_BYTES]
            self._rejects.append(
                {"source_id": block.source_id, "pos": block.pos + start, "reason": str(error), "text": text}
            )

    def _add(self, source_id: int, pos: int, event: Any) -> None:
        match event:
            case task_events.TaskEnd():
                self._tasks.end(pos, event)
            case task_events.TaskStart():
                self._tasks.start(pos, event)
            case task_events.StageExecutorMetrics():
                self._tasks.report_memory(event.executor_id, event.executor_metrics)
            case task_events.ExecutorMetricsUpdate():
                for stage in event.executor_metrics_updated:
                    self._tasks.report_memory(event.executor_id, stage.executor_metrics)
            case events.EnvironmentUpdate():
                sections = ((kind, getattr(event, kind)) for kind in event.__struct_fields__)
                self._properties += [(source_id, pos, kind, section) for kind, section in sections if section]
            case _:
                if isinstance(event, events.JobStart):
                    self._tasks.split_totals()
                self._rows.add(source_id, pos, event)

    def _property_table(self) -> pa.Table:
        *shared, sections = zip(*self._properties, strict=True)
        owners = pa.array(np.repeat(np.arange(len(sections)), [*map(len, sections)]))
        keys = [*chain.from_iterable(sections)]
        values = [*chain.from_iterable(map(dict.values, sections))]
        columns = [pa.array(column).take(owners) for column in shared]
        masked = [[*map(mask, keys)], [*map(mask_property, keys, values)]]
        return pa.table([*columns, *masked], schema=schema(STORED[PROPERTIES]))


def _table(rows: list[Row], columns: Columns) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema(columns))))
