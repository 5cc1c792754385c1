-- The stage attempts that ran. Those with one `signature` are turns of a loop, or batches of a stream.
SELECT * EXCLUDE (details),
    concat('stage ', stage_id, if(stage_attempt > 0, '.' || stage_attempt, '')) AS short_label,
    concat(short_label, ' (', left(trim(regexp_replace(coalesce(nullif(description, ''), name), '\s+', ' ', 'g')), 80), ')') AS label,
    concat(name, list_sort(operations)::VARCHAR, regexp_replace(description, '(batch = |\d{4}-)[\d:T -]+|\d+ paths:.*', '', 'g')) AS signature,
    -- What a millisecond of its tasks' time adds to the stage's own.
    least(1, coalesce(duration_ms / nullif(task_time_ms, 0), 1 / greatest(1, num_completed_tasks))) AS wall_share
FROM spark_stages
WHERE submission_time IS NOT NULL
