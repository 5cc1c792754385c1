select unnest(range(13))::utinyint as code, unnest([
    'ClearReadout', 'Reset', 'Configure', 'Unconfigure', 'BeginRun', 'EndRun', 'BeginStep', 'EndStep', 'Enable',
    'Disable', 'SlowUpdate', 'L1Accept_EndOfBatch', 'L1Accept'
]) as name
