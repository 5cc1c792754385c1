SELECT
    source_id, path, pos, ts, phase, tag, step, used_nodes, used_gpus, used_gpu_milli, total_gpus, arrived_gpu_milli
FROM _simulator_reports
JOIN _sources USING (source_id)
WHERE kind = 'alloc'
