-- What a source's path says of it, as in userlogs/application_1_0001/container_1_0001_01_000002/stderr.
select
    source_id,
    path,
    regexp_extract_all(path, 'container_(?:e\d+_)?\d+_\d+_\d+_\d+')[-1] as path_container_id,
    'application_' || regexp_extract_all(path, '(?:application|container(?:_e\d+)?)_(\d+_\d{4,})', 1)[-1] as path_app_id
from _sources
