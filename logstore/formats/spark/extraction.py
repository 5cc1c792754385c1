"""Blocks of an event log to the rows of the stored tables."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from logstore.formats.contract import REJECTS, Extraction
from logstore.formats.secrets import mask
from logstore.formats.spark import events, task_events
from logstore.formats.spark.environment import Environments
from logstore.formats.spark.parsing import UnreadableError, line_spans, parse, trim
from logstore.formats.spark.rows import Rows
from logstore.formats.spark.shortcut import read_tasks
from logstore.formats.spark.tables import from_rows, row_type
from logstore.formats.spark.task_tables import TaskTables
from logstore.formats.spark.tasks import Batch, ParsedTasks
from logstore.model import Block, BlockStats

_Reject = row_type(REJECTS)
_REJECT_BYTES = 64 << 10  # of a reject's text; `lines` has the rest
# The shortcut's index takes several times the size of its text, and only a very long line makes a text this large.
_SHORTCUT_BYTES = range(64, 24 << 20)
_GROUP_BYTES = 5 << 20  # the index of a larger text leaves the processor's cache


def extract(blocks: Sequence[Block], encoding: str) -> Extraction:
    # An offset counts through all blocks, each with a line feed at its end.
    texts = [block.data if block.data.endswith(b"\n") else block.data + b"\n" for block in blocks]
    bounds = np.cumsum([0, *map(len, texts)])
    batches, spans = _take_shortcut(texts, bounds)
    reader = _PlainReader(encoding)
    stats = [BlockStats() for _ in blocks]
    times = [reader.read(*work) for work in zip(blocks, bounds.tolist(), spans, stats, strict=False)]
    tables = reader.tables()
    num_taken = np.zeros(len(blocks), np.int64)
    for batch in batches:
        num_taken += np.diff(batch.columns["offset"].searchsorted(bounds))
    num_line_feeds = []
    for block, its_stats, taken, left in zip(blocks, stats, num_taken.tolist(), reader.num_lines, strict=True):
        its_stats.num_records += taken
        num_line_feeds.append(taken + left - (not block.data.endswith(b"\n")))

    if batches := [batch for batch in batches + reader.tasks.batches() if len(batch.columns["offset"])]:
        tasks = TaskTables(batches, [*reader.tasks.outcomes], blocks, bounds[:-1], reader.job_starts)
        for name, table in tasks.tables().items():
            tables[name] = pa.concat_tables([tables[name], table]) if name in tables else table
        for number, time_range in tasks.time_ranges().items():
            times[number] += time_range
    for its_stats, its_times in zip(stats, times, strict=True):
        if its_times:
            its_stats.min_ts, its_stats.max_ts = min(its_times) * 1000, max(its_times) * 1000
    return Extraction(tables, stats, num_line_feeds)


def _take_shortcut(texts: list[bytes], bounds: Any) -> tuple[list[Batch], list[Iterator[tuple[int, int]]]]:
    """The tasks that the shortcut read, and for each block the spans of the lines that it left."""
    batches: list[Batch] = []
    spans: list[Iterator[tuple[int, int]]] = []
    for first, past in _groups(bounds.tolist()):
        if int(bounds[past] - bounds[first]) not in _SHORTCUT_BYTES:
            spans += map(line_spans, texts[first:past])
            continue
        found, starts, ends = read_tasks(b"".join(texts[first:past]))
        for batch in found:
            batch.columns["offset"] += bounds[first]
        batches += found
        bases = bounds[first : past + 1] - bounds[first]
        for (low, high), base in zip(pairwise(starts.searchsorted(bases).tolist()), bases, strict=False):
            spans.append(zip((starts[low:high] - base).tolist(), (ends[low:high] - base).tolist(), strict=True))
    return batches, spans


def _groups(bounds: list[int]) -> Iterator[tuple[int, int]]:
    """Runs of blocks that the shortcut reads as one text: a large block alone, and small ones together."""
    first = 0
    while first < len(bounds) - 1:
        past = max(bisect(bounds, bounds[first] + _GROUP_BYTES) - 1, first + 1)
        yield first, past
        first = past


class _PlainReader:
    """Parses lines one by one."""

    def __init__(self, encoding: str) -> None:
        self.tasks = ParsedTasks()
        self.job_starts: list[int] = []
        self.num_lines: list[int] = []  # of each block, blank ones included
        self._encoding = encoding
        self._rows = Rows()
        self._environments = Environments(encoding)

    def read(self, block: Block, base: int, spans: Iterator[tuple[int, int]], stats: BlockStats) -> list[int]:
        """Reads these lines of a block that lies at the offset `base`, counts them, and gives the times they name."""
        self.num_lines.append(0)
        for start, end in spans:
            self.num_lines[-1] += 1
            if not (line := trim(block.data, start, end)):
                continue
            try:
                self._add(block.source_id, block.pos + start, base + start, parse(line, self._encoding))
            except UnreadableError as error:
                if end == len(block.data):  # the rest may yet be written
                    continue
                text = mask(str(line[: 2 * _REJECT_BYTES], self._encoding, "replace"))[:_REJECT_BYTES]
                self._rows.tables[REJECTS].append(_Reject(block.source_id, block.pos + start, str(error), text))
                stats.num_rejects += 1
            stats.num_records += 1
        return self._rows.end_block()

    def tables(self) -> dict[str, pa.Table]:
        return {
            name: from_rows(name, rows) for name, rows in self._rows.tables.items() if rows
        } | self._environments.tables()

    def _add(self, source_id: int, pos: int, offset: int, event: Any) -> None:
        kind = type(event)
        if kind is task_events.TaskEnd:
            self.tasks.end(offset, event)
        elif kind is task_events.TaskStart:
            self.tasks.start(offset, event)
        elif kind is events.EnvironmentUpdate:
            self._environments.add(source_id, pos, event)
        else:
            if kind is events.JobStart:
                self.job_starts.append(offset)
            self._rows.add(source_id, pos, event)
