"""The tables against the answers of Spark's History Server."""

import pytest

import logstore
from tests.support import SPARK_CASES, check_case


@pytest.mark.parametrize("case", sorted(SPARK_CASES.iterdir()), ids=lambda case: case.name)
def test_real_runs_agree(case, store):
    check_case(case, store)


def test_third_party_logs_agree(shared_data, tmp_path):
    cases = sorted(file.parent for file in (shared_data / "spark" / "public").glob("*/expected.json"))
    assert cases
    for case in cases:
        with logstore.open(tmp_path / case.name) as fresh:
            check_case(case, fresh)
