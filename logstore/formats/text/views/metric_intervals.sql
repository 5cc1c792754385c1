with gaps as (
    select
        source_id, path, name, tags, ts,
        epoch(ts - lag(ts) over (partition by source_id, name, tags order by ts)) as interval_s
    from metrics
)
select
    name,
    tags,
    count(*) as samples,
    median(interval_s) as median_interval_s,
    min(interval_s) as min_interval_s,
    max(interval_s) as max_interval_s,
    min(ts) as first_ts,
    max(ts) as last_ts,
    source_id,
    path
from gaps
group by source_id, path, name, tags
