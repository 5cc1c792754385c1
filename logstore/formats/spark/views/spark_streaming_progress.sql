SELECT app_id, app_attempt, query_id, run_id, name, batch_id, try_cast(time AS TIMESTAMPTZ)::TIMESTAMP AS ts,
    duration_ms, add_batch_ms, query_planning_ms, get_offsets_ms, commit_ms, input_rows, output_rows,
    state_rows, state_memory_bytes, late_rows, try_cast(watermark AS TIMESTAMPTZ)::TIMESTAMP AS watermark,
    sources, sink, source_id, path, pos
FROM _spark_parts JOIN _spark_progress USING (source_id)
