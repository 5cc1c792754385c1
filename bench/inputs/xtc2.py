"""The smd files of one LCLS-II run: eight streams of mixed rates."""

import struct
from pathlib import Path

import numpy as np

# Each stream is in this many of every 8 events, so an event has 5 datagrams on average.
EIGHTHS = (8, 8, 8, 6, 4, 3, 2, 1)
EVENTS_PER_SECOND = 10_000  # of the run's own time; a SlowUpdate comes once a second

_CONFIGURE, _BEGIN_RUN, _END_RUN, _BEGIN_STEP, _END_STEP, _ENABLE, _DISABLE, _SLOW_UPDATE = 2, 4, 5, 6, 7, 8, 9, 10
_EVENT = 12
_START = 1_140_000_000 << 32
_SMDINFO, _RUNINFO = 0xFF00, 0xFE
_SMD_EVENT = np.dtype([("timestamp", "<u8"), ("headers", "V52"), ("offset", "<u8"), ("size", "<u8")])


def write_run(folder: Path, num_events: int) -> None:
    for stream, eighths in enumerate(EIGHTHS):
        _write_stream(folder / f"bench-r0001-s{stream:03}-c000.smd.xtc2", num_events, eighths, seed=stream)


def num_datagrams(num_events: int) -> int:
    """Of events, in all streams."""
    return sum(len(_shots(num_events, eighths)) for eighths in EIGHTHS)


def _shots(num_events: int, eighths: int) -> np.ndarray:
    return np.flatnonzero(np.arange(num_events) * eighths % 8 < eighths)


def _write_stream(path: Path, num_events: int, eighths: int, seed: int) -> None:
    shots = _shots(num_events, eighths)
    seconds, ticks = np.divmod(shots, EVENTS_PER_SECOND)
    events = np.zeros(len(shots), _SMD_EVENT)
    events["timestamp"] = _START + ((seconds + 1) << 32) + ticks * (10**9 // EVENTS_PER_SECOND)
    events["headers"] = _datagram(_EVENT, 0, _record(_SMDINFO, b"", bytes(16)))[8:60]
    events["size"] = 4 * np.random.default_rng(seed).integers(300, 330, len(shots))
    events["offset"] = np.cumsum(events["size"]) - events["size"] + 50_000
    smdinfo = _names(_SMDINFO, b"smdinfo", b"offsetAlg", (b"intOffset", 3, 0), (b"intDgramSize", 3, 0))
    runinfo = _names(_RUNINFO, b"runinfo", b"runinfo", (b"expt", 10, 1), (b"runnum", 2, 0))
    run = _record(_RUNINFO, struct.pack("<5I", 8, 0, 0, 0, 0), struct.pack("<8sI", b"bench", 1))
    num_seconds = (num_events - 1) // EVENTS_PER_SECOND + 1
    with path.open("wb") as file:
        file.write(_datagram(_CONFIGURE, _START, smdinfo + runinfo) + _datagram(_BEGIN_RUN, _START + 1, run))
        file.write(_datagram(_BEGIN_STEP, _START + 2) + _datagram(_ENABLE, _START + 3))
        for second, part in enumerate(np.split(events, np.searchsorted(seconds, range(1, num_seconds))), start=1):
            file.write(part.tobytes() + _datagram(_SLOW_UPDATE, _START + (second << 32) + 999_999_999))
        for turn, service in enumerate((_DISABLE, _END_STEP, _END_RUN)):
            file.write(_datagram(service, _START + ((num_seconds + 1) << 32) + turn))


def _container(kind: int, payload: bytes, src: int = 0) -> bytes:
    return struct.pack("<IHHI", src, 0, kind, 12 + len(payload)) + payload


def _datagram(service: int, timestamp: int, payload: bytes = b"") -> bytes:
    return struct.pack("<QI", timestamp, service << 24) + _container(0, payload)


def _record(names_id: int, shapes: bytes, data: bytes) -> bytes:
    return _container(1, _container(2, shapes) + _container(3, data), names_id)


def _names(names_id: int, detector: bytes, algorithm: bytes, *fields: tuple[bytes, int, int]) -> bytes:
    head = struct.pack("<I256x256s256x256s8x", sum(rank > 0 for *_, rank in fields), detector, algorithm)
    return _container(4, head + b"".join(struct.pack("<260x256sII", *field) for field in fields), names_id)
