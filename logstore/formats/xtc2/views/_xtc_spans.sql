-- The run and the step of a source's events, by `phase` and timestamp. A `mark` is a BeginRun, EndRun, BeginStep or
-- EndStep of an acquisition. An event follows the last mark before it in its own file; only where that file lacks
-- marks that others have does the timestamp decide.
with files as materialized (from _xtc_files where counts),

own as materialized (
    select source_id, acquisition, folder, stream, phase, service, timestamp, experiment, run,
        row_number() over (partition by source_id, timestamp order by pos) as turn
    from files join _xtc_landmarks using (source_id)
    where service between 4 and 7
    union all
    select source_id, acquisition, folder, stream, 0, 0, 0::ubigint, null, null, 0 from files  -- what precedes every mark
),

marks as materialized (
    select acquisition, timestamp, service, max(experiment) as experiment, max(run) as run,
        row_number() over (order by acquisition, timestamp, max(turn), service)::integer as mark
    from own
    group by acquisition, timestamp, service
),

opened as (
    select *,
        -- A BeginStep inside an open step starts no new one.
        service = 6 and lag(service) over so_far <> 6 as opens_step,
        max(mark) filter (service in (0, 4, 5)) over so_far as run_mark,
        max(mark) over (partition by acquisition) as last_mark
    from marks
    window so_far as (order by mark)
),

states as (
    select mark, last_mark, acquisition, service, timestamp,
        first(experiment) over in_run as experiment,
        first(run) over in_run as run,
        case when service = 6 then count(*) filter (opens_step) over in_run end::integer as step,
        case when service = 6 then max(mark) filter (opens_step) over in_run end as step_mark
    from opened
    window in_run as (partition by run_mark order by mark)
),

passed as (
    select source_id, folder, stream, phase, mark as own_mark,
        coalesce(lead(mark) over (partition by source_id order by phase), last_mark + 1) as next_own_mark
    from own join states using (acquisition, timestamp, service)
)

select source_id, phase, acquisition, folder, stream, mark, experiment, run, step, step_mark, timestamp,
    if(mark = own_mark, 0, timestamp) as from_timestamp,
    lead(timestamp) over (partition by source_id, phase order by mark) as until_timestamp
from (select *, unnest(range(own_mark, greatest(next_own_mark, own_mark + 1))) as mark from passed)
join states using (mark)
