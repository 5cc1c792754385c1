"""The checkpoints as segments, so that a query need not decode them one by one."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from logstore.model import Checkpoint, Segment, display_path
from logstore.store.contents import MIRROR
from logstore.store.segments import SegmentWriter

SOURCES_PER_SEGMENT = 4096  # a commit rewrites the segment of each source that it changes

_COLUMNS: dict[str, pa.DataType] = {
    "source_id": pa.int64(),
    "path": pa.string(),
    "format": pa.string(),
    "state": pa.string(),
    "ingested_bytes": pa.int64(),
    "num_records": pa.int64(),
    "num_rejects": pa.int64(),
    "error": pa.string(),
    "updated_at": pa.timestamp("us"),
    "file_bytes": pa.int64(),
    "mtime": pa.timestamp("us"),
    "min_ts": pa.timestamp("us"),
    "max_ts": pa.timestamp("us"),
    "tz": pa.string(),
    "encoding": pa.string(),
    "binary": pa.bool_(),
}
_SCHEMA = pa.schema(_COLUMNS)


def write_mirror(folder: Path, rows: Iterable[tuple[object, ...]]) -> Segment | None:
    columns = list(zip(*rows, strict=True))
    writer = SegmentWriter(folder, MIRROR, provisional=False)
    if columns:
        writer.add(pa.table(dict(zip(_SCHEMA.names, columns, strict=True)), schema=_SCHEMA))
    return writer.close()


def mirror_row(source: Checkpoint) -> tuple[object, ...]:
    stats = source.stats
    return (
        source.source_id,
        display_path(source.path),
        source.cursor.format or None,
        source.state,
        source.cursor.size - source.start,
        stats.num_records,
        stats.num_rejects,
        source.error,
        source.updated_at,
        source.file.size,
        source.file.mtime_ns // 1000,
        stats.min_ts,
        stats.max_ts,
        source.settings.tz,
        source.settings.encoding,
        source.cursor.binary,
    )
