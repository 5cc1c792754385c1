SELECT
    failed.source_id, path, pos, ts, phase, tag, pod,
    try_cast(try_cast(regexp_extract(spec, 'CPU: *([\d.]+)', 1) AS DECIMAL(15, 3)) * 1000 AS BIGINT) AS cpu_milli,
    try_cast(regexp_extract(spec, 'GPU: *(\d+)', 1) AS BIGINT) AS num_gpus,
    try_cast(regexp_extract(spec, '\{ *(\d+)', 1) AS BIGINT) AS gpu_milli,
    nullif(regexp_extract(spec, '\((.*)\)', 1), '') AS gpu_models,
    spec
FROM _simulator_failures AS failed
JOIN _sources USING (source_id)
JOIN _simulator_phases AS phases ON phases.source_id = failed.source_id AND pos >= start_pos AND pos < end_pos
