"""`xtc_events` and `xtc_steps`."""

import pytest

from tests.formats.xtc2.writer import RUNINFO, SAMPLE, Stream


def events(store, columns="timestamp, num_streams"):
    return store.sql(f"select {columns} from xtc_events order by all").fetchall()


def steps(store):
    return store.sql("select run, step, timestamp, num_events from xtc_steps order by all").fetchall()


def two_steps(number, shots, leave_out=()):
    """Steps begin at 10 and 30. Only stream 0 has the runinfo."""
    stream = Stream(f"demo-r0007-s{number:03}-c000").configure(1)
    transitions = {2: "BeginRun", 10: "BeginStep", 20: "EndStep", 30: "BeginStep", 40: "EndStep", 41: "EndRun"}
    for timestamp in sorted({*transitions, *shots} - set(leave_out)):
        records = [RUNINFO.record("demo", 7)] if (timestamp, number) == (2, 0) else []
        stream.add(transitions.get(timestamp, "L1Accept"), timestamp, *records)
    return stream


@pytest.mark.parametrize("pattern", ["**/*.xtc2", "*.xtc2", "smalldata/*.xtc2"])
def test_smd_files_and_big_data_give_the_same_events_apart_or_together(store, pattern):
    store.ingest(sorted(SAMPLE.glob(pattern)))
    found = store.sql("select experiment, run, step, num_streams, folder from xtc_events order by timestamp").fetchall()
    assert found == [("demo", 7, step, count, str(SAMPLE)) for step in (1, 2) for count in (2, 1, 1, 2, 1, 1)]
    assert [row[-1] for row in steps(store)] == [6, 6]


def test_an_event_may_have_many_streams(store, tmp_path):
    for number in range(150):
        Stream(f"demo-r0007-s{number:03}-c000").begin().events([10, 11 + number % 2]).write(tmp_path / "run", big=False)
    store.ingest([tmp_path / "run"])
    assert events(store) == [(10, 150), (11, 75), (12, 75)]


def test_an_smd_file_stands_for_its_big_data(store, tmp_path):
    stream = Stream().begin().events([10])
    stream.write(tmp_path / "run", big=False)
    stream.events([11]).write(tmp_path / "run", smd=False)
    store.ingest([tmp_path / "run"])
    assert events(store) == [(10, 1)]


@pytest.mark.parametrize("missing", [(), (2,), (10,), (20,), (30,), (20, 30), (41,), (2, 10, 20, 30, 40, 41)])
def test_a_transition_missing_from_one_stream_loses_no_event(store, tmp_path, missing):
    two_steps(0, [11, 12, 31]).write(tmp_path / "run")
    two_steps(1, [12, 13, 31, 32], missing).write(tmp_path / "run")
    store.ingest([tmp_path / "run"])
    assert events(store, "timestamp, num_streams, run, step") == [
        (11, 1, 7, 1),
        (12, 2, 7, 1),
        (13, 1, 7, 1),
        (31, 2, 7, 2),
        (32, 1, 7, 2),
    ]
    assert steps(store) == [(7, 1, 10, 3), (7, 2, 30, 2)]


def test_an_event_whose_timestamp_is_out_of_line_stays_in_its_step(store, tmp_path):
    stream = Stream().begin().events([10, 0, 999]).add("EndStep", 20).add("BeginStep", 21).events([11, 22])
    stream.write(tmp_path / "run")
    store.ingest([tmp_path / "run"])
    assert events(store, "timestamp, step, num_streams") == [(0, 1, 1), (10, 1, 1), (11, 2, 1), (22, 2, 1), (999, 1, 1)]


