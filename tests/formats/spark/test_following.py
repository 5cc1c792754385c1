import pytest

from tests.support import SPARK_CASES


def followed(store):
    return sum(batch.num_rows for batch in store.batches("spark_tasks", follow=True, timeout=0.5))


@pytest.mark.filterwarnings("error")
def test_following_tasks_waits_for_no_application_that_has_ended(store):
    store.ingest([SPARK_CASES / case / "log" for case in ("spark35-none-etl", "spark4-lz4-rolling")])
    assert [(followed(store),)] == store.sql("select count(*) from spark_tasks").fetchall()


def test_following_tasks_holds_back_those_after_a_running_application(store):
    store.ingest([SPARK_CASES / case / "log" for case in ("spark4-zstd-killed", "spark4-zstd-streaming")])
    with pytest.warns(UserWarning, match="inprogress"):
        assert followed(store) < store.sql("select count(*) from spark_tasks").fetchall()[0][0]
