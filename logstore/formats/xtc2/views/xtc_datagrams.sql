select
    source_id,
    path,
    pos,
    size,
    services.name as service,
    timestamp,
    make_timestamp((((timestamp >> 32) + 631152000) * 1000000 + (timestamp & 4294967295) // 1000)::bigint) as ts,
    damage,
    env,
    data_offset,
    data_size
from _xtc_datagrams
join _xtc_services as services on code = service
join _sources using (source_id)
