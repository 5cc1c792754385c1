-- An application's kills for one kind of memory, with the figures of the first.
with counted as (
    select *, count(*) over same as num_kills
    from yarn_kills
    window same as (partition by coalesce(app_id, path), exceeded)
    qualify row_number() over (same order by ts, container_id, executor_id) = 1
)
select
    *,
    coalesce(container_id, 'executor ' || executor_id, path) as subject,
    'YARN killed ' || if(num_kills = 1, 'the container', num_kills || ' containers') || ' for exceeding the '
        || exceeded || ' memory limit.' || if(num_kills = 1, ' It', ' The first') as opening,
    format_bytes(physical_used_bytes) || ' of ' || format_bytes(physical_limit_bytes) || ' physical memory' as physical,
    format_bytes(virtual_used_bytes) || ' of ' || format_bytes(virtual_limit_bytes) || ' virtual memory' as virtual
from counted
