-- A step is one origin report, one bellman report and one allocation, in that order. Counting steps by that order
-- rather than each series by itself keeps the three together after a lost line.
WITH ranked AS (
    SELECT *, CASE kind WHEN 'origin' THEN 1 WHEN 'alloc' THEN 3 ELSE 2 END AS rank FROM _simulator_report_lines
),
marked AS (
    SELECT *, rank <= lag(rank, 1, 3) OVER (PARTITION BY source_id ORDER BY pos) AS opens_step FROM ranked
),
stepped AS (
    SELECT
        * EXCLUDE (rank, opens_step),
        sum(opens_step::INTEGER) OVER (PARTITION BY source_id ORDER BY pos ROWS UNBOUNDED PRECEDING)::BIGINT - 1 AS step
    FROM marked
)
SELECT stepped.*, phase, tag
FROM stepped
JOIN _simulator_phases AS phases ON phases.source_id = stepped.source_id AND pos >= start_pos AND pos < end_pos
