"""Taking a record's columns from its keys and values, be they JSON's or logfmt's."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from logstore.formats.text.buffers import Bytes, Ints, Mask, Strings, column, pc, slices, spread, windows
from logstore.formats.text.definition import Role
from logstore.formats.text.json_text import unescape
from logstore.formats.text.levels import Levels
from logstore.formats.text.times import Clock, Times

_WORD = 8
_LEADING_BYTES = np.array([256**size - 1 for size in range(_WORD + 1)], np.uint64)


class Members(NamedTuple):
    """Keys with their values, in the order in which they lie in `buffer`."""

    buffer: Bytes
    rows: Ints  # the record that each belongs to
    key_starts: Ints
    key_ends: Ints
    locate: Callable[[Ints], tuple[Ints, Ints]]  # where the values of some members start and end, with their quotes
    typed: bool  # as in JSON, a bare value may be null, an object or an array

    def keys(self, chosen: Ints) -> Strings:
        return slices(self.buffer, self.key_starts[chosen], self.key_ends[chosen])

    def values(self, chosen: Ints) -> tuple[Strings, Bytes]:
        """The values as text, and the byte that each begins with as it is written."""
        starts, ends = self.locate(chosen)
        initials = self.buffer.take(starts)
        quoted = (initials == ord('"')) & (ends - starts > 1)
        return unescape(slices(self.buffer, starts + quoted, ends - quoted), quoted), initials


class Rows(NamedTuple):
    """Records, column by column."""

    times: Times
    levels: Ints
    texts: dict[str, Strings]  # a column that is left out is null


class KeyReader:
    """Of the keys for a column, a record's earliest in the definition counts, provided that its value can be read."""

    def __init__(self, keys: Mapping[Role, Sequence[str]], clock: Clock, levels: Levels) -> None:
        self._clock, self._levels = clock, levels
        self._roles = list(keys)
        self._keys = pa.array([key.lower() for role in keys for key in keys[role]], pa.string())
        self._role_of_key = np.array([number for number, role in enumerate(keys) for _ in keys[role]] + [-1], np.int8)
        self._beginnings = pc.binary_slice(self._keys.cast(pa.binary()), 0, _WORD)

    def read(self, members: Members, mtimes: Ints) -> tuple[Rows, Mask]:
        """The columns of as many records as there are `mtimes`, and the members that went into none of them."""
        size = len(mtimes)
        rows = Rows(Times.unknown(size), np.zeros(size, np.int8), {})
        ranks = self._ranks(members)
        roles = self._role_of_key.take(ranks)
        left = np.ones(len(ranks), bool)

        def best(found: Ints, readable: Mask) -> tuple[Ints | slice, Ints | slice]:
            """An index into `found` for each record that has a readable member there, and those records."""
            index: Ints | slice = slice(None) if readable.all() else np.flatnonzero(readable)
            owners = members.rows.take(found[index])
            if (owners[1:] == owners[:-1]).any():
                index = np.flatnonzero(readable)
                order = np.lexsort((-index, ranks[found[index]], owners))
                index = index[order][np.diff(owners[order], prepend=-1) != 0]
                owners = members.rows[found[index]]
            left[found[index]] = False
            return index, slice(None) if len(owners) == size else owners

        for number, role in enumerate(self._roles):
            if not len(found := np.flatnonzero(roles == number)):
                continue
            values, initials = members.values(found)
            if role == "time":
                times = self._clock.read(values, mtimes.take(members.rows.take(found)))
                index, owners = best(found, times.valid)
                rows.times.put(owners, times.at(index))
            elif role == "level":
                levels = self._levels.read(values)
                index, owners = best(found, levels > 0)
                rows.levels[owners] = levels[index]
            else:
                unfit = b"" if not members.typed else b"n" if role == "message" else b"n{["
                index, owners = best(found, ~np.isin(initials, list(unfit), kind="sort"))
                values = values if isinstance(index, slice) else values.take(column(index))
                rows.texts[role] = values if isinstance(owners, slice) else spread(values, owners, size)
        return rows, left

    def _ranks(self, members: Members) -> Ints:
        """Where each member's key stands among all the definition's keys, or -1.

        Keys are first told apart by their leading bytes, taken as one number, which is all that most keys have.
        """
        sizes = members.key_ends - members.key_starts
        words = windows(members.buffer, members.key_starts, _WORD).view("<u8").ravel()
        words &= _LEADING_BYTES.take(sizes, mode="clip")
        encoded = column(words).dictionary_encode()
        spelled = pa.array(encoded.dictionary.to_numpy().view(f"S{_WORD}"), pa.binary())
        lowered = pc.ascii_lower(spelled.view(pa.string())).view(pa.binary())
        ranks: Ints = _index_in(lowered, self._beginnings).take(encoded.indices.to_numpy())
        if len(long := np.flatnonzero((sizes >= _WORD) & (ranks >= 0))):
            keys = members.keys(long).dictionary_encode()
            ranks[long] = _index_in(pc.ascii_lower(keys.dictionary), self._keys).take(keys.indices.to_numpy())
        return ranks


def _index_in(values: Strings, known: Strings) -> Ints:
    found: Ints = pc.index_in(values, known).fill_null(-1).to_numpy()
    return found
