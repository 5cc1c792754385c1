"""The shortcut through task lines gives what the plain parse gives."""

import json
import random
import re

import pytest

import logstore
from logstore.formats.spark import extraction
from logstore.formats.spark.shortcut import read_tasks
from logstore.model import Block
from tests.formats.spark.eventlog import real
from tests.support import SPARK_CASES

TASK_LINE = re.compile(rb'\{"Event":"SparkListenerTask(?:Start|End",.*"Reason":"Success").*\n')
TASK_END = next(
    line for line in TASK_LINE.findall(real("spark35-none-etl")) if line.count(b'"sql"') > 3 and b"TaskEnd" in line
)


def extracted(*texts):
    blocks = [Block(number, 0, text) for number, text in enumerate(texts)]
    tables, stats, num_line_feeds = extraction.extract(blocks, "utf-8")
    assert num_line_feeds == [text.count(b"\n") for text in texts]
    peaks = tables.pop("_spark_peaks", None)  # how these are grouped is free
    if peaks:
        maxima = [(name, "max") for name in peaks.column_names if name.startswith("peak_")]
        peaks = peaks.group_by(["source_id", "executor_id"]).aggregate(maxima)
        peaks = sorted(map(str, peaks.to_pylist()))
    return tables, peaks, stats


def plainly(*texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extraction, "_SHORTCUT_BYTES", range(0))
        return extracted(*texts)


def last_task(*texts):
    return extracted(*texts)[0]["_spark_task_events"].to_pylist()[-1]


def check_logs(folder, tmp_path):
    """Each log in pieces, then small blocks of all Spark versions in one call."""
    small = []
    with logstore.open(tmp_path / "store") as store:
        store.ingest(sorted(folder.glob("*/log")))
        sources = store.sql("select source_id from checkpoints where format = 'spark'").fetchall()
        for (source,) in sources:
            lines = store.sql(f"select text from lines where source_id = {source} order by pos").fetchall()
            for start in range(0, len(lines), 500):
                data = "".join(f"{line}\n" for (line,) in lines[start : start + 500]).encode()
                assert extracted(data) == plainly(data)
                small.append(b"".join(TASK_LINE.findall(data)[:20]) or b"\n")
    assert len(sources) > 10
    assert extracted(*small[::7]) == plainly(*small[::7])


def test_real_logs_give_the_same_rows(tmp_path):
    check_logs(SPARK_CASES, tmp_path)


def test_third_party_logs_give_the_same_rows(shared_data, tmp_path):
    check_logs(shared_data / "spark" / "public", tmp_path)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_it_takes_every_ordinary_task_line(line_end):
    lines = [line for case in ("spark35-zstd-aqe", "spark4-zstd-streaming") for line in TASK_LINE.findall(real(case))]
    batches, left, _ = read_tasks(b"".join(lines).replace(b"\n", line_end))
    assert (sum(len(batch.columns["offset"]) for batch in batches), len(left)) == (len(lines), 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rb'"Update":"\d+"', b'"Update":"-1"'),
        (rb'"Update":"\d+"', b'"Update":7'),
        (rb'"Update":"\d+"', b'"Update":"00:00:01.5"'),
        (rb'"Update":"\d+"', b'"Update":""'),
        (rb'"Update":"\d+"', b'"Update":"9223372036854775807"'),
        (rb'"Update":"\d+"', b'"Update":"9223372036854775808"'),
        (rb'"Update":"\d+",', b""),
        (rb'"Update":"\d+"', b'"Update":"99999999"'),
        (rb'"Update":"\d+"', b'"Update":"100000000"'),
        (rb'"Update":"\d+"', b'"Update":"1:"'),
        (rb'"Update":"\d+"', '"Update":"1é"'.encode()),
        (rb'"ID":\d+', b'"ID":123456789012'),
        (rb'"Name":"[^"]*",', b""),
        (rb'"Name":"[^"]*"', b'"Name":"a,b,c,d,e,f,g,h"'),
        (rb'"Value":"\d+",', b""),
        (rb',"Internal":[^}]*\}', b',"Metadata":"sql"}'),
        (rb'"Update":\d+', b'"Update":[{"ID":1,"Status":{"a":true}},{"b":false}]'),
        (rb'"Name":"[^"]*"', b'"Name":"total (min, med, max)"'),
        (rb'"Name":"[^"]*"', rb'"Name":"a},{\\"ID\\":1,\\"Metadata\\":\\"sql\\"}]"'),
        (rb'"Metadata":"sql"', b'"Metadata":"other"'),
        (rb'"Metadata":"sql"', b'"Metadata": "sql"'),
        (rb'"Metadata":"sql"', b'"Metadata":"sql" '),
        (rb'"Metadata":"sql"}', b'"Metadata":"sql"} '),
        (rb'"Metadata":"sql"}', b'"Metadata":"sql"x'),
        (rb'"Metadata":"sql"', b'"Kind":"sql"'),
        (rb'"Update":"\d+"', b'"Update":"0x10"'),
        (rb'"Executor Run Time":\d+', b'"Executor Run Time":0X10'),
        (rb'"Accumulables":\[.*?\]', b'"Accumulables":[]'),
        (rb'"Executor Run Time":\d+', b'"Executor Run Time":1.5'),
        (rb'"Executor Run Time":\d+', b'"Executor Run Time":null'),
        (rb'"Executor Run Time":\d+', b'"Executor Run Time":"3"'),
        (rb'"Executor Run Time":\d+', b'"Executor Run Time":-3'),
        (rb'"Executor Run Time":\d+', b'"Executor Run Time": 3'),
        (rb'"Executor Run Time":\d+,', b""),
        (rb'"Launch Time":\d+', b'"Launch Time":9' + b"0" * 17),
        (rb'"Input Metrics":', b'"Cache Metrics":{"Bytes Read":5},"Input Metrics":'),
        (rb'"Host":"[^"]*"', '"Host":"é,\\\\u00e9"'.encode()),
        (rb'"Host":"[^"]*"', b'"Host":7'),
        (rb'"Host":', b'"Rack":"r","Host":'),
        (rb'"Speculative":false', b'"Speculative":true'),
        (rb'"Task Executor Metrics":\{[^}]*\},', b""),
        (rb'"JVMHeapMemory":\d+', b'"JVMHeapMemory":12345'),
        (rb'"Updated Blocks":\[\]', b'"Updated Blocks":[{"Memory Size":1}]'),
    ],
)
def test_unusual_lines_give_the_same_rows_wherever_they_stand(old, new):
    odd, count = re.subn(old, new, TASK_END, count=1)
    assert count
    for data in (odd, odd + TASK_END, TASK_END + odd + TASK_END):
        assert extracted(data) == plainly(data)


