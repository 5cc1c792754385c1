select
    source_id,
    path,
    pos,
    [
        'ClearReadout', 'Reset', 'Configure', 'Unconfigure', 'BeginRun', 'EndRun', 'BeginStep', 'EndStep', 'Enable',
        'Disable', 'SlowUpdate', 'L1Accept_EndOfBatch', 'L1Accept'
    ][service + 1] as service,
    timestamp,
    make_timestamp((((timestamp >> 32) + 631152000) * 1000000 + (timestamp & 4294967295) // 1000)::bigint) as ts,
    detector,
    segment,
    algorithm,
    field,
    type,
    int_value::hugeint as int_value,
    float_value,
    text_value,
    shape,
    damage,
    datagram_bytes,
    error
from _xtc_values
