"""A small XTC2 writer, made from the format's description and sharing no code with the reader.

`python -m tests.formats.xtc2.writer` writes tests/data/xtc2 again.
"""

import struct
from pathlib import Path

import numpy as np

SERVICES = {
    "Configure": 2,
    "Unconfigure": 3,
    "BeginRun": 4,
    "EndRun": 5,
    "BeginStep": 6,
    "EndStep": 7,
    "Enable": 8,
    "Disable": 9,
    "SlowUpdate": 10,
    "L1Accept_EndOfBatch": 11,
    "L1Accept": 12,
}
TYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8", "string", "enum", "label"]
PARENT, SHAPES_DATA, SHAPES, DATA, NAMES = range(5)
CORRUPTED = 1 << 3
SAMPLE = Path(__file__).parents[2] / "data" / "xtc2"


def container(kind, payload=b"", src=0, damage=0):
    return struct.pack("<IHHI", src, damage, kind, 12 + len(payload)) + payload


def datagram(service, timestamp, *containers, damage=0):
    root = container(PARENT, b"".join(containers), damage=damage)
    return struct.pack("<QI", timestamp, SERVICES.get(service, service) << 24) + root


def _text(value):
    return (value.encode() + b"\0").ljust(256, b"\xaa")  # what follows the NUL is junk in real files too


class Detector:
    """A schema. `fields` gives each name its type and rank, as in `{"image": ("u2", 2)}`."""

    def __init__(self, names_id, name, fields, algorithm="raw", segment=0):
        self.names_id, self.fields = names_id, fields
        head = struct.pack("<I", sum(rank > 0 for _, rank in fields.values()))
        head += _text("type") + _text(name) + _text("serial") + _text(algorithm) + struct.pack("<II", 1, segment)
        entries = (
            _text("") + bytes(4) + _text(field) + struct.pack("<II", TYPES.index(kind), rank)
            for field, (kind, rank) in fields.items()
        )
        self.names = container(NAMES, head + b"".join(entries), src=names_id)

    def record(self, *values, damage=0, shapes_first=True):
        shapes = data = b""
        for (kind, rank), value in zip(self.fields.values(), values, strict=True):
            if kind == "string":
                array = np.frombuffer(value.encode() + b"\0\xaa", "u1")
            else:
                array = np.asarray(value, "<i4" if kind in ("enum", "label") else f"<{kind}")
            data += array.tobytes()
            if rank:
                shapes += struct.pack("<5I", *array.shape, *[0xAAAAAAAA] * (5 - rank))
        parts = [container(SHAPES, shapes), container(DATA, data)]
        return container(SHAPES_DATA, b"".join(parts if shapes_first else parts[::-1]), self.names_id, damage)


SMDINFO = Detector(0xFF00, "smdinfo", {"intOffset": ("u8", 0), "intDgramSize": ("u8", 0)}, "offsetAlg")
RUNINFO = Detector(0xFE, "runinfo", {"expt": ("string", 1), "runnum": ("u4", 0)}, "runinfo")
CHUNKINFO = Detector(0xFD, "chunkinfo", {"filename": ("string", 1), "chunkid": ("u4", 0)}, "chunkinfo")
SCAN = Detector(0xFC, "scan", {"delay_ps": ("f8", 0)})
EPICS = Detector(0xFB, "epics", {"HALL:TEMP": ("f8", 0)})
DIODE = Detector(1, "diode", {"volts": ("f4", 0)})
CAMERA = Detector(2, "camera", {"image": ("u2", 2)})


class Stream:
    """One stream's big-data chunks and its smd file."""

    def __init__(self, stem="demo-r0007-s000-c000"):
        self.stem, self.smd, self.big = stem, bytearray(), bytearray()
        self.chunks = {f"{stem}.xtc2": self.big}

    def add(self, service, timestamp, *containers):
        whole = datagram(service, timestamp, *containers)
        if service.startswith("L1Accept"):
            self.smd += datagram(service, timestamp, SMDINFO.record(len(self.big), len(whole)))
        else:
            self.smd += datagram(service, timestamp, *containers, SMDINFO.names if service == "Configure" else b"")
        self.big += whole
        return self

    def configure(self, timestamp, *detectors):
        return self.add("Configure", timestamp, *(detector.names for detector in (RUNINFO, CHUNKINFO, *detectors)))

    def begin(self, *detectors, run=7):
        """Configure, BeginRun, BeginStep and Enable, at the timestamps 1 to 4."""
        self.configure(1, *detectors).add("BeginRun", 2, RUNINFO.record("demo", run))
        return self.add("BeginStep", 3).add("Enable", 4)

    def events(self, timestamps):
        for timestamp in timestamps:
            self.add("L1Accept", timestamp)
        return self

    def end(self, timestamp):
        return self.add("Disable", timestamp).add("EndStep", timestamp + 1).add("EndRun", timestamp + 2)

    def switch(self, timestamp, name):
        self.add("Enable", timestamp, CHUNKINFO.record(name, len(self.chunks)))
        self.big = self.chunks[name] = bytearray()
        return self

    def write(self, folder, smd=True, big=True):
        """Writes the files as they are so far, and gives the smd file's path."""
        (folder / "smalldata").mkdir(parents=True, exist_ok=True)
        smd_path = folder / "smalldata" / f"{self.stem}.smd.xtc2"
        if smd:
            smd_path.write_bytes(self.smd)
        for name, chunk in self.chunks.items() if big else ():
            (folder / name).write_bytes(chunk)
        return smd_path


def write_sample(folder):
    """Run 7: two steps of six events. A diode is in every event and a camera in every third."""
    clock = ((1_140_000_000 << 32) + tick * 8_000_000 for tick in range(100))
    diode, camera = Stream("demo-r0007-s000-c000"), Stream("demo-r0007-s001-c000")

    def transition(service, *records):
        now = next(clock)
        diode.add(service, now, *records)
        camera.add(service, now)

    now = next(clock)
    diode.configure(now, DIODE, SCAN, EPICS)
    camera.configure(now, CAMERA)
    transition("BeginRun", RUNINFO.record("demo", 7))
    for step in range(2):
        transition("BeginStep", SCAN.record(step * 2.5))
        transition("Enable")
        for shot in range(6):
            now = next(clock)
            diode.add("L1Accept", now, DIODE.record(step + shot / 8))
            if shot % 3 == 0:
                camera.add("L1Accept", now, CAMERA.record(np.arange(12).reshape(3, 4) + 100 * step + shot))
            if shot == 2:
                transition("SlowUpdate", EPICS.record(21.5 + step))
        transition("Disable")
        transition("EndStep")
    transition("EndRun")
    diode.write(folder)
    camera.write(folder)


if __name__ == "__main__":
    write_sample(SAMPLE)
