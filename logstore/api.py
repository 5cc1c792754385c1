"""`Store`, through which Python programs and the command line do everything. Heavy modules load on first use."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logstore.store.layout import Layout

if TYPE_CHECKING:
    import duckdb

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

    def register(self, name: str, data: object) -> None:
        """Lets queries read a DataFrame or an Arrow table as `name`."""
        self._registered[name] = data
        if self._latest:
            self._latest.connection.register(name, data)

    def close(self) -> None:
        """Lets go of the store's files. Relations that are still in use keep theirs."""
        if self._latest:
            self._latest.leave()
        self._latest = None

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
