-- A stream's second datagram with one timestamp belongs to a second event, and so on: that is its `turn`.
with spans as materialized (from _xtc_spans),

repeats as (
    select source_id, pos, row_number() over (partition by source_id, timestamp order by pos)::integer - 1 as turn
    from _xtc_datagrams
    semi join (from _xtc_datagrams where behind and service >= 11) using (source_id, timestamp)
    where service >= 11
    qualify turn > 0
),

events as (
    select acquisition, datagrams.timestamp, turn, max(mark) as mark, count(*)::integer as num_streams
    from _xtc_datagrams as datagrams
    join spans using (source_id, phase)
    left join repeats using (source_id, pos)
    where service >= 11
        and datagrams.timestamp >= from_timestamp
        and (datagrams.timestamp < until_timestamp or until_timestamp is null)
    group by all
)

select acquisition, folder, experiment, run, step, step_mark, timestamp, num_streams,
    make_timestamp((((timestamp >> 32) + 631152000) * 1000000 + (timestamp & 4294967295) // 1000)::bigint) as ts
from events join (select distinct mark, folder, experiment, run, step, step_mark from spans) using (mark)
