"""Reads the TaskStart and successful TaskEnd lines that Spark itself spelled, all at once and without a JSON parser.

Such lines are nine tenths of a large log, and the tables need a few dozen numbers from each. Their places are learnt
from one line, and the length and the end of each key are checked in all. A line that fails a check is left to the plain
parse. Bytes that no table needs are not all looked at, so damage there may go unnoticed.
"""

import numpy as np
from msgspec import DecodeError
from msgspec.json import Decoder

from logstore.formats.spark.fields import MAX_TIME
from logstore.formats.spark.shapes import LIST_END, LIST_START, Shape, learn
from logstore.formats.spark.spans import Flags, Integers, Keys, Text, word
from logstore.formats.spark.task_events import Place
from logstore.formats.spark.tasks import RUNNING, SUCCESS, Batch

_START, _START_ENDING = b'{"Event":"SparkListenerTaskStart",', b'es":[]}}'  # of "Accumulables"
_END, _END_ENDING = b'{"Event":"SparkListenerTaskEnd",', b'ks":[]}}'  # of "Updated Blocks"
_SUCCESS = b',"Task End Reason":{"Reason":"Success"},'  # from the fourth comma
_MAX_SHAPES = 12

# {"ID":1,"Name":"…","Update":"2","Value":"3","Internal":true,"Count Failed Values":true,"Metadata":"sql"}
_ID, _UPDATE, _VALUE = b'{"ID":', b',"Update":"', b'","Value'
_ID_KEY, _UPDATE_KEY = Keys.of(_ID), Keys.of(_UPDATE)
_SQL_ENDING, _OTHER_ENDINGS = b',"Metadata":"sql"}', (b's":true}', b'":false}')
_COMMAS_AFTER_UPDATE = 5
_MAX_SQL_MEMBERS = 11  # by its commas, of which a name may hold a few; more are two entries run together
_OTHER_MEMBERS = 6

_NO_PLACE = Place("", "", "", False)
_decode_place = Decoder(Place).decode


def read_tasks(data: bytes) -> tuple[list[Batch], Integers, Integers]:
    """The tasks in `data`, which ends with a line feed, and where its other lines start and end."""
    text = Text(data)
    ends = text.line_feeds()
    starts = np.concatenate([[0], ends[:-1] + 1])
    endings = text.words(ends - (text.octets[ends - 1] == ord("\r")) - 8)
    if b"\0" in data:  # a crash leaves a run of them
        endings[np.minimum.reduceat(text.octets, starts) == 0] = 0
    is_start = text.holds(starts, _START) & (endings == word(_START_ENDING))
    is_end = text.holds(starts, _END) & (endings == word(_END_ENDING))
    if not (is_start | is_end).any():
        return [], starts, ends

    lines = _Lines(text, starts, ends, is_start | is_end)
    is_end &= text.holds(lines.commas.take(lines.first + 3, mode="clip"), _SUCCESS)
    batches = [*lines.read(is_start.nonzero()[0], False), *lines.read(is_end.nonzero()[0], True)]
    return batches, starts[lines.left], ends[lines.left]