def test_reordered_keys_give_the_same_rows():
    chance = random.Random(1)

    def swapped(pairs):
        if len(pairs) > 1 and chance.random() < 0.05:
            at = chance.randrange(len(pairs) - 1)
            pairs[at], pairs[at + 1] = pairs[at + 1], pairs[at]
        return dict(pairs)

    for _ in range(60):
        events = [json.loads(TASK_END, object_pairs_hook=swapped) for _ in range(8)]
        data = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events).encode()
        assert extracted(data) == plainly(data)


def test_a_line_that_is_cut_overwritten_or_zeroed_is_a_reject():
    start = TASK_LINE.search(real("spark35-none-etl"))[0]
    for cut in range(1, len(TASK_END) - 20, 23):
        begun = TASK_END[:cut]
        for damaged in (begun + b"\n", begun + TASK_END, begun + start, begun + bytes(9) + TASK_END[cut + 9 :]):
            tables, _, (stats,) = extracted(TASK_END + damaged + start)
            assert (stats.num_records, stats.num_rejects, tables["_spark_task_events"].num_rows) == (3, 1, 2)


def test_the_halves_of_two_tasks_are_not_read_as_one():
    head = TASK_END[: TASK_END.rindex(b'"Update":') + 4]
    _, _, (stats,) = extracted(head + TASK_END[TASK_END.index(b'"Name":"internal.') + 12 :])
    assert stats.num_rejects == 1


@pytest.mark.parametrize("number", [b"1,3", b"12,", b"1}3", b"12}", b"1 3", b"1x3"])
@pytest.mark.parametrize("key", [b'"Launch Time":', b'"Result Size":', b'"Records Read":'])
def test_a_broken_number_is_never_read_as_a_shorter_one(key, number):
    _, _, (stats,) = extracted(re.sub(key + rb"\d+", key + number, TASK_END))
    assert stats.num_rejects == 1


def test_a_changed_byte_never_raises_and_is_judged_alike_in_any_block():
    chance = random.Random(2)
    for _ in range(120):
        damaged = bytearray(TASK_END)
        damaged[chance.randrange(len(damaged) - 1)] = chance.choice(b',{}[]":x-7\xff')
        damaged = bytes(damaged)
        alone, (plain_tables, _, plain_stats) = extracted(damaged), plainly(damaged)
        assert extracted(TASK_END, damaged)[2][1] == alone[2][0]
        assert last_task(damaged, TASK_END) == last_task(b"\n", TASK_END)
        if not plain_stats[0].num_rejects:
            assert alone[0] in (plain_tables, extracted(TASK_END)[0])
