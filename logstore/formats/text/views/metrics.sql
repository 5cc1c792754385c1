select
    ts,
    name,
    value,
    type,
    nullif(array_to_string(list_sort(list_distinct(regexp_extract_all(tags, '[^,]+'))), ','), '') as tags,
    sample_rate,
    value_text,
    source_id,
    path,
    pos
from _metrics
join _sources using (source_id)
