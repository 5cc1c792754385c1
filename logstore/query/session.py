"""An in-memory DuckDB that holds nothing but views of one commit."""

import os
import secrets
import tempfile
import weakref
from typing import Any

import duckdb

from logstore.query import catalog
from logstore.store.layout import Layout
from logstore.store.snapshot import Snapshot

DEFAULT_MEMORY_BYTES = 1 << 30
HASHED_BYTES = 256 << 20  # of segments; past this, a session checks only their sizes

# An Arrow reader does not keep its connection alive, as a relation does, so its session waits here.
_streaming: list["Session"] = []


class Session:
    """Makes each table when a query first names it. The commit stays readable as long as any relation of it lives."""

    def __init__(self, layout: Layout, memory_bytes: int = DEFAULT_MEMORY_BYTES) -> None:
        self.snapshot = Snapshot(layout)
        self.connection = duckdb.connect(
            config={
                "memory_limit": f"{memory_bytes}B",
                "temp_directory": os.path.join(tempfile.gettempdir(), f"logstore-spill-{secrets.token_hex(8)}"),
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
                "enable_external_file_cache": False,
            }
        )
        self.connection.execute("set global timezone = 'UTC'")
        weakref.finalize(self.connection, self.snapshot.close)
        self._made: set[str] = set()
        self._hash_budget = HASHED_BYTES

    def sql(self, query: str, params: Any = None) -> duckdb.DuckDBPyRelation:
        """A query of logstore's own. Those of users go through `statements.run`."""
        self.prepare(query)
        return self.connection.sql(query, params=params)

    def prepare(self, query: str) -> None:
        """Makes the tables that `query` names."""
        for name in catalog.mentioned(query):
            if name not in self._made:
                self._made.add(name)  # now, since a view's text may mention its own name
                try:
                    self._make(name)
                except BaseException:
                    self._made.remove(name)
                    raise

    def close(self) -> None:
        self.connection.close()
        self.snapshot.close()

    def is_streaming(self) -> bool:
        """Whether an Arrow reader of it is still open, so that it can run no other query."""
        try:
            self.connection.execute("select 1").fetchall()
        except duckdb.ResourceInUseException:
            return True
        return False

    def leave(self) -> None:
        """Call before dropping a session whose results may still be in use."""
        _streaming[:] = [session for session in (*_streaming, self) if session.is_streaming()]

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _make(self, name: str) -> None:
        if name in catalog.stored_tables():
            self.connection.execute(f"create view {name} as {self._scan_segments(name)}")
        elif name in catalog.view_files():
            self.prepare(catalog.view_sql(name))
            self.connection.execute(f"create view {name} as {catalog.view_sql(name)}")
        else:
            from logstore.query.block_scan import register_block_table

            register_block_table(self, name, catalog.block_tables()[name])

    def _scan_segments(self, table: str) -> str:
        segments = self.snapshot.segments(table)
        if not segments:
            columns = ", ".join(f'null::{kind} as "{name}"' for name, kind in catalog.stored_tables()[table].items())
            return f"select {columns} where false"
        for segment in segments:
            by_hash = segment.size <= self._hash_budget
            self._hash_budget -= segment.size if by_hash else 0
            self.snapshot.check_segment(segment, by_hash=by_hash)
        files = ", ".join(_path_literal(str(self.snapshot.segment_path(segment))) for segment in segments)
        return f"from read_parquet([{files}], hive_partitioning = false)"


def _path_literal(path: str) -> str:
    unglobbed = "".join(f"[{char}]" if char in "*?[" else char for char in path)
    return "'" + unglobbed.replace("'", "''") + "'"
