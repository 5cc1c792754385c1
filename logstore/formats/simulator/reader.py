"""Detecting a simulator log, and turning its lines into the rows of the stored tables."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logstore.formats.arrow import schema
from logstore.formats.contract import REJECT_COLUMNS, REJECTS, Extraction, Format
from logstore.formats.simulator import STORED
from logstore.formats.simulator.messages import Messages, Rows
from logstore.formats.simulator.shapes import DAMAGED, NOTES, SHAPES, Shape
from logstore.model import Block, BlockStats, Settings

# Messages that only this program prints. The first two open a run; the others are in any stretch of one.
_SIGNATURE = re.compile(
    rb'" level=info msg="(?:Scheduler Config: simon-scheduler|Number of original workload pods: \d'
    rb"|\[Report\];? Frag amount: |\[Alloc\]; Used nodes: \d)"
)
_SCHEMAS = {table: schema(columns) for table, columns in {**STORED, REJECTS: REJECT_COLUMNS}.items()}
_TO_THE_END = 1 << 31  # `binary_slice` overflows on its default stop
_REJECT_REASON = "not the form in which the simulator prints this message"


class Simulator(Format):
    def extract(self, blocks: Sequence[Block]) -> Extraction:
        messages = Messages(blocks)
        parts = defaultdict(list)
        unread = np.ones(len(messages), bool)

        def take(pattern: str, candidates: NDArray[np.bool_]) -> tuple[Rows, Any]:
            """The unread candidates that match, and their messages. They count as read from here on."""
            rows = np.flatnonzero(unread & candidates)
            text = messages.text.take(rows)
            matches = pc.match_substring_regex(text, pattern)
            rows = rows[np.asarray(matches)]
            unread[rows] = False
            return rows, text.filter(matches)

        def add(table: str, rows: Rows, values: Mapping[str, Any]) -> None:
            if len(rows):
                place = {"source_id": messages.source_id[rows], "pos": messages.pos[rows], "ts": messages.ts.take(rows)}
                parts[table].append((rows, _table(_SCHEMAS[table], len(rows), {**place, **values})))

        for shape in SHAPES:
            rows, text = take(shape.pattern, messages.whole & np.asarray(pc.starts_with(messages.text, shape.opening)))
            if shape.table:
                add(shape.table, rows, {"kind": shape.kind, **_values(shape, text)})
        for kind, pattern in NOTES.items():
            rows, text = take(f"^(?:{pattern})$", messages.whole)
            add("_simulator_notes", rows, {"kind": kind, "message": text, "line": _decode(messages.lines(rows))})
        rejects, _ = take(DAMAGED, messages.terminated)
        add(REJECTS, rejects, {"reason": _REJECT_REASON, "text": _decode(messages.lines(rejects))})

        tables = {table: _in_line_order(found) for table, found in parts.items()}
        return Extraction(tables, _stats(messages, len(blocks), messages.terminated | ~unread, rejects))


def detect(sample: bytes, settings: Settings) -> str | None:
    return "simulator" if _SIGNATURE.search(sample) else None


def load(name: str, settings: Settings) -> Format:
    return Simulator()


def _values(shape: Shape, text: Any) -> dict[str, Any]:
    words = pc.split_pattern(text, " ", max_splits=shape.num_spaces)
    return {
        field.column: pc.binary_slice(pc.list_element(words, field.word), field.before, -field.after or _TO_THE_END)
        for field in shape.fields
    }


def _decode(lines: Any) -> Any:
    try:
        return lines.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([line.decode(errors="replace") for line in lines.to_pylist()])


def _table(columns: pa.Schema, num_rows: int, values: Mapping[str, Any]) -> pa.Table:
    """A column without a value is null, and a `str` is the value of every row."""

    def column(value: Any, of: Any) -> Any:
        if value is None or isinstance(value, str):
            return pa.repeat(pa.scalar(value, of), num_rows)
        return pc.cast(value, of)

    return pa.table([column(values.get(field.name), field.type) for field in columns], schema=columns)


def _in_line_order(parts: Sequence[tuple[Rows, pa.Table]]) -> pa.Table:
    order = np.argsort(np.concatenate([rows for rows, _ in parts]), kind="stable")
    return pa.concat_tables(table for _, table in parts).take(order)


def _stats(messages: Messages, num_blocks: int, is_record: NDArray[np.bool_], rejects: Rows) -> list[BlockStats]:
    records = np.bincount(messages.block[is_record], minlength=num_blocks).tolist()
    rejected = np.bincount(messages.block[rejects], minlength=num_blocks).tolist()
    bounds = np.searchsorted(messages.block, np.arange(num_blocks + 1)).tolist()
    times = messages.ts.cast(pa.int64())
    spans = (pc.min_max(times[bounds[index] : bounds[index + 1]]).as_py() for index in range(num_blocks))
    return [
        BlockStats(*counts, span["min"], span["max"]) for *counts, span in zip(records, rejected, spans, strict=True)
    ]
