"""Which sources `remove --before` means."""

from datetime import datetime

from logstore.query.session import Session

# A source without times goes by its file's. The sources of one log, such as a Spark application's, age together.
_EXPIRED = """
select source_id
from _sources
left join _source_groups using (source_id)
qualify max(coalesce(max_ts, mtime)) over (partition by coalesce(group_key, source_id::varchar)) < ?
"""
_GROUPS = "select list(source_id) from _source_groups group by group_key having count(*) > 1"


def expired(session: Session, before: datetime, among: set[int]) -> set[int]:
    """Those of `among` whose newest record is older than `before`, but no part of a log without the rest."""
    found = among & {source_id for (source_id,) in session.sql(_EXPIRED, [before.replace(tzinfo=None)]).fetchall()}
    for (group,) in session.sql(_GROUPS).fetchall():
        if not found.issuperset(group):
            found.difference_update(group)
    return found
