-- Each EnvironmentUpdate holds the whole environment, so only the last counts.
WITH latest AS (
    SELECT app_id, app_attempt, arg_max(source_id, base) AS source_id, arg_max(pos, base) AS pos
    FROM _spark_parts JOIN (SELECT source_id, max(pos) AS pos FROM _spark_environment GROUP BY source_id) USING (source_id)
    GROUP BY ALL
)
SELECT app_id, app_attempt, kind, key, value FROM latest JOIN _spark_environment USING (source_id, pos)
