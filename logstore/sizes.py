"""Sizes as users give them."""

import re

from logstore.errors import UsageError

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.I)


def parse_size(value: str | int) -> int:
    """The bytes in `512MB`, `2G` or `1.5GiB`."""
    size = _SIZE.fullmatch(str(value).strip())
    if size is None:
        raise UsageError(f"Cannot read {value!r} as a size. Write 512MB, 2GB or 1.5GiB.")
    power = " kmgt".index((size[2] or " ").lower())
    return int(float(size[1]) * (1024 if size[3] else 1000) ** power)
