"""Agreement with psana on the test files of lcls2, whose answers are kept beside them in psana.json."""

import json
import zlib

import pytest

CASES = ["chunking", "fakesteps", "mixed_rate", "multirun_w_new_config", "test_hsd", "test_ts"]


@pytest.fixture(params=CASES)
def psana(request, shared_data, store):
    case = shared_data / "xtc2" / request.param
    store.ingest([case / "log"], block_bytes=8192)
    answers = json.loads((case / "psana.json").read_text(encoding="utf-8"))
    answers["files"] = {str(case / "log" / name): file for name, file in answers["files"].items()}
    return answers


def as_psana_shows(store, source_id, pos, detector, field, segment, algorithm, kind, number, real, text, shape):
    if shape is not None:
        array = store.xtc_array(source_id, pos, detector, field, segment, algorithm)
        assert (list(array.shape), array.dtype.name) == (shape, kind)
        return {"shape": shape, "dtype": kind, "crc32": zlib.crc32(array.tobytes())}
    if kind == "enum":
        return {"enum": number, "label": text}
    return next(value for value in (number, real, text) if value is not None)


def comparable(value):
    if isinstance(value, dict) and "enum" in value:
        return {"enum": value["enum"], "label": value["names"].get(str(value["enum"]))}
    return {key: value[key] for key in ("shape", "dtype", "crc32")} if isinstance(value, dict) else value


def test_datagrams_and_values_agree(store, psana):
    for path, file in psana["files"].items():
        keys = ("offset", "size", "service", "timestamp", "damage", "env", "big_offset", "big_size")
        query = "select * exclude (source_id, path, ts) from xtc_datagrams where path = ? order by pos"
        assert store.sql(query, [path]).fetchall() == [tuple(map(found.get, keys)) for found in file["datagrams"]]
        expected = {
            (found["offset"], record["detector"], field, record["segment"], record["algorithm"]): comparable(value)
            for found in file["values"]
            for record in found["records"]
            for field, value in record["fields"].items()
        }
        columns = "source_id, pos, detector, field, segment, algorithm, type, int_value, float_value, text_value, shape"
        rows = store.sql(f"select {columns} from xtc_values where path = ?", [path]).fetchall()
        offsets = {found["offset"] for found in file["values"]}
        assert {row[1:6]: as_psana_shows(store, *row) for row in rows if row[1] in offsets} == expected


def test_events_and_steps_agree(store, psana):
    runs = psana.get("runs_opened_with_files", psana["runs"])
    assert store.sql("select experiment, run, timestamp, num_streams from xtc_events order by 3").fetchall() == [
        (run["expt"], run["runnum"], event["timestamp"], len(event["streams"]))
        for run in runs
        for event in run["events"]
    ]
    assert store.sql("select run, timestamp, num_events from xtc_steps order by 2").fetchall() == [
        (run["runnum"], step["timestamp"], len(step["events"])) for run in runs for step in run["steps"]
    ]
