import json

import pytest

from logstore.formats.contract import SAMPLE_BYTES
from logstore.formats.spark import FAMILY
from logstore.formats.spark.reader import detect
from logstore.model import Settings
from tests.formats.spark.eventlog import app_start, node, spell, sql_start, task_end

LONG = sql_start(0, node("Scan"), "x" * 2 * SAMPLE_BYTES)


@pytest.mark.parametrize(
    "data",
    [
        spell(app_start()),
        spell(task_end(7)),
        spell({"Event": "DBCEventLoggingListenerMetadata"}),
        spell({"Event": "com.nvidia.spark.rapids.SparkRapidsBuildInfoEvent"}),
        spell({"Event": "VendorEvent"}, task_end(7)),
        spell(LONG),
        spell(dict(reversed(LONG.items()))),
        b"\xef\xbb\xbf\r\n\r\n" + json.dumps(dict(reversed(app_start().items()))).encode() + b"\r\n",
        spell(task_end(6), task_end(7))[50:],
    ],
    ids=["start", "later part", "Databricks", "vendor", "unknown first", "long", "long reordered", "resaved", "cut"],
)
def test_event_logs_are_told_by_content(data):
    assert detect(data[:SAMPLE_BYTES], Settings()) == "spark"


@pytest.mark.parametrize(
    "data",
    [
        b"",
        spell({"Event": "login"}, {"Event": "logout"}),
        spell({"message": json.dumps(app_start())}),
        b"INFO posting " + spell(app_start()) + b"INFO done\n",
    ],
)
def test_other_logs_are_left_alone(data):
    assert detect(data, Settings()) is None


def test_parts_are_grouped_by_their_folder():
    names = ["events_12_app-1.zstd", "appstatus_app-1", "eventlog", "eventlog-2021-06-15--15-00.gz", "app-1.zstd"]
    assert [FAMILY.group(f"s3://b/f/{name}") for name in names] == [*["s3://b/f"] * 4, None]
