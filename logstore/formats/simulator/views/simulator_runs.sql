WITH noted AS (
    SELECT
        source_id,
        arg_min(number, pos) FILTER (kind = 'workload') AS num_original_pods,
        arg_min(number, pos) FILTER (kind = 'unscheduled') AS num_unscheduled_pods,
        bool_or(kind = 'verdict' AND contains(message, 'Success')) AS succeeded,
        bool_or(kind = 'verdict' OR kind = 'unscheduled') AS finished
    FROM (SELECT *, try_cast(regexp_extract(message, '\d+') AS BIGINT) AS number FROM _simulator_notes)
    GROUP BY source_id
)
SELECT
    source_id, path, folder, name,
    ow AS workload,
    policy,
    try_cast(tn AS DOUBLE) AS tuning_ratio,
    try_cast(ts AS BIGINT) AS tuning_seed,
    try_cast("if" AS DOUBLE) AS inflation_ratio,
    try_cast(dr AS DOUBLE) AS deschedule_ratio,
    dp AS deschedule_policy,
    CASE WHEN pe IS NOT NULL THEN true WHEN policy IS NOT NULL THEN false END AS exports_snapshot,
    de AS dimension_extension,
    gs AS gpu_selection,
    ccmd AS cluster_hash,
    scmd AS scheduler_hash,
    min_ts AS start_time,
    max_ts AS end_time,
    coalesce(noted.finished, false) AS finished,
    num_original_pods,
    coalesce(noted.num_unscheduled_pods, CASE WHEN succeeded THEN 0 END) AS num_unscheduled_pods
FROM _simulator_names
LEFT JOIN noted USING (source_id)
