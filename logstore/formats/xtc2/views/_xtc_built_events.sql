-- Streams are counted as bits, 64 to a word, which takes half the time of count(distinct).
with spans as materialized (from _xtc_spans),

words as (
    select acquisition, stream // 64 as word, datagrams.timestamp, max(mark) as mark, bit_or(stream_bit) as streams
    from _xtc_datagrams as datagrams
    join (select *, 1::ubigint << (stream % 64)::ubigint as stream_bit from spans) using (source_id, phase)
    where service >= 11
        and datagrams.timestamp >= from_timestamp
        and (datagrams.timestamp < until_timestamp or until_timestamp is null)
    group by all
),

events as (
    select acquisition, timestamp, max(mark) as mark, sum(bit_count(streams))::integer as num_streams
    from words
    group by all
)

select folder, experiment, run, step, step_mark, timestamp, num_streams
from events join (select distinct mark, folder, experiment, run, step, step_mark from spans) using (mark)
