"""Where the numbers stand in a task event.

One version of Spark writes each number after the same comma, counted from the line's start or, past the
accumulables, from its end.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from logstore.formats.spark.spans import Flags, Integers, Words
from logstore.formats.spark.task_events import HEAD_KEYS, MEMORY_KEYS, METRIC_KEYS

LIST_START, LIST_END = b',"Accumulables":[', b']},"Task '
KEY_BYTES = 16  # checked before each number

_PLACE = b',"Executor ID":'  # followed by host, locality and speculative, up to "Getting Result Time"
_MAX_BYTES = 8 << 10  # of a line without its accumulables
_OPTIONAL = {"peak_execution_memory_bytes", *MEMORY_KEYS}


class Shape(NamedTuple):
    """Comma 0 is a line's first and -1 its last. The arrays describe the fields in the order of the line."""

    names: list[str]
    commas: Integers  # before each field
    leads: Integers  # bytes from that comma to the number
    closes: Flags  # whether a brace follows the number
    keys: Words  # the `KEY_BYTES` before each number, under `key_masks`
    key_masks: Words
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
    head, tail = (part.translate(None, b"0123456789") for part in (line[: list_start + 1], line[list_end:]))
    return _shape(head, tail) if len(head) + len(tail) < _MAX_BYTES else None


@lru_cache(maxsize=256)
def _shape(head: bytes, tail: bytes) -> Shape | None:
    list_end = -tail.count(b",")
    found = [*_find(head, HEAD_KEYS, 0), *_find(tail, MEMORY_KEYS | METRIC_KEYS, list_end)]
    fields = sorted(filter(None, found), key=lambda field: (field.comma < 0, field.comma))
    names = [field.name for field in fields]
    if None in found or _PLACE not in head or {*HEAD_KEYS, *(METRIC_KEYS if tail else ())} - _OPTIONAL - {*names}:
        return None
    keys = [field.lead[-KEY_BYTES:] for field in fields]
    return Shape(
        names,
        commas=np.array([field.comma for field in fields]),
        leads=np.array([len(field.lead) for field in fields]),
        closes=np.array([field.closes for field in fields]),
        keys=np.frombuffer(b"".join(key.rjust(KEY_BYTES, b"\0") for key in keys), "<u8"),
        key_masks=np.frombuffer(b"".join((b"\xff" * len(key)).rjust(KEY_BYTES, b"\0") for key in keys), "<u8"),
        place=head.count(b",", 0, head.find(_PLACE)),
        list_start=head.count(b",") - 1,
        list_end=list_end,
    )


def _find(part: bytes, paths: Mapping[str, Sequence[str]], first_comma: int) -> Iterator[_Field | None]:
    """The fields that `part` has, and None for a key that stands elsewhere than before its object's inner objects."""
    for name, (*parents, key) in paths.items():
        spelled = f'"{key}":'.encode()
        if spelled not in part:
            continue
        opening = re.escape(f'"{parents[-1]}":{{'.encode()) if parents else rb"^\{"
        if found := re.search(rb"%b[^{}]*?%b(?=-?(\})?,)" % (opening, re.escape(spelled)), part):
            lead = part[part.rfind(b",", 0, found.end()) : found.end()]
            yield _Field(first_comma + part.count(b",", 0, found.end()) - 1, name, lead, bool(found[1]))
        else:
            yield None
