"""Reads the TaskStart and successful TaskEnd lines that Spark itself spelled, all at once and without a JSON parser.

Such lines are nine tenths of a large log, and the tables need a few dozen numbers from each. One version of Spark
writes each number after the same comma, counted from the line's start or, past the accumulables, from its end. The
places are learnt from one line, and the key before each number is checked in all. Whatever fails a check is left to
the plain parse. Bytes that no table needs are not looked at, so damage there goes unnoticed and costs nothing.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import DecodeError
from msgspec.json import Decoder

from logstore.formats.spark.fields import MAX_TIME
from logstore.formats.spark.spans import Flags, Integers, Text, as_words
from logstore.formats.spark.task_events import HEAD_KEYS, MEMORY_KEYS, METRIC_KEYS, Place
from logstore.formats.spark.tasks import RUNNING, SUCCESS, Batch

_START = b'{"Event":"SparkListenerTaskStart",'
_END = b'{"Event":"SparkListenerTaskEnd",'
_SUCCESS = b',"Task End Reason":{"Reason":"Success"},'  # after the fourth comma
_LINE_ENDS = as_words(b'es":[]}}ks":[]}}')  # of "Accumulables" and of "Updated Blocks"
_PLACE = b',"Executor ID":'  # then host, locality and speculative, up to "Getting Result Time"
_LIST_START, _LIST_END = b',"Accumulables":[', b']},"Task '
_KEY_BYTES = 16  # checked before each number
_MAX_SHAPES = 12

# {"ID":1,"Name":"…","Update":"2","Value":"3","Internal":true,"Count Failed Values":true,"Metadata":"sql"}
_ID, _UPDATE, _VALUE = b'{"ID":', b',"Update":"', b'","Value'
_SQL_END, *_OTHER_ENDS = as_words(b'":"sql"}s":true}":false}')
_COMMAS_AFTER_UPDATE = 5
_MAX_COMMAS = 11  # a name may hold a few; more are two entries run together

_decode_place = Decoder(Place).decode


class _Field(NamedTuple):
    comma: int  # the one before it: 0 is the line's first, -1 its last
    name: str
    lead: bytes  # from that comma to the number
    closes: bool  # a brace follows the number


class _Shape(NamedTuple):
    fields: list[_Field]  # in the order of the line
    place: int  # these three are commas
    list_start: int
    list_end: int  # 0 for a TaskStart


def read_tasks(data: bytes) -> tuple[list[Batch], Integers, Integers]:
    """The tasks in `data`, which ends with a line feed, and where its other lines start and end."""
    text = Text(data)
    last = text.line_feeds
    first = np.concatenate([[0], last[:-1] + 1])
    ends = text.marks[last]
    starts = np.concatenate([[0], ends[:-1] + 1])
    line_ends = text.words(ends - (text.octets[ends - 1] == ord("\r")) - 8, 1)[:, 0]
    begun = text.holds(starts, _START) & (line_ends == _LINE_ENDS[0])
    ended = text.holds(starts, _END) & (line_ends == _LINE_ENDS[1])
    ended &= text.holds(text.marks.take(first + 3, mode="clip"), _SUCCESS)
    usable = np.ones(len(starts), np.bool_)
    if b"\0" in data:  # a crash leaves a run of them
        usable = np.minimum.reduceat(text.octets, starts) > 0

    batches, left = [], np.ones(len(starts), np.bool_)
    for kind in (begun, ended):
        lines = np.flatnonzero(kind & usable)
        for _ in range(_MAX_SHAPES):
            if not lines.size:
                break
            shape = _learn(data[starts[lines[0]] : ends[lines[0]]])
            fits = np.zeros(len(lines), np.bool_)
            if shape:
                fits, commas = _fit(text, shape, first[lines], last[lines])
            if shape and fits.any():
                fitting = lines[fits]
                batch, good = _read(text, shape, first[fitting], last[fitting], commas[fits])
                batch.columns["offset"] = starts[fitting]
                batches.append(batch if good.all() else batch.only(good))
                left[fitting[good]] = False
            lines = lines[1:][~fits[1:]]
    return batches, starts[left], ends[left]


def _learn(line: bytes) -> _Shape | None:
    place, list_start, list_end = line.find(_PLACE), line.find(_LIST_START), line.rfind(_LIST_END) + 2
    is_end = line.startswith(_END)
    if not 0 < place < list_start or (is_end and list_end < list_start) or line.count(b'{"Event"') > 1:
        return None
    head, tail = line[: list_start + 1], line[list_end:] + b","
    fields = [*_find(head, HEAD_KEYS, 0)]
    if is_end:
        fields += _find(tail, MEMORY_KEYS | METRIC_KEYS, 1 - tail.count(b","))
    needed = HEAD_KEYS.keys() | (METRIC_KEYS.keys() - {"peak_execution_memory_bytes"} if is_end else set())
    if not needed <= {field.name for field in fields}:
        return None
    fields.sort(key=lambda field: (field.comma < 0, field.comma))
    return _Shape(fields, head.count(b",", 0, place), head.count(b",") - 1, 1 - tail.count(b",") if is_end else 0)


def _find(part: bytes, keys: Mapping[str, str], first_comma: int) -> Iterator[_Field]:
    for name, key in keys.items():
        before, found, after = part.partition(f'"{key}":'.encode())
        if found:
            lead = before[before.rfind(b",") :] + found
            yield _Field(first_comma + before.count(b",") - 1, name, lead, after.partition(b",")[0].endswith(b"}"))


def _fit(text: Text, shape: _Shape, first: Integers, last: Integers) -> tuple[Flags, Integers]:
    """Which lines have the shape's keys, and the number of the mark before each of their fields."""
    places = np.array([field.comma for field in shape.fields])
    commas = (np.where(places < 0, last[:, None], first[:, None]) + places).clip(0, len(text.marks) - 2)
    keys = [field.lead[-_KEY_BYTES:] for field in shape.fields]
    wanted = as_words(b"".join(key.rjust(_KEY_BYTES, b"\0") for key in keys))
    mask = as_words(b"".join((b"\xff" * len(key)).rjust(_KEY_BYTES, b"\0") for key in keys))
    offsets = text.marks.take(commas) + [len(field.lead) - _KEY_BYTES for field in shape.fields]
    found = text.words(offsets, _KEY_BYTES // 8).reshape(len(first), -1)
    found ^= wanted
    found &= mask
    fits = np.bitwise_or.reduce(found, axis=1) == 0
    list_start, list_end = first + shape.list_start, last + shape.list_end
    fits &= list_start < list_end if shape.list_end else list_start + 1 == list_end
    fits &= text.holds(text.marks.take(list_start, mode="clip"), _LIST_START)
    if shape.list_end:
        fits &= text.holds(text.marks.take(list_end, mode="clip") - 2, _LIST_END[:8])
    return fits, commas


def _read(text: Text, shape: _Shape, first: Integers, last: Integers, commas: Integers) -> tuple[Batch, Flags]:
    """The tasks of lines that fit the shape, and which of them had good values throughout."""
    names = [field.name for field in shape.fields]
    closes = np.array([field.closes for field in shape.fields])
    starts = text.marks.take(commas) + [len(field.lead) for field in shape.fields]
    ends = text.marks.take(commas + 1) - closes
    values, numeric = text.integers(starts, ends)
    good = numeric.all(axis=1) & (text.octets[ends[:, closes]] == ord("}")).all(axis=1)
    columns = dict(zip(names, values.T.copy(), strict=True))
    for name in ("launch_time", "finish_time", "fetch_time"):
        good &= (columns[name] >= -1) & (columns[name] <= MAX_TIME)
    columns["outcome"] = np.full(len(first), SUCCESS if shape.list_end else RUNNING)

    place_ends = commas[:, names.index("fetch_time")]
    spelled = text.slices(text.marks[first + shape.place] + 1, text.marks[place_ends]).dictionary_encode()
    places = [*map(_place, spelled.dictionary.to_pylist())]
    columns["place"] = spelled.indices.drop_null().to_numpy().astype(np.int64)
    good &= np.array([place is not None for place in places])[columns["place"]]

    list_start = first + shape.list_start
    ids, updates, regular = _sql_updates(text, list_start, last + shape.list_end if shape.list_end else list_start + 1)
    return Batch(columns, [place or Place("", "", "", False) for place in places], ids, updates), good & regular


def _place(members: bytes) -> Place | None:
    try:
        return _decode_place(b"{%b}" % members)
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _sql_updates(text: Text, list_start: Integers, list_end: Integers) -> tuple[pa.Array, pa.Array, Flags]:
    """The ids and updates of the SQL entries between each pair of marks, and whether each list was regular."""
    marks = text.marks
    lowest = text.closings.searchsorted(list_start, "right")
    counts = np.where(list_end - list_start > 1, text.closings.searchsorted(list_end, "right") - lowest, 0)
    bounds = np.concatenate([[0], counts.cumsum()])
    closing = np.repeat(lowest - bounds[:-1], counts) + np.arange(bounds[-1])
    before, after = text.closings.take(closing - 1), text.closings.take(closing)  # the marks around each entry
    filled = counts > 0
    before[bounds[:-1][filled]] = list_start[filled]
    starts, ends = marks.take(before) + 1, marks.take(after)
    starts[bounds[:-1][filled]] += len(_LIST_START) - 1
    ends[bounds[1:][filled] - 1] -= len(b"]}")

    endings = text.words(ends - 8, 1)[:, 0]
    is_sql = endings == _SQL_END
    good = text.holds(starts, _ID) & (is_sql | (endings == _OTHER_ENDS[0]) | (endings == _OTHER_ENDS[1]))
    good &= after - before <= _MAX_COMMAS

    sql = np.flatnonzero(is_sql)
    before = before.take(sql)
    update = np.maximum(after.take(sql) - _COMMAS_AFTER_UPDATE, before)
    update_starts, update_ends = marks.take(update), marks.take(update + 1) - 1
    ids, good_ids = text.integers(starts.take(sql) + len(_ID), marks.take(before + 1))
    updates, good_updates = text.integers(update_starts + len(_UPDATE), update_ends)
    spelled = text.holds(update_starts + 3, _UPDATE[3:]) & text.holds(update_ends, _VALUE)
    good[sql] &= good_ids & good_updates & spelled

    regular = filled | (marks[list_end] - marks[list_start] <= len(_LIST_START + b"]}}\r"))
    regular[bounds.searchsorted(np.flatnonzero(~good), "right") - 1] = False
    offsets = pa.array(sql.searchsorted(bounds).astype(np.int32))
    return pa.ListArray.from_arrays(offsets, ids), pa.ListArray.from_arrays(offsets, updates), regular