class _Lines:
    """The lines of a text, with an index of the commas in the chosen ones. A comma is known by its number there."""

    def __init__(self, text: Text, starts: Integers, ends: Integers, chosen: Flags) -> None:
        self._text, self._starts, self._ends = text, starts, ends
        edges = np.diff(chosen, prepend=False, append=False).nonzero()[0]
        self.commas, self._closings = text.commas(starts[edges[::2]], ends[edges[1::2] - 1])
        self._past = self.commas.searchsorted(ends)  # for each line, the comma after its last
        self.first = np.concatenate([[0], self._past[:-1]])
        self.left = np.ones(len(starts), np.bool_)

    def read(self, lines: Integers, is_end: bool) -> list[Batch]:
        """The tasks of those of these lines that pass every check; they are no longer `left`."""
        batches: list[Batch] = []
        tried: list[Shape] = []
        for _ in range(_MAX_SHAPES):
            if not lines.size:
                break
            shape = learn(self._text.data[self._starts[lines[0]] : self._ends[lines[0]]], is_end)
            if shape and not any(shape is known for known in tried):
                tried.append(shape)
                if (fits := self._fit(shape, lines)).any():
                    batches.append(self._read(shape, lines[fits]))
            lines = lines[1:][self.left[lines[1:]]]
        return batches

    def _fit(self, shape: Shape, lines: Integers) -> Flags:
        """Which lines have their accumulables where the shape has them."""
        list_start, list_end = self.first[lines] + shape.list_start, self._past[lines] + shape.list_end
        fits = self._text.holds(self.commas.take(list_start, mode="clip"), LIST_START)
        if shape.list_end:
            fits &= (list_start < list_end) & self._text.holds(self.commas.take(list_end, mode="clip") - 2, LIST_END)
        else:
            fits &= list_start + 1 == list_end
        return fits

    def _read(self, shape: Shape, lines: Integers) -> Batch:
        text, first = self._text, self.first[lines]
        commas = np.stack([first, self._past[lines]], axis=1).take(shape.commas < 0, axis=1)  # before each field
        commas += shape.commas
        starts, ends = self.commas.take(commas), self.commas[1:].take(commas)
        starts += shape.leads
        ends -= shape.closes
        values, bad = text.integers(starts, ends, shape.keys)
        good = (text.octets.take(ends[:, shape.closes]) == ord("}")).all(axis=1)
        good[bad.ravel().nonzero()[0] // len(shape.names)] = False
        columns = dict(zip(shape.names, values.T, strict=True))
        times = np.stack([columns[name] for name in ("launch_time", "finish_time", "fetch_time")])
        good &= ((times >= -1) & (times <= MAX_TIME)).all(axis=0)

        after_place = self.commas[commas[:, shape.names.index("fetch_time")]]
        spellings, columns["place"] = text.distinct(self.commas[first + shape.place] + 1, after_place)
        places = [*map(_place, spellings)]
        good &= np.array([place is not _NO_PLACE for place in places])[columns["place"]]
        columns["outcome"] = np.full(len(lines), SUCCESS if shape.list_end else RUNNING)
        columns["offset"] = self._starts[lines]

        ids = updates = np.zeros(0, np.int64)
        columns["num_updates"] = np.zeros(len(lines), np.int64)
        if shape.list_end:
            lists = first + shape.list_start, self._past[lines] + shape.list_end
            ids, updates, columns["num_updates"] = self._sql_updates(*lists, good)
        self.left[lines[good]] = False
        batch = Batch(columns, places, ids, updates)
        return batch if good.all() else batch.only(good)

    def _sql_updates(
        self, list_start: Integers, list_end: Integers, good: Flags
    ) -> tuple[Integers, Integers, Integers]:
        """The ids and updates of the SQL entries between these commas, and how many each list has.

        Clears `good` for a list that is not as expected.
        """
        text, commas, closings = self._text, self.commas, self._closings
        lowest = closings.searchsorted(list_start, "right")
        filled = commas[list_end] - commas[list_start] > len(LIST_START + b"]}")
        counts = (closings.searchsorted(list_end, "right") - lowest) * filled
        bounds = np.concatenate([[0], counts.cumsum()])
        firsts, lasts = bounds[:-1][filled], bounds[1:][filled] - 1
        closing = np.repeat(lowest - bounds[:-1], counts)
        closing += np.arange(len(closing))
        after = closings.take(closing)  # the commas after and before each entry
        before = np.roll(after, 1)
        before[firsts] = list_start[filled]
        ends = commas.take(after)
        ends[lasts] -= len(b"]}")
        endings = text.words(ends - 8)
        is_sql = endings == word(_SQL_ENDING[-8:])
        is_other = (endings == word(_OTHER_ENDINGS[0])) | (endings == word(_OTHER_ENDINGS[1]))
        members = after - before
        odd = ~(is_sql & (members <= _MAX_SQL_MEMBERS) | is_other & (members <= _OTHER_MEMBERS))

        sql = is_sql.nonzero()[0]
        sql_bounds, before = sql.searchsorted(bounds), before.take(sql)
        starts = commas.take(before) + 1
        starts[sql_bounds[:-1][filled][is_sql[firsts]]] += len(LIST_START) - 1
        update = np.maximum(after.take(sql) - _COMMAS_AFTER_UPDATE, before)
        update_starts, update_ends = commas.take(update), commas[1:].take(update) - 1
        ids, bad = text.integers(starts + len(_ID), commas[1:].take(before), _ID_KEY)
        updates, bad_updates = text.integers(update_starts + len(_UPDATE), update_ends, _UPDATE_KEY)
        bad |= bad_updates | ~text.holds(update_ends, _VALUE)
        bad |= ~text.holds(ends.take(sql) - len(_SQL_ENDING), _SQL_ENDING[:8])
        odd[sql[bad]] = True
        good[bounds.searchsorted(odd.nonzero()[0], "right") - 1] = False
        return ids, updates, np.diff(sql_bounds)


def _place(members: bytes) -> Place:
    try:
        return _decode_place(b"{%b}" % members)
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return _NO_PLACE
