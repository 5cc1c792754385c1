WITH happenings AS (
    SELECT source_id, pos, kind, time, name, spark_user, spark_version, exit_code, total_cores,
        CASE WHEN kind IN ('added', 'removed') THEN executor_id END AS executor_id
    FROM _spark_app_events
    WHERE kind <> 'memory'
), parts AS MATERIALIZED (
    FROM _spark_parts
), lives AS (
    -- A row for each executor, and one more for the application itself.
    SELECT app_id, app_attempt,
        arg_min(name, base + pos) AS name, arg_min(spark_user, base + pos) AS spark_user,
        arg_min(spark_version, base + pos) AS spark_version, max(exit_code) AS exit_code,
        min(time) FILTER (kind = 'start') AS started, max(time) FILTER (kind = 'end') AS ended,
        min(time) FILTER (kind = 'added') AS added, max(time) FILTER (kind = 'removed') AS removed,
        max(total_cores) AS cores
    FROM parts JOIN happenings USING (source_id)
    GROUP BY app_id, app_attempt, executor_id
), facts AS (
    SELECT app_id, app_attempt, max(name) AS name, max(spark_user) AS spark_user, max(spark_version) AS spark_version,
        max(exit_code) AS exit_code, max(started) AS started, max(ended) AS ended,
        count(added) FILTER (cores > 0) AS num_executors,
        sum(cores::HUGEINT * (coalesce(removed, 0) - added)) AS held_until_removed,
        sum(cores) FILTER (removed IS NULL) AS cores_at_end
    FROM lives
    GROUP BY ALL
), jobs AS (
    SELECT source_id, count(*) FILTER (kind = 'start') AS num_jobs, count(failure_reason) AS num_failed_jobs
    FROM _spark_job_events
    WHERE kind IN ('start', 'end')
    GROUP BY source_id
), work AS (
    SELECT source_id, sum(COLUMNS('_(tasks|ms|ns|bytes|records)$')) FROM _spark_totals GROUP BY source_id
), totals AS (
    SELECT app_id, app_attempt, max(max_ts) AS last_event_time, bool_or(compact) AS compacted, arg_min(path, base) AS path,
        try_cast(coalesce(sum(COLUMNS('_(jobs|tasks|ms|ns|bytes|records)$')), 0) AS BIGINT)
    FROM parts LEFT JOIN jobs USING (source_id) LEFT JOIN work USING (source_id)
    GROUP BY app_id, app_attempt
)
SELECT app_id, app_attempt, name,
    coalesce(nullif(trim(regexp_replace(
        name,
        '(?i)[\s_.:/@#=-]*(\b(scheduled|manual)__)?('
            || '[0-9a-f]{8}([_-][0-9a-f]{4}){3}[_-][0-9a-f]{12}'
            || '|\d{4}[-_/.]?\d\d[-_/.]?\d\d([T _-]\d\d([:_.-]?\d\d){1,2}(\.\d+)?(Z|[+-]\d\d:?\d\d)?|T\d\d)?\d*'
            || '|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}-\d\d\b|\b[0-9a-f]{12,}\b|\b\d[0-9a-f]{6,}\b|\d{4,})',
        '', 'g'
    ), ' _-.:/'), ''), name) AS pipeline,
    spark_user, spark_version,
    epoch_ms(started) AS start_time, epoch_ms(ended) AS end_time, ended - started AS duration_ms,
    ended IS NOT NULL AS completed, exit_code, last_event_time, compacted,
    coalesce(num_executors, 0) AS num_executors,
    try_cast(greatest(
        held_until_removed + coalesce(cores_at_end, 0) * coalesce(ended, epoch_ms(last_event_time)), 0
    ) AS BIGINT) AS core_time_ms,
    totals.* EXCLUDE (app_id, app_attempt, last_event_time, compacted, path), path
FROM totals LEFT JOIN facts USING (app_id, app_attempt)
