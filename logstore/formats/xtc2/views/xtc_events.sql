select experiment, run, step, timestamp, ts, num_streams, folder from _xtc_built_events
