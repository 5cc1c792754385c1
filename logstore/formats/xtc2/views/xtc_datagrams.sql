select
    source_id,
    path,
    pos,
    size,
    (from _xtc_services)[service + 1] as service,
    timestamp,
    ts,
    damage,
    env,
    data_offset,
    data_size
from _xtc_datagrams
join _sources using (source_id)
