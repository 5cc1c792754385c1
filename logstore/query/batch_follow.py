"""Follows a growing table, a commit at a time, as far as its slowest unfinished source has come.

A family says in `views/_streams/` which of its sources are `finished`, and which make a `cohort`: where one of a
cohort has wanted rows, all are waited for. A source that is not listed there never finishes.
"""

import time
import warnings
from collections.abc import Callable, Generator

import pyarrow as pa

from logstore.query.batch_rows import Selection, SortedRows
from logstore.query.session import Session

_POLL_S = 0.1

# `_progress` has a row for each source. `reached` is the time of its last row, and `awaited` whether it holds others.
_PROGRESS = """
    create temp table _progress as
    with seen as (
        select source_id, max(pos) as last_pos, arg_max({time}, pos) as reached, bool_or({where}) as wanted
        from {table}
        group by source_id
    ),
    sources as (from seen full join _streams using (source_id) join _sources using (source_id))
    select source_id, path, last_pos, reached, wanted,
        finished is not true and state <> 'failed'
            and (wanted and reached is not null or cohort in (select cohort from sources where wanted)) as awaited
    from sources
"""

# `_round` has one row. `released` is the time before which all rows so far have been given out, this round's included.
_ROUND = """
    create temp table _round as
    with slowest as (select path, reached from _progress where awaited order by reached nulls first, path limit 1)
    select (select path from slowest) as path, (select reached from slowest) as reached,
        greatest((select reached from slowest), {released_before}) as released
"""

_IS_NEW = """
    not exists (
        from _before
        where _before.source_id = {table}.source_id and {table}.pos <= last_pos and {table}.{time} < _before.released
    )
"""


def follow_rows(
    session: Session, new_session: Callable[[], Session], selection: Selection, timeout: float
) -> Generator[SortedRows, None, None]:
    """Rounds of rows, each row in one of them. A row that comes after its time has been released is in the next."""
    before: pa.Table | None = None
    pace, deadline = None, 0.0
    try:
        while True:
            is_new = _survey(session, selection, before)
            [(slowest, reached)] = session.sql("select path, reached::varchar from _round").fetchall()
            if slowest is None and session.sql("from _progress where wanted limit 1").fetchall():
                yield SortedRows(session, selection, is_new)
                return
            before = session.sql("select source_id, last_pos, released from _progress, _round").to_arrow_table()
            is_due = f"{selection.time} < (select released from _round)"
            yield SortedRows(session, selection, f"{is_new} and {is_due}", is_last=False)
            if pace != (slowest, reached):
                pace, deadline = (slowest, reached), time.monotonic() + timeout
            if not _await_commit(session, deadline):
                yield _last_round(session, selection, slowest, timeout)
                return
            session.close()
            session = new_session()
    finally:
        session.close()


def _survey(session: Session, selection: Selection, before: pa.Table | None) -> str:
    """Makes `_progress` and `_round`, and gives the condition that a row was in no earlier round."""
    progress = _PROGRESS.format(table=selection.table, time=selection.time, where=selection.where)
    session.prepare(progress)
    session.connection.execute(progress)
    if before is None:
        session.connection.execute(_ROUND.format(released_before="null"))
        return "true"
    session.connection.register("_before", before)
    session.connection.execute(_ROUND.format(released_before="(select max(released) from _before)"))
    return _IS_NEW.format(table=selection.table, time=selection.time)


def _await_commit(session: Session, deadline: float) -> bool:
    while time.monotonic() < deadline:
        time.sleep(_POLL_S)
        if not session.snapshot.is_latest():
            return True
    return False


def _last_round(session: Session, selection: Selection, slowest: str | None, timeout: float) -> SortedRows:
    """What the slowest source has reached but not passed, and the rows without a time."""
    released = "(select released from _round)"
    beyond = f"{selection.where} and {selection.time} is not null and ({selection.time} <= {released}) is not true"
    [(num_held,)] = session.sql(f"select count(*) from {selection.table} where {beyond}").fetchall()
    if num_held:
        warnings.warn(
            f"{slowest} is unfinished and has not moved on for {timeout:g} s, so {num_held:,} later rows of other "
            "sources were held back. Without follow, batches() gives them too.",
            stacklevel=4,
        )
    return SortedRows(session, selection, f"({selection.time} = {released} or {selection.time} is null)")
