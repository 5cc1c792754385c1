WITH declared AS (
    SELECT app_id, app_attempt, sql_id, node_id, name AS node_name, unnest(accumulator_ids) AS accumulator_id,
        unnest(metric_names) AS metric_name, unnest(metric_types) AS metric_type
    FROM _spark_final_nodes
), measured AS (
    -- A size or a time that was never set is -1. Spark's median is the upper of the two middle values.
    SELECT app_id, app_attempt, sql_id, accumulator_id, count(*) AS num_updates, sum(value) AS total,
        min(value) AS least, -quantile_disc(-value, 0.5) AS middle, max(value) AS most
    FROM _spark_sql_updates
    WHERE value >= 0
    GROUP BY ALL
)
SELECT app_id, app_attempt, sql_id, node_id, node_name, accumulator_id, metric_name AS name, metric_type,
    CASE WHEN metric_type IS DISTINCT FROM 'average' THEN try_cast(coalesce(total, 0) AS BIGINT) END AS total,
    least / if(metric_type = 'average', 10, 1) AS min,
    middle / if(metric_type = 'average', 10, 1) AS median,
    most / if(metric_type = 'average', 10, 1) AS max,
    coalesce(num_updates, 0) AS num_updates
FROM declared LEFT JOIN measured USING (app_id, app_attempt, sql_id, accumulator_id)
