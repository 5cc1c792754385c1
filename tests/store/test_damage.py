import random
import shutil

import pytest

import logstore
from tests.support import SPARK_CASES, dump, log_lines

TABLES = ["checkpoints", "logs", "spark_stages", "spark_tasks", "spark_sql_metrics", "lines"]


@pytest.fixture
def filled(store, tmp_path):
    shutil.copytree(SPARK_CASES / "spark35-zstd-aqe" / "log", tmp_path / "logs")
    (tmp_path / "logs" / "a.log").write_bytes(log_lines(0, 5000))
    store.ingest(tmp_path / "logs", block_bytes=100_000, workers=1)
    return store


def flip(file, at, bit=0):
    data = bytearray(file.read_bytes())
    data[at] ^= 1 << bit
    file.write_bytes(data)


def largest(files):
    return max(files, key=lambda file: file.stat().st_size)


@pytest.mark.parametrize(
    "harm",
    [lambda f: f.unlink(), lambda f: f.write_bytes(f.read_bytes()[:-9]), lambda f: flip(f, 300)],
    ids=["missing", "cut", "altered"],
)
def test_a_damaged_segment_is_an_error_that_names_the_source_and_the_cure(cli, filled, harm):
    expected = dump(filled, TABLES)
    filled.close()
    harm(largest((filled.path / "segments").glob("log*")))
    for arguments in (["query", "select count(*) from logs"], ["verify"]):
        done = cli(*arguments)
        assert done.returncode == 1 and not done.stdout
        assert "a.log" in done.stderr and "logstore reindex" in done.stderr
    assert cli("reindex").returncode == 0
    assert dump(filled, TABLES) == expected and cli("verify").returncode == 0


def test_with_every_segment_and_file_deleted_reindex_gives_the_same_tables(filled, tmp_path):
    expected = dump(filled, TABLES)
    filled.close()
    for folder in (filled.path / "segments", filled.path / "pins", tmp_path / "logs"):
        shutil.rmtree(folder)
    assert filled.reindex() == 2
    assert dump(filled, TABLES) == expected


def test_compact_does_not_launder_a_damaged_segment(filled, tmp_path):
    flip(largest((filled.path / "segments").glob("log*")), 300)
    (tmp_path / "b.log").write_bytes(log_lines(0, 5000))
    filled.ingest(tmp_path / "b.log")
    with pytest.raises(logstore.StoreDamagedError):
        filled.compact()
    assert filled.verify().faults


def test_a_damaged_block_is_an_error_and_the_cure_that_it_names_works(cli, filled, tmp_path):
    expected = dump(filled, TABLES)
    filled.close()
    flip(largest((filled.path / "db").glob("*.sst")), 1000)
    for arguments in (["query", "select max(text) from lines"], ["cat"], ["verify"], ["reindex"]):
        done = cli(*arguments, text=False)
        assert done.returncode == 1 and b"a.log is damaged" in done.stderr and b"ingest --force" in done.stderr
    filled.remove(tmp_path / "logs" / "a.log")
    filled.ingest(tmp_path / "logs", force=True)
    filled.compact()
    assert dump(filled, TABLES) == expected and not filled.verify().faults


def test_verify_finds_a_flipped_bit_anywhere(filled, tmp_path):
    chance = random.Random(4)
    files = [*filled.path.glob("segments/*"), filled.path / "LOGSTORE"]
    files += [*filled.path.glob("db/*.sst"), *filled.path.glob("db/MANIFEST*"), filled.path / "db" / "CURRENT"] * 25
    for file in files:
        size = file.stat().st_size
        at, bit = (
            chance.choice([chance.randrange(size), size - 1 - chance.randrange(min(size, 1500))]),
            chance.randrange(8),
        )
        flip(file, at, bit)
        try:
            found = filled.verify().faults
        except logstore.StoreError as error:
            found = [str(error)]
        assert found, (file.name, at - size, bit)
        flip(file, at, bit)
    assert not filled.verify().faults


def test_commits_that_the_write_ahead_log_has_lost_are_an_error_with_a_way_on(filled, tmp_path):
    shutil.copytree(filled.path / "db", tmp_path / "earlier")
    (tmp_path / "logs" / "b.log").write_text("later\n")
    filled.ingest(tmp_path / "logs")
    shutil.rmtree(filled.path / "db")
    (tmp_path / "earlier").rename(filled.path / "db")
    for call in (filled.verify, filled.compact, lambda: filled.sql("from logs")):
        with pytest.raises(logstore.StoreDamagedError, match=r"lost its last 1 commits(?s:.*)delete .*commits-"):
            call()
    next(filled.path.glob("commits-*")).unlink()
    filled.reindex()
    assert filled.ingest(tmp_path / "logs").new == 1 and not filled.verify().faults
