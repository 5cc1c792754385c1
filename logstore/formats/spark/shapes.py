"""Where the numbers stand in a task event.

One version of Spark writes each number after the same comma, counted from the line's start or, past the
accumulables, from its end.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from logstore.formats.spark.spans import Flags, Integers, Keys
from logstore.formats.spark.task_events import HEAD_KEYS, MEMORY_KEYS, METRIC_KEYS

LIST_START, LIST_END = b',"Accumulables":[', b']},"Task'

_PLACE = b',"Executor ID":'  # followed by host, locality and speculative, up to "Getting Result Time"
_NUMBER = re.compile(rb":-?\d+(?=[,}])")
_SPLIT_NUMBER = re.compile(rb":\}?,(?:\d+[,}]|[,}])|:\}\d")
_LAST_MEMBERS = {"input_records", "output_records", "shuffle_read_records", "shuffle_write_records"}
_MAX_BYTES = 8 << 10  # of a line without its accumulables
# The fields that a line may lack; they came with Spark 3.0.
_ABSENCES: list[set[str]] = [set(), {*MEMORY_KEYS}, {"peak_execution_memory_bytes", *MEMORY_KEYS}]


class Shape(NamedTuple):
    """Comma 0 is a line's first and -1 its last. The arrays describe the fields in the order of the line."""

    names: list[str]
    commas: Integers  # before each field
    leads: Integers  # bytes from that comma to the number
    closes: Flags  # whether a brace follows the number
    keys: Keys
    place: int  # the comma before the executor's id
    list_start: int  # the comma before the accumulables
    list_end: int  # the comma after them; 0 in a TaskStart, which ends there


class _Field(NamedTuple):
    comma: int
    name: str
    lead: bytes
    closes: bool


def learn(line: bytes, is_end: bool) -> Shape | None:
    list_start, list_end = line.find(LIST_START), line.rfind(LIST_END) + 2 if is_end else len(line)
    if not 0 < list_start < list_end or line.count(b'{"Event"') > 1:
        return None
    head, tail = line[: list_start + 1], line[list_end:]
    return _shape(_NUMBER.sub(b":", head), _NUMBER.sub(b":", tail)) if len(head + tail) < _MAX_BYTES else None


@lru_cache(maxsize=256)
def _shape(head: bytes, tail: bytes) -> Shape | None:
    """`head` and `tail` come without their numbers, so that most lines have the same."""
    list_end = -tail.count(b",")
    fields = [*_find(head, HEAD_KEYS, 0), *_find(tail, MEMORY_KEYS | METRIC_KEYS, list_end)]
    fields.sort(key=lambda field: (field.comma < 0, field.comma))
    names = [field.name for field in fields]
    wanted = HEAD_KEYS | (MEMORY_KEYS | METRIC_KEYS if tail else {})
    absent = {name for name, key in wanted.items() if key not in head + tail}
    if len(fields) + len(absent) < len(wanted) or absent not in _ABSENCES or _PLACE not in head:
        return None
    if fields[-1].comma == -1 or len({field.comma for field in fields}) < len(fields):
        return None
    # A comma or a brace in the place of a digit would pass for the end of a shorter number.
    if _SPLIT_NUMBER.search(head + tail) or any(field.closes and field.name not in _LAST_MEMBERS for field in fields):
        return None
    return Shape(
        names,
        commas=np.array([field.comma for field in fields]),
        leads=np.array([len(field.lead) for field in fields]),
        closes=np.array([field.closes for field in fields]),
        keys=Keys.of(*(field.lead for field in fields)),
        place=head.count(b",", 0, head.find(_PLACE)),
        list_start=head.count(b",") - 1,
        list_end=list_end,
    )


def _find(part: bytes, keys: Mapping[str, bytes], first_comma: int) -> Iterator[_Field]:
    """The fields whose key stands just once in `part`."""
    for name, key in keys.items():
        before, found, after = part.partition(key)
        if found and key not in after:
            lead = before[before.rfind(b",") :] + key
            yield _Field(first_comma + before.count(b",") - 1, name, lead, after.startswith(b"}"))
