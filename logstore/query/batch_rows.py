"""Which rows of a table go into batches, and the query that sorts them.

A table may have a `[tables.NAME.batches]` in its family's tables.toml, with the fields of `Declared`.
"""

import tomllib
from collections.abc import Iterator
from functools import cache

import duckdb
import msgspec
import pyarrow as pa

from logstore.errors import QueryError, UsageError
from logstore.query import catalog
from logstore.query.batch_bytes import RecordReader
from logstore.query.session import Session

COUNTED = "_counted"
_SIZE = "_record_bytes"
_CHUNK_ROWS = 1 << 16


class Declared(msgspec.Struct, forbid_unknown_fields=True):
    order: str | None = None  # the column of times; by default `ts`, or else the first TIMESTAMP
    uncounted: str = "false"  # a condition: these rows ride along, and make no event
    size: str | None = None  # the column of a record's length in bytes
    multiline: bool = False  # a record lasts until the next one or a reject; with neither of these it is one line


@cache
def _declarations() -> dict[str, Declared]:
    files = (file for folder in catalog.folders() for file in folder.glob("tables.toml"))
    tables = (tomllib.loads(file.read_text(encoding="utf-8")).get("tables", {}) for file in files)
    return {
        name: msgspec.convert(table.get("batches", {}), Declared) for some in tables for name, table in some.items()
    }


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Selection:
    """What was asked for, checked against the table. `table`, `time` and `where` are pieces of SQL."""

    def __init__(self, session: Session, name: str, where: str | None, with_bytes: bool) -> None:
        self.name, self.table, self.with_bytes = name, _quoted(name), with_bytes
        self.where = f"({where or 'true'}\n)"
        self.declared = _declarations().get(name.lower(), Declared())
        try:
            duckdb.SQLExpression(where or "true")  # one expression, so the brackets around it hold
            relation = session.sql(f"from {self.table} where {self.where}")
        except duckdb.Error as error:
            raise QueryError(str(error).partition("\n\nLINE")[0]) from error
        self.columns = relation.columns
        times = [column for column, kind in zip(self.columns, relation.types, strict=True) if "timestamp" in kind.id]
        if not (self.declared.order or times):
            raise UsageError(f"The table {name} has no column of times to order batches by. Read it with sql().")
        self.order = self.declared.order or ("ts" if "ts" in times else times[0])
        self.time = _quoted(self.order)
        self.has_records = name.lower() in catalog.all_names() and {"source_id", "path", "pos"} <= set(self.columns)
        if with_bytes:
            self.require_records("with_bytes")

    def require_records(self, option: str) -> None:
        if not self.has_records:
            raise UsageError(
                f"{option} needs a table of single records, one with source_id and pos, which {self.name} is not."
            )

    def sorted_sql(self, condition: str) -> str:
        columns = [_quoted(column) for column in self.columns if not (self.has_records and column == "path")]
        columns.append(f"({self.declared.uncounted}) is not true as {COUNTED}")
        rows = f"select {', '.join(columns)} from {self.table} where {self.where} and {condition}"
        if self.with_bytes and self.declared.multiline:
            rows = f"from ({rows}) join ({self._sizes_sql()}) using (source_id, pos)"
        elif self.with_bytes:
            rows = f"select *, {self.declared.size or -1} as {_SIZE} from ({rows})"
        return f"{rows} order by {self.time} nulls last" + (", source_id, pos" if self.has_records else "")

    def _sizes_sql(self) -> str:
        return f"""
            select source_id, pos,
                coalesce(lead(pos) over (partition by source_id order by pos), ingested_bytes) - pos as {_SIZE}
            from (select source_id, pos from {self.table} union select source_id, pos from _rejects)
            join _sources using (source_id)
        """


class SortedRows:
    """The selected rows of one commit that meet `condition`. Paths and bytes are too wide to sort, and come after."""

    def __init__(self, session: Session, selection: Selection, condition: str = "true", is_last: bool = True) -> None:
        self.is_last = is_last
        self._selection = selection
        self._records = RecordReader(session.snapshot)
        if selection.has_records:
            ids = "select unnest(range(max(source_id) + 1)) as source_id from _checkpoints"
            by_id = session.sql(f"select path from ({ids}) left join _checkpoints using (source_id) order by source_id")
            self._paths = by_id.to_arrow_table().column(0).combine_chunks()
        self._reader = session.sql(selection.sorted_sql(condition)).to_arrow_reader(_CHUNK_ROWS)

    def chunks(self) -> Iterator[pa.RecordBatch]:
        try:
            yield from self._reader
        except (OSError, pa.ArrowInvalid) as error:  # how DuckDB's errors come through an Arrow stream
            raise QueryError(str(error)) from error

    def complete(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Gives a batch its `path`, and its `record` if bytes were asked for."""
        if self._selection.has_records:
            paths = self._paths.take(batch.column("source_id"))
            batch = batch.add_column(self._selection.columns.index("path"), "path", paths)
        if self._selection.with_bytes:
            stored = self._records.read(*(batch.column(name).to_numpy() for name in ("source_id", "pos", _SIZE)))
            batch = batch.drop_columns([_SIZE]).append_column("record", stored)
        return batch

    def close(self) -> None:
        self._reader.close()
