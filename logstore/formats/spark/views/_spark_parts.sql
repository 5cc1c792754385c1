-- The sources that count.
SELECT * EXCLUDE (note) FROM _spark_sources WHERE note IS NULL
