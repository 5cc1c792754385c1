-- A scan or a write of 100 or more files that average under 4 MiB.
-- Cost: 30 ms of a core to open a file and 100 ms to create one, as on an object store, up to the query's task time.
WITH accesses AS (
    SELECT app_id, app_attempt, sql_id, 'read' AS verb, coalesce(location, name) AS place, num_files, file_bytes, 30.0 AS file_ms
    FROM spark_reads
    UNION ALL
    SELECT app_id, app_attempt, sql_id, 'wrote', coalesce(location, name), num_files, file_bytes, 100.0 FROM spark_writes
)
SELECT app_id, app_attempt, 'small-files' AS kind, submission_time AS ts,
    concat('query ', sql_id, ' (', left(place, 200), ')') AS subject, verb || place AS signature,
    printf('It %s %,d files of {{}} on average, {{}} in all.', verb, num_files) AS evidence,
    [file_bytes / num_files, file_bytes] AS sizes,
    printf(
        if(
            verb = 'read',
            'Compact this data into about %,.0f file(s) of up to 128 MiB, or partition it by fewer columns where it is written.',
            'Write about %,.0f file(s) of up to 128 MiB: repartition by the partition columns first, or add a REBALANCE hint.'
        ),
        greatest(1, ceil(file_bytes / (128 << 20)))
    ) AS advice,
    least(num_files * file_ms::DOUBLE, task_time_ms) AS core_ms
FROM accesses JOIN spark_sql USING (app_id, app_attempt, sql_id)
WHERE num_files >= 100 AND file_bytes / num_files < 4 << 20
