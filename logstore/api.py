"""`Store`, through which Python programs and the command line do everything. Heavy modules load on first use."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logstore.store.layout import Layout

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa
    from numpy.typing import NDArray

    from logstore.formats.xtc2.arrays import ArrayReader
    from logstore.ingest.summary import Summary
    from logstore.query.session import Session

StrPath = str | os.PathLike[str]


def open(path: StrPath | None = None) -> Store:
    """The store at `path` (default: `LOGSTORE_DIR`, else `./.logstore`). The first `ingest` creates it."""
    return Store(path)


class Store:
    """A store. It holds the writer's lock only inside a call that writes, and each query sees the latest commit."""

    def __init__(self, path: StrPath | None = None) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path or os.environ.get("LOGSTORE_DIR") or ".logstore")))
        self._layout = Layout(self.path)
        self._latest: Session | None = None
        self._arrays: ArrayReader | None = None  # reads from `_latest`
        self._registered: dict[str, object] = {}

    def ingest(self, paths: StrPath | Iterable[StrPath], **options: Any) -> Summary:
        """Reads what is new in `paths`. The keywords are the fields of `Options`."""
        from logstore.ingest.options import Options
        from logstore.ingest.run import ingest

        self.close()
        return ingest(self._layout, _as_strings(paths), Options(**options))

    def sql(self, query: str, params: Any = None) -> duckdb.DuckDBPyRelation:
        """The result of `query`, as a DuckDB relation."""
        return self._session().sql(query, params)

    def batches(
        self,
        table: str,
        *,
        size: int = 10_000,
        max_events: int | None = None,
        where: str | None = None,
        with_bytes: bool = False,
        follow: bool = False,
        timeout: float = 60.0,
    ) -> Iterator[pa.RecordBatch]:
        """The rows of `table` that meet the SQL condition `where`, in time order, `size` events at a time.

        All rows of one time are one event. A batch's `schema.metadata` has `first_timestamp`, `last_timestamp` and
        `num_events`. `with_bytes` adds the stored bytes as the column `record`. `follow` reads on while another process
        ingests, up to the slowest unfinished source, until that has stood still for `timeout` seconds.
        """
        from logstore.query.batches import batches

        return batches(self._new_session, table, size, max_events, where, with_bytes, follow, timeout)

    def xtc_array(
        self,
        source_id: int,
        pos: int,
        detector: str,
        field: str,
        segment: int | None = None,
        algorithm: str | None = None,
    ) -> NDArray[Any]:
        """The array that a row of `xtc_values` stands for. The last two are needed only to tell records apart."""
        from logstore.formats.xtc2.arrays import ArrayReader

        session = self._session()
        self._arrays = self._arrays or ArrayReader(session.sql, session.snapshot)
        return self._arrays.read(int(source_id), int(pos), detector, field, segment, algorithm)

    def register(self, name: str, data: object) -> None:
        """Lets queries read a DataFrame or an Arrow table as `name`."""
        self._registered[name] = data
        if self._latest:
            self._latest.connection.register(name, data)

    def close(self) -> None:
        """Lets go of the store's files. Relations that are still in use keep theirs."""
        if self._latest:
            self._latest.leave()
        self._latest = self._arrays = None

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _session(self) -> Session:
        """A session on the latest commit."""
        if self._latest is None or not self._latest.snapshot.is_latest() or self._latest.is_streaming():
            self.close()
            self._latest = self._new_session()
        return self._latest

    def _new_session(self) -> Session:
        from logstore.query.session import Session

        session = Session(self._layout)
        for name, data in self._registered.items():
            session.connection.register(name, data)
        return session


def _as_strings(paths: StrPath | Iterable[StrPath]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
