-- An ENUM sorts faster than text. Its values are declared in alphabetical order, so that it sorts as text would.
select
    unnest(range(13))::utinyint as code,
    unnest([
        'ClearReadout', 'Reset', 'Configure', 'Unconfigure', 'BeginRun', 'EndRun', 'BeginStep', 'EndStep', 'Enable',
        'Disable', 'SlowUpdate', 'L1Accept_EndOfBatch', 'L1Accept'
    ])::enum(
        'BeginRun', 'BeginStep', 'ClearReadout', 'Configure', 'Disable', 'Enable', 'EndRun', 'EndStep', 'L1Accept',
        'L1Accept_EndOfBatch', 'Reset', 'SlowUpdate', 'Unconfigure'
    ) as name
