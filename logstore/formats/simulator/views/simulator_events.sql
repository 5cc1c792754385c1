WITH histories AS (
    SELECT
        *,
        lead(kind = 'rollback', 1, false) OVER same_pod AS rolled_back,
        lag(if(kind = 'create', pos, NULL)) OVER same_pod AS created_pos
    FROM _simulator_attempts
    WINDOW same_pod AS (PARTITION BY source_id, pod ORDER BY pos)
    QUALIFY kind <> 'rollback'
),
changes AS (
    SELECT
        histories.*, phase, tag, start_pos, num_evicted,
        kind = 'create' AND NOT rolled_back AS runs,
        -- Evictions and the removal of inflation pods are not logged: a pod that a later phase creates again was gone.
        created_pos IS NOT NULL AND (kind = 'delete' OR created_pos >= start_pos) AS ran,
        coalesce(tag LIKE '%Inflation', false) AS inflates
    FROM histories
    JOIN _simulator_phases AS phases ON phases.source_id = histories.source_id AND pos >= start_pos AND pos < end_pos
),
counted AS (
    SELECT
        *,
        row_number() OVER run - 1 AS event_number,
        sum(if(inflates, 0, runs::INTEGER - ran::INTEGER)) OVER run AS lasting,
        -- The pods of an inflation count only while it lasts.
        sum(if(inflates, runs::INTEGER - ran::INTEGER, 0))
            OVER (run RANGE if(inflates, pos - start_pos, 0) PRECEDING) AS inflated
    FROM changes
    WINDOW run AS (PARTITION BY source_id ORDER BY pos)
)
SELECT
    source_id, path, pos, ts, phase, tag, event_number, event_index,
    CASE kind WHEN 'delete' THEN if(ran, 'delete', 'skipped') ELSE if(runs, 'create', 'failed') END AS event,
    pod,
    (lasting + inflated - num_evicted)::BIGINT AS num_running_pods
FROM counted
JOIN _sources USING (source_id)
