"""`xtc_values` and `Store.xtc_array`."""

import re
from pathlib import Path

import numpy as np
import pytest

from logstore import UsageError
from tests.formats.xtc2.writer import (
    CAMERA,
    CORRUPTED,
    DATA,
    DIODE,
    PARENT,
    SAMPLE,
    SHAPES_DATA,
    TYPES,
    Detector,
    Stream,
    container,
)


def event_values(store, tmp_path, stream, columns, **options):
    stream.write(tmp_path / "run", smd=False)
    store.ingest([tmp_path / "run"], **options)
    return store.sql(f"select {columns} from xtc_values where service = 'L1Accept' order by all").fetchall()


def test_numbers_of_every_type_keep_their_extremes(store, tmp_path):
    limits = {kind: np.iinfo(kind).max if kind[0] == "u" else np.iinfo(kind).min for kind in TYPES[:8]}
    detector = Detector(1, "all", {kind: (kind, 0) for kind in TYPES[:10]}, "fex", segment=3)
    stream = Stream().begin(detector).add("L1Accept", 10, detector.record(*limits.values(), 0.5, 1e300))
    rows = event_values(store, tmp_path, stream, "field, int_value, float_value, detector, segment, algorithm, type")
    expected = [
        ("f4", None, 0.5),
        ("f8", None, 1e300),
        *((kind, limit, None) for kind, limit in sorted(limits.items())),
    ]
    assert rows == [(*row, "all", 3, "fex", np.dtype(row[0]).name) for row in expected]


def test_an_enum_has_its_number_and_its_label(store, tmp_path):
    fields = {"Low:G": ("label", 0), "a:b:G": ("enum", 0), "High:G": ("label", 0), "On:Other": ("label", 0)}
    detector = Detector(1, "amp", fields)
    stream = Stream().begin(detector)
    for timestamp, gain in ((10, -2), (11, 5), (12, 6)):
        stream.add("L1Accept", timestamp, detector.record(-2, gain, 5, 6))
    rows = event_values(store, tmp_path, stream, "field, int_value, text_value")
    assert rows == [("a:b", -2, "Low"), ("a:b", 5, "High"), ("a:b", 6, None)]


def test_shapes_may_differ_from_event_to_event_and_move_the_fields_after_them(store, tmp_path):
    detector = Detector(1, "hsd", {"wave": ("i2", 2), "note": ("string", 1), "last": ("u1", 0)})
    stream, expected = Stream().begin(detector), []
    for shot in range(30):
        shape, note = [[2, 3], [3, 2], [1, 5], [0, 4]][shot % 4], "é" * (shot % 3)
        record = detector.record(np.ones(shape), note, shot, shapes_first=shot % 5 > 0)
        stream.add("L1Accept", 10 + shot, record)
        expected += [(10 + shot, *row) for row in (("last", shot, None, None), ("note", None, note, None))]
        expected.append((10 + shot, "wave", None, None, shape))
    assert event_values(store, tmp_path, stream, "timestamp, field, int_value, text_value, shape") == expected


def test_parents_are_entered_unless_corrupted_and_other_kinds_are_passed_over(store, tmp_path):
    nested = container(PARENT, container(PARENT, DIODE.record(1, damage=32)) + container(7, DIODE.record(2)))
    no_shapes = container(SHAPES_DATA, container(DATA, np.float32(4).tobytes()), DIODE.names_id | 1 << 28)
    stream = Stream().begin(DIODE)
    stream.add("L1Accept", 10, nested, container(PARENT, DIODE.record(3), damage=CORRUPTED), no_shapes)
    assert event_values(store, tmp_path, stream, "float_value, damage") == [(1, 32), (4, 0)]


@pytest.mark.parametrize("block_bytes", [100, 1 << 20])
def test_each_configure_replaces_the_schemas(store, tmp_path, block_bytes):
    counter = Detector(DIODE.names_id, "counter", {"n": ("u4", 0)})
    stream = Stream().begin(DIODE, CAMERA).add("L1Accept", 10, DIODE.record(0.5)).configure(20, counter)
    stream.add("L1Accept", 21, counter.record(3)).add("L1Accept", 22, CAMERA.record(np.ones((1, 1))))
    columns = "timestamp, detector, coalesce(int_value, float_value), error like '%unknown schema%'"
    rows = event_values(store, tmp_path, stream, columns, block_bytes=block_bytes)
    assert rows == [(10, "diode", 0.5, None), (21, "counter", 3, None), (22, None, None, True)]
    first, second = store.sql(
        "select source_id, pos, detector, field from xtc_values where timestamp in (10, 21) order by pos"
    ).fetchall()
    assert (store.xtc_array(*first), store.xtc_array(*second)) == (0.5, 3)


