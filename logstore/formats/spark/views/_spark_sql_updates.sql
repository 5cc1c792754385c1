-- The updates that make up each execution's metrics: the driver's, and those of the first successful task for each
-- index of the latest attempt of each stage that the execution's own jobs list.
WITH parts AS MATERIALIZED (
    FROM _spark_parts
), stages AS (
    SELECT app_id, app_attempt, stage_id, max(stage_attempt) FILTER (kind = 'submitted') AS stage_attempt,
        unnest(list(DISTINCT sql_id) FILTER (kind = 'listed')) AS sql_id
    FROM parts JOIN _spark_job_events USING (source_id)
    WHERE kind IN ('listed', 'submitted')
    GROUP BY app_id, app_attempt, stage_id
), successes AS NOT MATERIALIZED (
    FROM parts JOIN _spark_task_events USING (source_id) WHERE status = 'SUCCESS'
), repeats AS (
    -- Only an index that had a second attempt can have succeeded twice.
    SELECT app_id, app_attempt, task_id
    FROM successes SEMI JOIN (FROM successes WHERE task_attempt > 0) USING (app_id, app_attempt, stage_id, stage_attempt, task_index)
    QUALIFY row_number() OVER (PARTITION BY app_id, app_attempt, stage_id, stage_attempt, task_index ORDER BY base + pos) > 1
)
SELECT app_id, app_attempt, sql_id, stage_id, unnest(accumulator_ids) AS accumulator_id, unnest(updates) AS value
FROM successes
ANTI JOIN repeats USING (app_id, app_attempt, task_id)
JOIN stages USING (app_id, app_attempt, stage_id, stage_attempt)
WHERE sql_id IS NOT NULL
UNION ALL
SELECT app_id, app_attempt, sql_id, NULL, unnest(accumulator_ids), unnest(updates)
FROM parts JOIN _spark_sql_events USING (source_id)
WHERE kind = 'driver'
