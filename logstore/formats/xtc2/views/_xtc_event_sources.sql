-- Each event with every source that could add to it.
from _xtc_built_events join (select acquisition, source_id from _xtc_files where counts) using (acquisition)
