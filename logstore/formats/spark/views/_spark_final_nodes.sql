-- Each update of an adaptive plan replaces the whole plan, so only the last counts.
SELECT app_id, app_attempt, node.* EXCLUDE (source_id, pos)
FROM _spark_parts JOIN _spark_plan_nodes AS node USING (source_id)
QUALIFY base + pos = max(base + pos) OVER (PARTITION BY app_id, app_attempt, sql_id)
