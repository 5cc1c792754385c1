"""Text of no known format. It has no rows but those of `lines`."""

from logstore.formats.contract import Family

FAMILY = Family(formats=("plain",))
