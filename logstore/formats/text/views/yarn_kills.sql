-- Spark repeats a kill for each task that it lost, often without the container's id. Such a mention is left out when
-- a fuller one has the same figure and nothing speaks against it: another application, executor or minute.
with mentions as (
    select
        *,
        coalesce(
            'application_' || nullif(regexp_extract(coalesce(container_id, logged_by), '_(\d+_\d+)_\d+_\d+$', 1), ''),
            path_app_id
        ) as app_id,
        coalesce(if(exceeded = 'virtual', virtual_used_bytes, physical_used_bytes), 0) as figure,
        case when container_id is not null then 2 when executor_id is not null then 1 else 0 end as fullness
    from _yarn_mentions
    join _text_sources using (source_id)
),

kept as (
    select *
    from mentions as this
    where fullness = 2 or not exists (
        select 1
        from mentions as other
        where other.figure = this.figure and other.fullness > this.fullness and other.killed
            and coalesce(other.app_id = this.app_id, true)
            and if(
                other.source_id = this.source_id or other.app_id = this.app_id,
                coalesce(other.executor_id = this.executor_id, abs(epoch(other.ts - this.ts)) <= 60, true),
                coalesce(other.executor_id = this.executor_id, true) and abs(epoch(other.ts - this.ts)) <= 60
            )
    )
)

select
    min(ts) filter (killed) as ts,
    container_id,
    min(app_id) as app_id,
    max(exceeded) as exceeded,
    max(physical_used_bytes) as physical_used_bytes,
    max(physical_limit_bytes) as physical_limit_bytes,
    max(virtual_used_bytes) as virtual_used_bytes,
    max(virtual_limit_bytes) as virtual_limit_bytes,
    max(exit_code) as exit_code,
    max(executor_id) as executor_id,
    max(host) as host,
    arg_max(process_tree, (length(process_tree), process_tree)) as process_tree,
    min(path) filter (killed) as path
from kept
group by
    container_id,
    case when fullness < 2 then (coalesce(app_id, path), figure, coalesce(executor_id, ts::varchar, pos::varchar)) end
having bool_or(killed)
