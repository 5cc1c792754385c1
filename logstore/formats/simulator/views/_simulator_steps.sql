-- A step is an origin report, a bellman report and an allocation. Counting steps by that order, rather than each
-- series by itself, keeps the three together after a lost line. A printed NaN is still NaN here.
WITH marked AS (
    SELECT *, first_rank <= lag(last_rank, 1, 2) OVER (PARTITION BY source_id ORDER BY pos) AS opens
    FROM _simulator_step_parts
),
numbered AS (
    SELECT *, countif(opens) OVER (PARTITION BY source_id ORDER BY pos)::BIGINT - 1 AS step FROM marked
)
SELECT
    source_id, step,
    arg_min_null(ts, pos) AS ts,
    min(COLUMNS(* EXCLUDE (source_id, step, ts, first_rank, last_rank, opens)))
FROM numbered
GROUP BY source_id, step
