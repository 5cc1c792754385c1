SELECT placed.source_id, path, pos, ts, phase, tag, pod, node
FROM _simulator_placements AS placed
JOIN _sources USING (source_id)
JOIN _simulator_phases AS phases ON phases.source_id = placed.source_id AND pos >= start_pos AND pos < end_pos
