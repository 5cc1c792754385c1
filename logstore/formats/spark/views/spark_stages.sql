WITH happenings AS MATERIALIZED (
    SELECT app_id, app_attempt, base + pos AS seq, happening.*
    FROM _spark_parts JOIN (
        SELECT * FROM _spark_job_events WHERE kind <> 'start'
        UNION ALL BY NAME
        SELECT * EXCLUDE (num_tasks) FROM _spark_totals
    ) AS happening USING (source_id)
), job_ends AS (
    SELECT app_id, app_attempt, job_id, min(seq) AS job_end FROM happenings WHERE kind = 'end' GROUP BY ALL
)
SELECT app_id, app_attempt, stage_id, stage_attempt,
    CASE
        WHEN count(failure_reason) > 0 THEN 'FAILED'
        WHEN bool_or(kind = 'completed') THEN if(count(submission_time) > 0, 'COMPLETE', 'SKIPPED')
        WHEN bool_or(kind IS DISTINCT FROM 'listed') THEN 'ACTIVE'
        -- No event says that a stage is skipped: it is still pending when a job that lists it ends.
        WHEN max(job_end) > max(seq) THEN 'SKIPPED'
        ELSE 'PENDING'
    END AS status,
    arg_max(name, seq) AS name,
    max(description) AS description,
    min(job_id) AS job_id,
    coalesce(max(sql_id) FILTER (kind = 'submitted'), min(sql_id)) AS sql_id,
    arg_max(stage_ids, seq) AS parent_ids,
    arg_max(operations, seq) AS operations,
    epoch_ms(min(submission_time)) AS submission_time,
    epoch_ms(max(completion_time)) AS completion_time,
    max(happenings.completion_time) - min(happenings.submission_time) AS duration_ms,
    max(failure_reason) AS failure_reason,
    max(details) AS details,
    coalesce(arg_max(num_tasks, seq) FILTER (kind <> 'listed'), arg_max(num_tasks, seq)) AS num_tasks,
    try_cast(coalesce(sum(COLUMNS('.*ed_tasks$|.*_(?:ms|ns|bytes|records)$')), 0) AS BIGINT)
FROM happenings LEFT JOIN job_ends USING (app_id, app_attempt, job_id)
WHERE stage_id IS NOT NULL
GROUP BY app_id, app_attempt, stage_id, stage_attempt
