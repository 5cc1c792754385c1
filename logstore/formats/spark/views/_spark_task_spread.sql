-- How the successful tasks of a stage attempt differ. `slowest_` is of the task that took longest.
SELECT app_id, app_attempt, stage_id, stage_attempt, count(*) AS num_measured,
    quantile_cont(duration_ms, [0, 0.25, 0.5, 0.75, 1]) AS quartiles_ms,
    quartiles_ms[3] AS median_ms, quartiles_ms[5] AS slowest_ms,
    median(input_bytes::DOUBLE + shuffle_read_bytes) AS median_bytes,
    arg_max(input_bytes::DOUBLE + shuffle_read_bytes, (duration_ms, task_id)) AS slowest_bytes,
    arg_max(task_id, (duration_ms, task_id)) AS slowest_task_id,
    arg_max(host, (duration_ms, task_id)) AS slowest_host,
    epoch_ms(max(finish_time)) - epoch_ms(max(launch_time) FILTER (task_attempt = 0)) AS tail_ms
FROM spark_tasks
WHERE status = 'SUCCESS'
GROUP BY app_id, app_attempt, stage_id, stage_attempt