@pytest.mark.parametrize("block_bytes", [1000, 1 << 20])
def test_a_timestamp_that_a_stream_repeats_is_one_more_event(store, tmp_path, block_bytes):
    padding = range(100, 1000)  # a source this long is cut into blocks
    for number, shots in enumerate(([10, 10, 11, *padding, 10], [10, 11, 11], [10, 10])):
        Stream(f"demo-r0007-s{number:03}-c000").begin().events(shots).write(tmp_path / "run", big=False)
    store.ingest([tmp_path / "run"], block_bytes=block_bytes)
    assert events(store)[: -len(padding)] == [(10, 1), (10, 2), (10, 3), (11, 1), (11, 2)]
    assert steps(store) == [(7, 1, 3, 5 + len(padding))]


def test_a_copy_beside_its_file_is_no_further_stream(store, tmp_path):
    stream = Stream().begin().events([10])
    path = stream.write(tmp_path / "run", big=False)
    path.with_suffix(".xtc2.inprogress").write_bytes(stream.smd)
    store.ingest([tmp_path / "run"])
    stream.events([11]).write(tmp_path / "run", big=False)
    store.ingest([tmp_path / "run"])
    assert events(store) == [(10, 1), (11, 1)]


def test_steps_that_are_empty_nested_or_share_a_timestamp_with_an_end(store, tmp_path):
    stream = Stream().begin().events([10]).add("BeginStep", 11).add("L1Accept_EndOfBatch", 12).add("EndStep", 13)
    stream.add("BeginStep", 13).add("EndStep", 14).events([15]).add("EndRun", 16).events([17])
    stream.write(tmp_path / "run")
    store.ingest([tmp_path / "run"])
    assert steps(store) == [(7, 1, 3, 2), (7, 2, 13, 0)]
    assert events(store, "timestamp, run, step") == [(10, 7, 1), (12, 7, 1), (15, 7, None), (17, None, None)]


def test_a_file_may_hold_several_runs_with_or_without_their_ends(store, tmp_path):
    stream = Stream().begin().events([10]).end(11).configure(20)
    for run, start in ((8, 21), (9, 31)):
        stream.add("BeginRun", start, RUNINFO.record("demo", run)).add("BeginStep", start + 1).events([start + 2])
    stream.write(tmp_path / "run")
    store.ingest([tmp_path / "run"], block_bytes=100)
    assert events(store, "run, timestamp") == [(7, 10), (8, 23), (9, 33)]
    assert steps(store) == [(7, 1, 3, 1), (8, 1, 22, 1), (9, 1, 32, 1)]


def test_other_runs_and_other_folders_are_not_merged_by_equal_timestamps(store, tmp_path):
    for folder, run in (("a", 7), ("a", 8), ("b", 7)):
        Stream(f"demo-r{run:04}-s000-c000").begin(run=run).events([10]).write(tmp_path / "runs" / folder)
    store.ingest([tmp_path / "runs"])
    assert events(store, "folder[-1], run, num_streams") == [("a", 7, 1), ("a", 8, 1), ("b", 7, 1)]


def test_streams_of_any_name_are_merged_if_they_share_their_configure(store, tmp_path):
    Stream("left").begin().events([10, 11]).write(tmp_path / "run")
    Stream("right").begin().events([11]).write(tmp_path / "run")
    Stream("stranger").configure(5).events([11]).write(tmp_path / "run")
    store.ingest([tmp_path / "run"])
    assert events(store, "timestamp, num_streams, run") == [(10, 1, 7), (11, 1, None), (11, 2, 7)]


@pytest.mark.parametrize("smd", [True, False])
@pytest.mark.parametrize("names", [("demo-r0007-s000-c001.xtc2", "demo-r0007-s000-c002.xtc2"), ("b.xtc2", "a.xtc2")])
def test_later_chunks_continue_their_stream_whatever_they_are_called(store, tmp_path, smd, names):
    stream = Stream().begin().events([10]).switch(11, names[0]).events([12]).switch(13, names[1]).events([14])
    stream.end(15).write(tmp_path / "run", smd=smd)
    store.ingest([tmp_path / "run"])
    assert events(store, "timestamp, num_streams, run") == [(10, 1, 7), (12, 1, 7), (14, 1, 7)]
    assert steps(store) == [(7, 1, 3, 3)]
