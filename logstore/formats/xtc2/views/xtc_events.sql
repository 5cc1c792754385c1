select
    experiment,
    run,
    step,
    timestamp,
    make_timestamp((((timestamp >> 32) + 631152000) * 1000000 + (timestamp & 4294967295) // 1000)::bigint) as ts,
    num_streams,
    folder
from _xtc_built_events
