-- The arithmetic is that of the simulator's merge scripts, step for step, so that a half rounds the same way.
WITH loads AS (
    SELECT
        source_id, step, total_gpus,
        round_even(arrived_gpu_milli / total_gpus / 10, 0)::BIGINT AS load,
        printf('%.2f', used_gpu_milli / total_gpus / 10)::DOUBLE AS allocated,
        nullif(coalesce(origin_milli, origin), 'nan') AS frag_gpu_milli,
        nullif(origin_ratio, 'nan') AS frag_percent
    FROM _simulator_steps
    JOIN _simulator_phases USING (source_id)
    WHERE total_gpus > 0 AND arrived_gpu_milli IS NOT NULL
        AND phase = 1 AND pos < end_pos  -- the arrived load starts again from 0 in each later phase
),
-- A point is the mean of the steps at its load or, if there are none, of those one percent to either side.
points AS (
    SELECT
        source_id,
        load + shift AS arrived_percent,
        shift <> 0 AS interpolated,
        count(*) AS num_steps,
        max(total_gpus) AS total_gpus,
        sum(allocated ORDER BY step) / count(allocated) AS allocated,
        sum(frag_gpu_milli ORDER BY step) / count(frag_gpu_milli) AS frag_gpu_milli,
        sum(frag_percent ORDER BY step) / count(frag_percent) AS frag_percent
    FROM loads, (VALUES (-1), (0), (1)) AS shifts (shift)
    WHERE load + shift >= 0
    GROUP BY source_id, arrived_percent, interpolated
    QUALIFY row_number() OVER (PARTITION BY source_id, arrived_percent ORDER BY interpolated) = 1
)
SELECT
    source_id, path, arrived_percent,
    round_even(allocated * 100, 0) / 100 AS allocated_percent,
    round_even(100 * frag_gpu_milli / 1000 / total_gpus * 100, 0) / 100 AS frag_capacity_percent,
    frag_percent, total_gpus, num_steps, interpolated
FROM points
JOIN _sources USING (source_id)
