-- Each stored source, with the application attempt that it belongs to. `note` says why it does not count, if it doesn't.
-- An attempt's events are in the order of `base + pos`.
WITH marks AS (
    SELECT source_id,
        arg_min(app_id, pos) FILTER (kind = 'start') AS own_id,
        arg_min(app_attempt, pos) FILTER (kind = 'start') AS own_attempt,
        arg_min(rollover, pos) AS rollover,
        arg_min(context_id, pos) AS context_id,
        bool_or(kind = 'end') AS ended
    FROM _spark_app_events
    WHERE kind IN ('log', 'start', 'end')
    GROUP BY source_id
), named AS (
    SELECT source_id, path, state, ingested_bytes, max_ts, parse_filename(path, false, 'forward_slash') AS file,
        path[:-length(file) - 2] AS folder,
        regexp_replace(file, '(\.(lz4|lzf|snappy|zstd|zst|gz|bz2|xz|compact|inprogress))+$', '') AS stem,
        try_cast(regexp_extract(stem, '^events_(\d{1,6})_', 1) AS BIGINT) AS number,
        regexp_full_match(stem, 'eventlog(-\d{4}-\d\d-\d\d--[\d-]+)?') AS databricks
    FROM _sources
    WHERE format = 'spark'
), files AS (
    SELECT source_id, path, state, ingested_bytes, max_ts, own_id, own_attempt, ended,
        number IS NOT NULL AND ends_with(file, '.compact') AS compact,
        CASE
            WHEN number IS NOT NULL THEN folder || stem[length(number::VARCHAR) + 8:]
            WHEN databricks THEN concat(folder, '/', context_id)
            ELSE source_id::VARCHAR
        END AS log_key,
        CASE WHEN number IS NOT NULL OR databricks THEN parse_filename(folder, false, 'forward_slash') ELSE stem END AS label,
        -- Databricks names a part after the minute in which it was closed; the open one has no date.
        coalesce(number, rollover, try_cast(regexp_replace(stem, '\D', '', 'g') AS BIGINT), 1e15::BIGINT) AS part
    FROM named LEFT JOIN marks USING (source_id)
), lives AS (
    -- The jobs, queries and executors of compacted logs whose end is in no plain part.
    SELECT log_key, max((part, compact)) FILTER (opens) AS last_open, min(part) FILTER (NOT opens) AS end_kept_in
    FROM (
        SELECT source_id, 'job ' || job_id AS life, kind = 'start' AS opens FROM _spark_job_events WHERE kind IN ('start', 'end')
        UNION ALL
        SELECT source_id, 'sql ' || sql_id, kind = 'start' FROM _spark_sql_events WHERE kind IN ('start', 'end')
        UNION ALL
        SELECT source_id, executor_id, kind = 'added' FROM _spark_app_events WHERE kind IN ('added', 'removed')
    ) JOIN (FROM files QUALIFY bool_or(compact) OVER (PARTITION BY log_key)) USING (source_id)
    GROUP BY log_key, life
    HAVING bool_and(opens OR compact)
), missed_ends AS (
    -- A compact file keeps all that is live, so the first one that lacks a life stands for the part with its end.
    SELECT log_key, max(ended_by) AS ended_by
    FROM (
        SELECT log_key, coalesce(end_kept_in, min(part) FILTER ((part, compact) > last_open)) AS ended_by
        FROM lives JOIN files USING (log_key)
        WHERE compact
        GROUP BY log_key, last_open, end_kept_in
    )
    GROUP BY log_key
), placed AS (
    SELECT *,
        coalesce(own_id, arg_min(own_id, part) OVER whole, label) AS app_id,
        coalesce(own_attempt, arg_min(own_attempt, part) OVER whole, 1)::INTEGER AS app_attempt,
        part - count(DISTINCT part) FILTER (state = 'done' AND NOT compact) OVER up_to AS missing,
        max_ts > max(max_ts) FILTER (NOT compact) OVER up_to AS ahead
    FROM files LEFT JOIN missed_ends USING (log_key)
    WINDOW up_to AS (PARTITION BY log_key ORDER BY part),
        whole AS (PARTITION BY log_key ORDER BY part ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
), weighed AS (
    SELECT *,
        -- The earliest compact file that makes up for every part that is not stored whole, or 0.
        greatest(
            arg_min(part, (-missing, part)) FILTER (compact AND missing > 0) OVER log,
            max(part) FILTER (compact AND ahead) OVER log,
            ended_by,
            0
        ) AS compacted_to,
        bool_or(ended IS TRUE) OVER log AS completed,
        sum(ingested_bytes) OVER log AS log_bytes,
        min(path) OVER log AS log_path
    FROM placed
    WINDOW log AS (PARTITION BY log_key, app_id, app_attempt)
)
SELECT app_id, app_attempt, source_id, path, max_ts, compact,
    dense_rank() OVER attempt << 44 AS base,
    CASE
        WHEN log_key <> first(log_key) OVER attempt
            THEN 'Not counted: another log of ' || app_id || ' counts, ' || first(log_path) OVER attempt
        WHEN compact AND part <> compacted_to THEN 'Not counted: other stored files hold the same parts'
        WHEN NOT compact AND part <= compacted_to AND compacted_to > 0 THEN 'Not counted: a .compact file stands for it'
        WHEN (log_key, part, compact) = lag((log_key, part, compact)) OVER attempt
            THEN 'Not counted: another copy of this part counts, ' || lag(path) OVER attempt
    END AS note
FROM weighed
WINDOW attempt AS (
    PARTITION BY app_id, app_attempt
    ORDER BY completed DESC, log_bytes DESC, log_path, log_key, part, compact, ingested_bytes DESC, path, source_id
)
