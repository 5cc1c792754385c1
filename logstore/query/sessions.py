"""Which session a query runs in. Importing this does not import DuckDB."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from logstore.store.layout import Layout

if TYPE_CHECKING:
    from logstore.formats.contract import Sql, StoredLogs
    from logstore.query.session import Session

_Helper = TypeVar("_Helper")


class Sessions:
    """Keeps one session for as long as it is on the latest commit. `upgrade` brings an older store up to date."""

    def __init__(self, layout: Layout, memory_bytes: int | None, upgrade: Callable[[Layout], None]) -> None:
        self._layout, self._memory_bytes, self._upgrade = layout, memory_bytes, upgrade
        self._kept: Session | None = None
        self._helpers: dict[Any, object] = {}  # these read the commit that `_kept` is on
        self._registered: dict[str, object] = {}

    def current_layout(self) -> Layout:
        """The layout, after any migration."""
        if self._layout.is_outdated():
            self._upgrade(self._layout)
        return self._layout

    def latest(self) -> Session:
        """The kept session, on the latest commit."""
        if self._kept and not self._kept.is_streaming():
            if self._kept.snapshot.is_latest():
                return self._kept
            if self._kept.has_users_objects:
                self._helpers.clear()
                self._kept.advance()
                return self._kept
        self.close()
        self._kept = self.new()
        return self._kept

    def new(self) -> Session:
        """A session that the caller closes."""
        from logstore import formats
        from logstore.query.session import Session

        session = Session(self.current_layout(), self._memory_bytes)
        if not formats.is_current(session.snapshot.meta.versions):
            session.close()
            self._upgrade(self._layout)
            session = Session(self._layout, self._memory_bytes)
        for name, data in self._registered.items():
            session.connection.register(name, data)
        return session

    def helper(self, make: Callable[[Sql, StoredLogs], _Helper]) -> _Helper:
        """What `make` gives for the latest commit. It is made once for each commit, so that it may keep a cache."""
        session = self.latest()
        if make not in self._helpers:
            self._helpers[make] = make(session.sql, session.snapshot)
        return cast(_Helper, self._helpers[make])

    def register(self, name: str, data: object) -> None:
        """For the kept session and all later ones."""
        from logstore.query.statements import register

        register(self._kept, name, data)
        self._registered[name] = data

    def release_files(self) -> None:
        """Before a write, so that the kept session holds no retired segment on disk."""
        if not (self._kept and self._kept.has_users_objects):
            self.close()

    def close(self) -> None:
        if self._kept:
            self._kept.leave()
        self._kept = None
        self._helpers.clear()
