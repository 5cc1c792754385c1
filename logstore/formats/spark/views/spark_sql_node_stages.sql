-- A stage ran a node if its tasks updated one of the node's metrics.
SELECT DISTINCT app_id, app_attempt, sql_id, node_id, name, stage_id
FROM (SELECT app_id, app_attempt, sql_id, node_id, name, unnest(accumulator_ids) AS accumulator_id FROM _spark_final_nodes)
JOIN (
    SELECT DISTINCT app_id, app_attempt, stage_id, unnest(accumulator_ids) AS accumulator_id
    FROM _spark_parts JOIN _spark_task_events USING (source_id)
) USING (app_id, app_attempt, accumulator_id)
JOIN (
    SELECT DISTINCT app_id, app_attempt, sql_id, stage_id FROM _spark_parts JOIN _spark_job_events USING (source_id)
) USING (app_id, app_attempt, sql_id, stage_id)
