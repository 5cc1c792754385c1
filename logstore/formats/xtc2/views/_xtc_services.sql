-- One row: the names in the order of their codes. Indexing it is quicker than a join. An ENUM sorts faster than text,
-- and its values are declared in alphabetical order, so that it sorts as text would.
select [
    'ClearReadout', 'Reset', 'Configure', 'Unconfigure', 'BeginRun', 'EndRun', 'BeginStep', 'EndStep', 'Enable',
    'Disable', 'SlowUpdate', 'L1Accept_EndOfBatch', 'L1Accept'
]::enum(
    'BeginRun', 'BeginStep', 'ClearReadout', 'Configure', 'Disable', 'Enable', 'EndRun', 'EndStep', 'L1Accept',
    'L1Accept_EndOfBatch', 'Reset', 'SlowUpdate', 'Unconfigure'
)[] as names
