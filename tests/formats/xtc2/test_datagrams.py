"""`xtc_datagrams`, and what becomes of files that are cut, growing or damaged."""

import gzip
import struct
from datetime import datetime

import numpy as np
import pytest

from tests.formats.xtc2.writer import CAMERA, CORRUPTED, DIODE, SAMPLE, Stream, container, datagram


def ingest_bytes(store, tmp_path, data, name="a.xtc2", **options):
    (tmp_path / name).write_bytes(data)
    store.ingest([tmp_path / name], **options)


def timestamps(store):
    return [row[0] for row in store.sql("select timestamp from xtc_datagrams order by pos").fetchall()]


def test_a_datagram_is_a_row(store, tmp_path):
    timestamp = (1_000_000_000 << 32) + 123_456_789
    ingest_bytes(store, tmp_path, datagram("Configure", 0) + datagram("L1Accept", timestamp, container(9), damage=32))
    assert store.sql("select * exclude (source_id, path) from xtc_datagrams order by pos").fetchall() == [
        (0, 24, "Configure", 0, datetime(1990, 1, 1), 0, 2 << 24, None, None),
        (24, 36, "L1Accept", timestamp, datetime(2021, 9, 9, 1, 46, 40, 123456), 32, 12 << 24, None, None),
    ]
    assert store.sql("select format, state, num_records, max_ts from checkpoints").fetchall() == [
        ("xtc2", "done", 2, datetime(2021, 9, 9, 1, 46, 40, 123456))
    ]


def test_services_sort_as_text(store):
    store.ingest([SAMPLE])
    services = store.sql("select distinct service from xtc_datagrams order by 1").fetchall()
    assert services == sorted(services)
    assert len(services) == 9


def test_an_smd_event_points_at_its_big_datagram(store):
    store.ingest([SAMPLE])
    events = "from xtc_datagrams where service = 'L1Accept' and path {} like '%.smd.xtc2' order by all"
    pointers = store.sql("select timestamp, data_offset, data_size " + events.format("")).fetchall()
    assert pointers == store.sql("select timestamp, pos, size " + events.format("not")).fetchall()
    assert len(pointers) == 16


@pytest.mark.parametrize("kept", [1, 23, 24, 40])
def test_a_cut_last_datagram_waits_for_the_rest(store, tmp_path, kept):
    head = datagram("Configure", 1, DIODE.names)
    whole = head + datagram("L1Accept", 2, DIODE.record(1))
    ingest_bytes(store, tmp_path, whole[: len(head) + kept])
    assert timestamps(store) == [1]
    assert store.sql("select state, num_rejects from checkpoints").fetchall() == [("partial", 0)]
    ingest_bytes(store, tmp_path, whole)
    assert timestamps(store) == [1, 2]
    assert store.sql("select state, num_records from checkpoints").fetchall() == [("done", 2)]


def test_installments_and_a_rename_give_the_tables_of_one_run(store, tmp_path):
    data = (SAMPLE / "demo-r0007-s000-c000.xtc2").read_bytes()
    folder = tmp_path / "run"
    folder.mkdir()

    def tables(where):
        parts = {"xtc_datagrams": "source_id, path", "xtc_values": "source_id, path", "xtc_events": "folder"}
        columns = {name: "folder" if name == "xtc_events" else "path" for name in parts}
        return [
            store.sql(
                f"select * exclude ({parts[name]}) from {name} where {columns[name]} {where} order by all"
            ).fetchall()
            for name in parts
        ]

    for end in (5, 3000, *range(len(data) - 1300, len(data), 411)):
        ingest_bytes(store, folder, data[:end], "a.xtc2.inprogress", block_bytes=100)
    (folder / "a.xtc2.inprogress").write_bytes(data)
    (folder / "a.xtc2.inprogress").rename(folder / "a.xtc2")
    store.ingest([folder, SAMPLE / "demo-r0007-s000-c000.xtc2"])
    assert store.sql("select count(*) from checkpoints").fetchall() == [(2,)]
    assert tables(f"like '{folder}%'") == tables(f"not like '{folder}%'")
    assert [len(rows) for rows in tables(f"like '{folder}%'")] == [25, 18, 12]


