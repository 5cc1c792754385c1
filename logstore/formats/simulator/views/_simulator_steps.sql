-- The reports of a step side by side, under the names of analysis.py's series. A printed NaN is still NaN here.
SELECT
    source_id, step,
    min(phase) AS phase,
    max(frag_gpu_milli) FILTER (kind = 'origin' AND frag_percent IS NOT NULL) AS origin_milli,
    max(frag_percent) FILTER (kind = 'origin') AS origin_ratio,
    max(q124_percent) FILTER (kind = 'origin') AS origin_q124,
    max(frag_gpu_milli) FILTER (kind = 'bellman' AND frag_percent IS NOT NULL) AS bellman_milli,
    max(frag_percent) FILTER (kind = 'bellman') AS bellman_ratio,
    max(frag_gpu_milli) FILTER (kind = 'origin' AND frag_percent IS NULL) AS origin,
    max(frag_gpu_milli) FILTER (kind = 'bellman' AND frag_percent IS NULL) AS bellman,
    max(used_nodes) AS used_nodes,
    max(used_gpus) AS used_gpus,
    max(used_gpu_milli) AS used_gpu_milli,
    max(total_gpus) AS total_gpus,
    max(arrived_gpu_milli) AS arrived_gpu_milli
FROM _simulator_reports
GROUP BY source_id, step
