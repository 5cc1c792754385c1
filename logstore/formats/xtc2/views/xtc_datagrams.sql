select source_id, path, datagrams.* exclude (source_id)
from _xtc_named_datagrams as datagrams
join _sources using (source_id)