def test_a_record_too_short_for_its_shape_is_reported_and_its_neighbours_are_read(store, tmp_path):
    good = CAMERA.record(np.ones((2, 2)))
    huge = good.replace(np.array([2, 2], "<u4").tobytes(), b"\xff" * 8)
    stream = Stream().begin(CAMERA).add("L1Accept", 10, huge).add("L1Accept", 11, good)
    rows = event_values(store, tmp_path, stream, "timestamp, shape, error like '%too short%offset%'")
    assert rows == [(10, None, True), (11, [2, 2], None)]


@pytest.mark.parametrize("holder", ["demo-r0007-s000-c000.xtc2", "smalldata"])
def test_a_later_chunk_is_read_once_the_configure_of_its_stream_is_there(store, tmp_path, holder):
    stream = Stream().begin(CAMERA).switch(10, "other.xtc2").add("L1Accept", 11, CAMERA.record([[1, 2]]))
    stream.write(tmp_path / "run")
    query = "select source_id, pos, shape, error from xtc_values where path like '%other.xtc2'"
    store.ingest([tmp_path / "run" / "other.xtc2"])
    [(source_id, pos, _, error)] = store.sql(query).fetchall()
    assert error == "a record with the unknown schema 0x2 at offset 24"
    with pytest.raises(UsageError, match="first chunk or smd file"):
        store.xtc_array(source_id, pos, "camera", "image")
    store.ingest([tmp_path / "run" / holder])
    assert store.sql(query).fetchall() == [(source_id, pos, [1, 2], None)]
    assert store.xtc_array(source_id, pos, "camera", "image").tolist() == [[1, 2]]


def test_smdinfo_is_left_out(store):
    store.ingest([SAMPLE / "smalldata"])
    detectors = store.sql("select distinct detector from xtc_values order by 1").fetchall()
    assert detectors == [("epics",), ("runinfo",), ("scan",)]


def test_an_array_comes_with_its_type_and_shape(store):
    store.ingest([SAMPLE], block_bytes=100)
    rows = store.sql("select source_id, pos, detector, field from xtc_values where field = 'image' order by pos")
    images = [store.xtc_array(*row) for row in rows.fetchall()]
    assert np.array_equal(images, [np.arange(12).reshape(3, 4) + first for first in (0, 3, 100, 103)])
    assert images[0].dtype == np.uint16
    assert images[0].flags.writeable


def test_an_array_that_is_ambiguous_or_absent_is_refused_with_the_way_out(store, tmp_path):
    other = Detector(3, "camera", CAMERA.fields, segment=1)
    stream = Stream().begin(CAMERA, other).add("L1Accept", 10, CAMERA.record([[0]]), other.record([[1]]))
    [(source_id, pos), _] = event_values(store, tmp_path, stream, "source_id, pos")
    assert store.xtc_array(source_id, pos, "camera", "image", segment=1, algorithm="raw").tolist() == [[1]]
    for arguments, message in (
        ((source_id, pos, "camera", "image"), "segment=0.*segment=1"),
        ((source_id, pos, "camera", "picture"), "no such field 'picture'"),
        ((source_id, pos + 1, "camera", "image"), "No datagram begins"),
        ((source_id, 10**9, "camera", "image"), "No datagram begins"),
        ((99, pos, "camera", "image"), "No XTC2 source"),
    ):
        with pytest.raises(UsageError, match=message):
            store.xtc_array(*arguments)


def test_the_documented_query_gives_the_scan_and_epics_values_at_each_event(store):
    page = (Path(__file__).parents[3] / "docs" / "xtc2.md").read_text(encoding="utf-8")
    [query] = [block for block in re.findall(r"```sql\n(.*?)```", page, re.S) if "asof" in block]
    store.ingest([SAMPLE])
    at_events = [row[-2:] for row in store.sql(query).fetchall()]
    assert at_events == [(0, None)] * 3 + [(0, 21.5)] * 3 + [(2.5, 21.5)] * 3 + [(2.5, 22.5)] * 3
