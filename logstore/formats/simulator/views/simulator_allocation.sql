SELECT
    steps.source_id, path, alloc_pos AS pos, ts, phase, tag, step,
    used_nodes, used_gpus, used_gpu_milli, total_gpus, arrived_gpu_milli
FROM _simulator_steps AS steps
JOIN _sources USING (source_id)
JOIN _simulator_phases AS phases
    ON phases.source_id = steps.source_id AND alloc_pos >= start_pos AND alloc_pos < end_pos
