"""Telling a text log's format from its first lines. Each line votes for the first format that matches it."""

import re
from collections import Counter
from functools import cache

from logstore.formats.text import FORMATS
from logstore.formats.text.definition import Kind, LineScanner, built_in, own_patterns

_FIRST_LINES = 12
_SPREAD_LINES = 24
_BYTES_TO_A_FIRST_DATE = 2048
_CONTINUATION = ""
_JSON = ("json", "docker")
# A message may well quote lines of these formats, so they need most of the votes.
_QUOTABLE = (*_JSON, "logfmt", "statsd-wire", "access")
_LOOSE = ("general", "time-level")

_UNINDENTED = re.compile(rb"\n( ?\S.*)")
_NUMERIC_DATE = re.compile(rb"(?m)^.{0,40}?\b(\d\d?)[-/](\d\d?)[-/]\d{4}(?:,? |[:-])\d\d?:")


def choose(sample: bytes) -> str:
    """The format of a log that begins with `sample`, which is clean UTF-8."""
    lines = _UNINDENTED.findall(b"\n" + sample)
    step = max(1, (len(lines) - _FIRST_LINES) // _SPREAD_LINES)
    votes = [_vote(line) for line in lines[:_FIRST_LINES] + lines[_FIRST_LINES::step]]
    name = _winner([vote for vote in votes if vote != _CONTINUATION])
    if step > 1 and name == "unstructured":  # the few headers among long dumps may all have been passed over
        name = _vote(sample) or name
        name = "unstructured" if name in (*_QUOTABLE, "general") else name
    return _by_order_of_dates(sample, name) if name in _LOOSE else name


def _winner(votes: list[str | None]) -> str:
    if "yarn-logs" in votes:
        return "yarn-logs"
    counts = Counter(filter(None, votes))
    counts.update([vote for vote in votes if vote == "java-logging"])  # its second lines look like `unstructured`
    for name in sorted(counts.keys() & set(_QUOTABLE), key=lambda name: (-counts[name], FORMATS.index(name))):
        rest = votes[votes.index(name) :]  # what comes before is a banner
        own = sum(map(rest.count, _JSON)) if name in _JSON else counts[name]
        others, unknown = len(rest) - own - rest.count(None), rest.count(None)
        banner = len(votes) - len(rest) - votes[: len(votes) - len(rest)].count(None)
        if name in _JSON and own >= 4 * others and own >= unknown and own > banner and 4 * own >= len(votes):
            return name
        if name not in _JSON and own > others + banner and 10 * own >= len(votes):
            return name
    strict = [name for name in counts if name not in (*_QUOTABLE, *_LOOSE)]
    best = max(strict, key=lambda name: (counts[name], -FORMATS.index(name)), default=None)
    if best and counts[best] >= counts["time-level"] and counts[best] + counts["time-level"] >= counts["general"]:
        return best
    if counts["time-level"] or (counts["general"] and 4 * counts["general"] >= len(votes)):
        return "general"
    return "unstructured"


def _vote(text: bytes) -> str | None:
    scanner, voters = _scanner()
    found = scanner.scan(text)
    return voters[found[0]] if found else None


@cache
def _scanner() -> tuple[LineScanner, list[str]]:
    regexes, voters = [], []
    for name in FORMATS:
        for pattern in own_patterns(built_in(name)):
            if pattern.kind != Kind.MARKER:
                regexes.append(pattern.regex)
                voters.append(_CONTINUATION if pattern.kind == Kind.CONTINUATION else name)
    return LineScanner(regexes), voters


def _by_order_of_dates(sample: bytes, name: str) -> str:
    """One 25/12/2025 among the first lines settles what 01/02/2026 means."""
    if not _NUMERIC_DATE.search(sample, 0, _BYTES_TO_A_FIRST_DATE):
        return name
    dates = [(int(first), int(second)) for first, second in _NUMERIC_DATE.findall(sample)]
    day_first, month_first = (any(date[place] > 12 for date in dates) for place in (0, 1))
    return name if day_first == month_first else "general-day-first" if day_first else "general-month-first"
