-- Each cluster analysis closes a phase, and names it. The last phase of a run is still open and has no tag.
WITH starts AS (
    SELECT source_id, -1 AS pos, NULL AS closes FROM _sources WHERE format = 'simulator'
    UNION ALL
    SELECT source_id, pos, regexp_extract(message, '\((\w+)\)', 1) FROM _simulator_notes WHERE kind = 'analysis'
),
phases AS (
    SELECT
        source_id,
        pos AS start_pos,
        lead(pos, 1, 9223372036854775807) OVER run AS end_pos,
        row_number() OVER run AS phase,
        lead(closes) OVER run AS tag
    FROM starts
    WINDOW run AS (PARTITION BY source_id ORDER BY pos)
)
SELECT
    phases.*,
    coalesce(sum(try_cast(regexp_extract(note.message, '\d+') AS BIGINT)), 0)::BIGINT AS num_evicted  -- so far
FROM phases
LEFT JOIN (FROM _simulator_notes WHERE kind = 'evicted') AS note
    ON note.source_id = phases.source_id AND note.pos < end_pos
GROUP BY ALL
