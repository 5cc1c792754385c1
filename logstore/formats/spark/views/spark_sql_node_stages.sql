-- A stage ran a node if its tasks updated one of the node's metrics.
WITH parts AS MATERIALIZED (
    FROM _spark_parts
), updated AS (
    -- A stage's tasks mostly have the same list, so few are left to unnest.
    SELECT source_id, stage_id, unnest(accumulator_ids) AS accumulator_id
    FROM (SELECT DISTINCT source_id, stage_id, accumulator_ids FROM _spark_task_events)
), ran AS (
    SELECT DISTINCT app_id, app_attempt, sql_id, stage_id, accumulator_id
    FROM parts JOIN updated USING (source_id) JOIN (
        SELECT DISTINCT app_id, app_attempt, sql_id, stage_id FROM parts JOIN _spark_job_events USING (source_id)
    ) USING (app_id, app_attempt, stage_id)
)
SELECT DISTINCT app_id, app_attempt, sql_id, node_id, name, stage_id
FROM (SELECT app_id, app_attempt, sql_id, node_id, name, unnest(accumulator_ids) AS accumulator_id FROM _spark_final_nodes)
JOIN ran USING (app_id, app_attempt, sql_id, accumulator_id)
