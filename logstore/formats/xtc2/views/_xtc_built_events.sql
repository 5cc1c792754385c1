with spans as materialized (from _xtc_spans),

events as (
    select acquisition, datagrams.timestamp, max(mark) as mark, count(distinct stream) as num_streams
    from _xtc_datagrams as datagrams
    join spans using (source_id, phase)
    where service >= 11
        and datagrams.timestamp >= from_timestamp
        and (datagrams.timestamp < until_timestamp or until_timestamp is null)
    group by all
)

select folder, experiment, run, step, step_mark, timestamp, num_streams
from events join (select distinct mark, folder, experiment, run, step, step_mark from spans) using (mark)
