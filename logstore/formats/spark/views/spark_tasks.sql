WITH parts AS MATERIALIZED (
    FROM _spark_parts
), ended AS NOT MATERIALIZED (
    -- "Resubmitted" is a second end for a task that had succeeded, whose output was lost later.
    FROM parts JOIN _spark_task_events USING (source_id) WHERE end_reason <> 'Resubmitted'
)
SELECT app_id, app_attempt, task_id, stage_id, stage_attempt, task_index, task_attempt, executor_id, host, locality,
    status, speculative, epoch_ms(launch_time) AS launch_time, epoch_ms(ended.launch_time + duration_ms) AS finish_time,
    duration_ms,
    greatest(0, try(
        duration_ms - executor_run_time_ms - executor_deserialize_time_ms - result_serialization_time_ms - getting_result_time_ms
    )) AS scheduler_delay_ms,
    getting_result_time_ms, end_reason, error_class, error, COLUMNS('^(?:executor_.*s|result_.*|jvm_.*|shuffle_.*|.*_(?:bytes|records))$'),
    source_id, path, pos
FROM ended
UNION ALL BY NAME
SELECT app_id, app_attempt, task_id, stage_id, stage_attempt, task_index, task_attempt, executor_id, host, locality,
    status, speculative, epoch_ms(launch_time) AS launch_time, source_id, path, pos
FROM parts JOIN _spark_task_events USING (source_id)
-- Unlike an anti join, this passes a filter on the application to both sides. Few ends lie in another block than their start.
LEFT JOIN (SELECT app_id, app_attempt, task_id, end_reason AS ending FROM ended WHERE NOT started) USING (app_id, app_attempt, task_id)
WHERE status = 'RUNNING' AND ending IS NULL
