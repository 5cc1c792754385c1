"""Real Spark events as a template, from which any number of copies with new ids, times and metrics are filled in.

Every number that changes has a fixed width, so a copy is the template's bytes with some digits overwritten.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

# Keys whose numbers are ids -> (what they identify, digits in a copy). RDDs go with stages, as "Parent IDs" has both.
_STAGE, _SQL, _ACCUMULATOR = ("stage", 7), ("sql", 6), ("accumulator", 8)
_IDS = {
    b"Task ID": ("task", 8),
    b"Job ID": ("job", 6),
    **dict.fromkeys([b"Stage ID", b"Stage IDs", b"Parent IDs", b"RDD ID"], _STAGE),
    **dict.fromkeys([b"executionId", b"rootExecutionId", b"spark.sql.execution.id"], _SQL),
    b"spark.sql.execution.root.id": _SQL,
    **dict.fromkeys([b"ID", b"accumulatorId", b"accumUpdates"], _ACCUMULATOR),
}
_NUMBER_OR_LIST = re.compile(rb'"([\w .]+)":(?:"?(\d+)"?[,}]|\[([\d,\[\]-]+)\])')
_LISTED_ID = re.compile(rb"\d+")
_UPDATED_ID = re.compile(rb"(?<=\[)\d+")
_TIME_KEY = re.compile(rb"[Tt]ime(stamp)?$")
_NO_METRIC = re.compile(rb"ID|Index|Attempt|Line Number|Host")
_TIME, _METRIC = "time", "metric"
_TIME_DIGITS = 13
_MOST_METRIC_DIGITS = 15
_JITTER = 0.25


class Template:
    """Of one or more runs' events, which follow one another in each copy."""

    def __init__(self, runs: Sequence[Sequence[bytes]], start_ms: int) -> None:
        text = bytearray()
        variables: dict[tuple[str, int, int], int] = {}  # (kind, run, value) -> digits
        places = []
        for run, lines in enumerate(runs):
            for line in lines:
                done = 0
                for start, end, kind, digits in _slots(line):
                    variable = (kind, run, int(line[start:end]))
                    variables[variable] = digits
                    text += line[done:start]
                    places.append((len(text), variable))
                    text += bytes(digits)
                    done = end
                text += line[done:]
        self._text = np.frombuffer(text, np.uint8)

        ordered = sorted(variables)
        kinds, run_of, self._first = (np.array(column) for column in zip(*ordered, strict=True))
        widths = np.array([variables[variable] for variable in ordered])
        self._least, self._most = 10 ** (widths - 1), 10**widths - 1
        self._stride = np.zeros_like(self._first)
        self._is_metric = kinds == _METRIC
        for kind, _ in set(_IDS.values()):
            of_kind = kinds == kind
            self._first[of_kind] = self._least[of_kind] + np.arange(of_kind.sum())
            self._stride[of_kind] = of_kind.sum()
        self.duration_ms = 0
        for run in range(len(runs)):
            times = (kinds == _TIME) & (run_of == run)
            self._first[times] += start_ms + self.duration_ms - self._first[times].min()
            self.duration_ms = int(self._first[times].max()) - start_ms + 1
        self._stride[kinds == _TIME] = self.duration_ms

        # Each digit of each variable is worked out once, then put in all its places.
        first_digit = np.cumsum(widths) - widths
        self._variable_of = np.repeat(np.arange(len(ordered)), widths)
        self._weight = 10 ** (widths[self._variable_of] - 1 - _counting(widths))
        number = {variable: index for index, variable in enumerate(ordered)}
        offsets, held = np.array([(offset, number[variable]) for offset, variable in places]).T
        self._targets = np.repeat(offsets, widths[held]) + _counting(widths[held])
        self._sources = np.repeat(first_digit[held], widths[held]) + _counting(widths[held])

    def __len__(self) -> int:
        return len(self._text)

    def copy(self, index: int, seed: int = 0) -> bytes:
        """Metrics that are equal in the original are equal in a copy, so it compresses as the original does."""
        values = self._first + index * self._stride
        if (values > self._most).any():
            raise ValueError(f"copy {index} has run out of ids: take a smaller scale or a seed with fewer ids per MB")
        factors = np.random.default_rng([seed, index]).uniform(1 - _JITTER, 1 + _JITTER, len(values))
        varied = np.clip(np.rint(values * factors).astype(np.int64), self._least, self._most)
        values = np.where(self._is_metric, varied, values)
        digits = (values[self._variable_of] // self._weight % 10 + ord("0")).astype(np.uint8)
        text = self._text.copy()
        text[self._targets] = digits.take(self._sources)
        return text.tobytes()


def _slots(line: bytes) -> Iterator[tuple[int, int, str, int]]:
    """Where the numbers that change begin and end, their kind, and their digits in a copy."""
    has_metrics = line.startswith(b'{"Event":"SparkListenerTaskEnd"')
    for found in _NUMBER_OR_LIST.finditer(line):
        key, number = found[1], found[2]
        if key in _IDS:
            within = _UPDATED_ID if key == b"accumUpdates" else _LISTED_ID
            yield from ((*each.span(), *_IDS[key]) for each in within.finditer(line, *found.span(2 if number else 3)))
        elif not number or number.startswith(b"0"):
            continue
        elif len(number) == _TIME_DIGITS and _TIME_KEY.search(key) and b"CPU" not in key:
            yield *found.span(2), _TIME, _TIME_DIGITS
        elif has_metrics and len(number) <= _MOST_METRIC_DIGITS and not _NO_METRIC.search(key):
            yield *found.span(2), _METRIC, len(number)


def _counting(lengths: np.ndarray) -> np.ndarray:
    """0 to n - 1 for each n."""
    return np.asarray(np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths))
