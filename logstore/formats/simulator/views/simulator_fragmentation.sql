SELECT
    source_id, path, pos, ts, phase, tag, step,
    kind AS method,
    nullif(frag_gpu_milli, 'nan') AS frag_gpu_milli,
    nullif(frag_percent, 'nan') AS frag_percent,
    nullif(q124_percent, 'nan') AS q124_percent
FROM _simulator_reports
JOIN _sources USING (source_id)
WHERE kind <> 'alloc'