def test_a_datagram_may_be_larger_than_a_block(store, tmp_path):
    image = np.arange(200_000).reshape(400, 500).astype("u2")
    stream = Stream().begin(CAMERA).add("L1Accept", 10, CAMERA.record(image)).end(11)
    ingest_bytes(store, tmp_path, stream.big, block_bytes=4096)
    assert timestamps(store) == [1, 2, 3, 4, 10, 11, 12, 13]
    [row] = store.sql("select source_id, pos, detector, field from xtc_values where shape is not null").fetchall()
    assert np.array_equal(store.xtc_array(*row), image)


def test_a_compressed_file_is_read(store, tmp_path):
    ingest_bytes(store, tmp_path, gzip.compress(Stream().begin().events([10]).big), "a.xtc2.gz")
    assert store.sql("select run, timestamp from xtc_events").fetchall() == [(7, 10)]


@pytest.mark.parametrize("extent", [0, 2**31])
def test_an_impossible_extent_is_reported_with_its_offset_and_what_came_before_is_kept(store, tmp_path, extent):
    good = datagram("L1Accept", 1) + datagram("L1Accept", 2)
    ingest_bytes(store, tmp_path, good + good[:20] + struct.pack("<I", extent) + good)
    [(state, error)] = store.sql("select state, error from checkpoints").fetchall()
    assert state == "failed"
    assert f"impossible extent {extent}" in error
    assert " 48" in error
    assert timestamps(store) == [1, 2]


def test_text_under_an_xtc2_name_fails_and_says_why(store, tmp_path):
    ingest_bytes(store, tmp_path, b"<html><body>404 Not Found</body></html>\n")
    [(state, error)] = store.sql("select state, error from checkpoints").fetchall()
    assert state == "failed"
    assert "not XTC2" in error


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (CAMERA.record(np.ones((1, 1))), "a record with the unknown schema 0x2"),
        (struct.pack("<IHHI", 0, 0, 0, 999), "a container with the impossible extent 999"),
        (bytes(12), "a container with the impossible extent 0"),
        (bytes(5), "a container's header cut short"),
    ],
)
def test_a_fault_inside_a_datagram_is_a_reject_and_loses_no_event(store, tmp_path, payload, reason):
    stream = Stream().begin(DIODE)
    pos = len(stream.big)
    stream.add("L1Accept", 10, DIODE.record(1), payload).add("L1Accept", 11, DIODE.record(2))
    ingest_bytes(store, tmp_path, stream.big)
    reported = [(pos, f"{reason} at offset {pos + 24 + len(DIODE.record(1))}")]
    assert store.sql("select pos, reason from rejects").fetchall() == reported
    assert store.sql("select pos, error from xtc_values where error is not null").fetchall() == reported
    assert store.sql("select count(*) from xtc_events").fetchall() == [(2,)]
    assert store.sql("select sum(float_value) from xtc_values").fetchall() == [(3,)]


def test_a_datagram_of_an_unknown_service_is_a_reject(store, tmp_path):
    ingest_bytes(store, tmp_path, datagram("L1Accept", 1) + datagram(15, 2) + datagram("L1Accept", 3))
    assert timestamps(store) == [1, 3]
    assert store.sql("select pos from rejects").fetchall() == [(24,)]


def test_a_corrupted_root_is_not_entered(store, tmp_path):
    ingest_bytes(store, tmp_path, datagram("Configure", 1) + datagram("L1Accept", 2, b"junk" * 9, damage=CORRUPTED))
    assert store.sql("select max(damage) from xtc_datagrams").fetchall() == [(CORRUPTED,)]
    assert store.sql("select pos from rejects union all select pos from xtc_values").fetchall() == []


def test_big_data_is_skipped_in_a_folder_and_read_when_named(store, monkeypatch):
    monkeypatch.setattr("logstore.formats.xtc2.BIG_DATA_BYTES", 8000)
    big = SAMPLE / "demo-r0007-s000-c000.xtc2"
    store.ingest([SAMPLE])
    [(path, error)] = store.sql("select path, error from checkpoints where state = 'skipped'").fetchall()
    assert path == str(big)
    assert "demo-r0007-s000-c000.smd.xtc2" in error
    store.ingest([big])
    assert store.sql("select state, count(*) from checkpoints group by all").fetchall() == [("done", 4)]
    store.ingest([SAMPLE])
    assert store.sql("select state, count(*) from checkpoints group by all").fetchall() == [("done", 4)]
