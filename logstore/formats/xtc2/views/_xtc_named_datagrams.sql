select
    source_id,
    pos,
    size,
    -- An ENUM is read and sorted faster than text, and this one sorts as text would. A join for it would be slower.
    ([
        'ClearReadout', 'Reset', 'Configure', 'Unconfigure', 'BeginRun', 'EndRun', 'BeginStep', 'EndStep', 'Enable',
        'Disable', 'SlowUpdate', 'L1Accept_EndOfBatch', 'L1Accept'
    ]::enum(
        'BeginRun', 'BeginStep', 'ClearReadout', 'Configure', 'Disable', 'Enable', 'EndRun', 'EndStep', 'L1Accept',
        'L1Accept_EndOfBatch', 'Reset', 'SlowUpdate', 'Unconfigure'
    )[])[service + 1] as service,
    timestamp,
    ts,
    damage,
    env,
    data_offset,
    data_size
from _xtc_datagrams
