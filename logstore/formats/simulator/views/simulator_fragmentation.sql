WITH reports AS (
    SELECT source_id, step, ts, unnest([
        {
            pos: origin_pos, method: 'origin',
            milli: coalesce(origin_milli, origin), ratio: origin_ratio, q124: origin_q124
        },
        {
            pos: bellman_pos, method: 'bellman',
            milli: coalesce(bellman_milli, bellman), ratio: bellman_ratio, q124: bellman_q124
        }
    ], recursive := true)
    FROM _simulator_steps
)
SELECT
    reports.source_id, path, pos, ts, phase, tag, step, method,
    nullif(milli, 'nan') AS frag_gpu_milli,
    nullif(ratio, 'nan') AS frag_percent,
    nullif(q124, 'nan') AS q124_percent
FROM reports
JOIN _sources USING (source_id)
JOIN _simulator_phases AS phases ON phases.source_id = reports.source_id AND pos >= start_pos AND pos < end_pos
