"""Which sources `remove` means."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from logstore.query.selection import select_sources
from logstore.store.contents import Contents

if TYPE_CHECKING:
    from logstore.query.session import Session

# A source without times goes by its file's. The sources of one log, such as a Spark application's, age together.
_EXPIRED = """
select source_id
from _sources
left join _source_groups using (source_id)
qualify max(coalesce(max_ts, mtime)) over (partition by coalesce(group_key, source_id::varchar)) < ?
"""
_GROUPS = "select list(source_id) from _source_groups group by group_key having count(*) > 1"


def to_remove(
    contents: Contents, new_session: Callable[[], Session], patterns: Sequence[str], before: datetime | None
) -> dict[int, str]:
    """Their paths, by id."""
    chosen = {s.source_id: s.path for s in select_sources(contents, patterns) if s.state != "removed"}
    if before is None:
        return chosen
    with new_session() as session:
        old = _expired(session, before, set(chosen))
    return {source_id: path for source_id, path in chosen.items() if source_id in old}


def _expired(session: Session, before: datetime, among: set[int]) -> set[int]:
    """Those of `among` whose newest record is older than `before`, but no part of a log without the rest."""
    found = among & {source_id for (source_id,) in session.sql(_EXPIRED, [before.replace(tzinfo=None)]).fetchall()}
    for (group,) in session.sql(_GROUPS).fetchall():
        if not found.issuperset(group):
            found.difference_update(group)
    return found
