"""How the files of one log are named. views/_spark_sources.sql applies the same rules to stored sources."""

import re

_PART = re.compile(r"events_\d+_.+|appstatus_.+|eventlog(-\d{4}-\d\d-\d\d--[\d-]+)?(\.gz)?")


def folder_of_parts(path: str) -> str | None:
    """The folder of the rolling or Databricks log that this file belongs to, if any."""
    folder, _, name = path.rpartition("/")
    return folder if _PART.fullmatch(name) else None
