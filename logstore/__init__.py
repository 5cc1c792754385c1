"""Turn event logs too big or too many for memory into SQL tables on one machine.

The names here are the public API; nothing else is.
"""

from logstore.api import Store, open
from logstore.errors import LogstoreError, QueryError, StoreBusyError, StoreDamagedError, StoreError, UsageError

__all__ = [
    "LogstoreError",
    "QueryError",
    "Store",
    "StoreBusyError",
    "StoreDamagedError",
    "StoreError",
    "UsageError",
    "open",
]
