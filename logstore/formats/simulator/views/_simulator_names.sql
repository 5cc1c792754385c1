-- The settings in a log's name, log-CLUSTER.yaml-SCHEDULER.yaml.log, as they are spelled there and under the keys
-- that analysis.py gives them.
WITH named AS (
    SELECT
        source_id, path, ingested_bytes, min_ts, max_ts,
        regexp_replace(path, '/[^/]*$', '') AS folder,
        regexp_extract(path, '[^/]*$') AS name,
        regexp_extract(name, '^log-(.*?)\.yaml-(.*?)\.yaml\.log', 1) AS cluster,
        regexp_extract(name, '^log-(.*?)\.yaml-(.*?)\.yaml\.log', 2) AS scheduler
    FROM _sources
    WHERE format = 'simulator'
)
SELECT
    * EXCLUDE (cluster, scheduler),
    nullif(regexp_extract(cluster, '_ow([^_]*)', 1), '') AS ow,
    nullif(regexp_extract(cluster, '_dr([^_]*)', 1), '') AS dr,
    nullif(regexp_extract(cluster, '_dp([^_]*)', 1), '') AS dp,
    CASE WHEN contains(cluster, '_pe') THEN '1' END AS pe,
    nullif(regexp_extract(cluster, '_tn([^_]*)', 1), '') AS tn,
    nullif(regexp_extract(cluster, '_ts([^_]*)', 1), '') AS ts,
    nullif(regexp_extract(cluster, '_if([^_]*)', 1), '') AS "if",
    nullif(regexp_extract(cluster, '_md([^_]*)', 1), '') AS ccmd,
    nullif(ltrim(regexp_replace(scheduler, '^sc|_(de|gs|md)[^_]*', '', 'g'), '_'), '') AS policy,
    nullif(regexp_extract(scheduler, '_de([^_]*)', 1), '') AS de,
    nullif(regexp_extract(scheduler, '_gs([^_]*)', 1), '') AS gs,
    nullif(regexp_extract(scheduler, '_md([^_]*)', 1), '') AS scmd
FROM named
