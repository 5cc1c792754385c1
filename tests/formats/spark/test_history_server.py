"""The tables against the answers of Spark's History Server."""

import shutil
from collections import Counter

import pytest

import logstore
from tests.formats.spark.eventlog import TABLES
from tests.support import SPARK_CASES, check_case


@pytest.mark.parametrize("case", sorted(SPARK_CASES.iterdir()), ids=lambda case: case.name)
def test_real_runs_agree(case, store):
    check_case(case, store)


def test_runs_in_one_store_have_the_rows_that_they_have_alone(store, tmp_path):
    logs = [SPARK_CASES / case / "log" for case in ("spark35-zstd-aqe", "spark35-lz4-retries", "spark4-lz4-rolling")]

    def rows(source):
        kept = "columns(lambda c: c not in ('source_id', 'path'))"
        return Counter(
            (table, repr(row))
            for table in (*TABLES, "findings")
            for row in source.sql(f"select {kept} from {table}").fetchall()
        )

    alone = Counter()
    for number, log in enumerate(logs):
        with logstore.open(tmp_path / str(number)) as single:
            single.ingest([log])
            alone += rows(single)
    store.ingest([*logs, shutil.copytree(logs[-1], tmp_path / "copy")])
    assert rows(store) == alone


def test_third_party_logs_agree(shared_data, tmp_path):
    cases = sorted(file.parent for file in (shared_data / "spark" / "public").glob("*/expected.json"))
    assert cases
    for case in cases:
        with logstore.open(tmp_path / case.name) as fresh:
            check_case(case, fresh)
