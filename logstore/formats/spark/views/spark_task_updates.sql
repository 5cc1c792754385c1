SELECT app_id, app_attempt, task_id, stage_id, stage_attempt, task_index, status,
    unnest(accumulator_ids) AS accumulator_id, unnest(updates) AS value
FROM _spark_parts JOIN _spark_task_events USING (source_id)
WHERE end_reason <> 'Resubmitted'
