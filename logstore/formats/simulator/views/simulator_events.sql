WITH attempts AS (
    -- The line after a create says what came of it.
    SELECT
        *,
        CASE WHEN lead(pod) OVER run = pod THEN lead(kind) OVER run END AS outcome,
        lead(node) OVER run AS next_node
    FROM _simulator_pod_lines
    WINDOW run AS (PARTITION BY source_id ORDER BY pos)
    QUALIFY kind IN ('create', 'delete')
),
phased AS (
    SELECT
        attempts.*, phase, tag, num_evicted,
        kind = 'create' AND outcome IS DISTINCT FROM 'rollback' AS runs
    FROM attempts
    JOIN _simulator_phases AS phases
        ON phases.source_id = attempts.source_id AND pos >= start_pos AND pos < end_pos
),
changes AS (
    -- Evictions and the removal of inflation pods are not logged: a pod that a later phase creates again was gone.
    SELECT
        *,
        coalesce(lag(runs) OVER same_pod AND (kind = 'delete' OR lag(phase) OVER same_pod = phase), false) AS ran,
        runs::INTEGER - ran::INTEGER AS change
    FROM phased
    WINDOW same_pod AS (PARTITION BY source_id, pod ORDER BY pos)
),
counted AS (
    SELECT *, sum(change) OVER (PARTITION BY source_id, phase ORDER BY pos ROWS UNBOUNDED PRECEDING) AS phase_change
    FROM changes
)
SELECT
    source_id, path, pos, ts, phase, tag, event_index,
    CASE
        WHEN kind = 'delete' THEN if(ran, 'delete', 'skipped')
        ELSE if(runs, 'create', 'failed')
    END AS event,
    pod,
    CASE WHEN outcome = 'placed' THEN next_node END AS node,
    -- The pods of an inflation count only while it lasts.
    (
        sum(if(tag LIKE '%Inflation', 0, change)) OVER (PARTITION BY source_id ORDER BY pos ROWS UNBOUNDED PRECEDING)
        + if(tag LIKE '%Inflation', phase_change, 0)
        - num_evicted
    )::BIGINT AS num_running_pods
FROM counted
JOIN _sources USING (source_id)
