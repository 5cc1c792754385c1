import os
import subprocess
import sys

from tests.support import COMMAND, log_lines, stray_files, wait_until, without_privileges

WRITER = """
import sys, pathlib, logstore, logstore.store.database
from tests.support import log_lines
logstore.store.database._WRITE_BUFFER_BYTES = 64 << 10
store, log, count = logstore.open(sys.argv[1]), pathlib.Path(sys.argv[2]), 0
while not log.with_name("stop").exists():
    count += 1
    with log.open("ab") as file:
        file.write(log_lines(count * 200, 200))
    store.ingest(log, block_bytes=5000, workers=1)
    if count % 3 == 0:
        store.compact() if count % 2 else store.reindex(workers=1)
"""
READER = """
import sys, logstore
seen = set()
while len(seen) < 2:
    with logstore.open(sys.argv[1]) as store:
        [counts] = store.sql(
            "select (select count(*) from logs), (select count(*) from lines), sum(num_records) from checkpoints"
        ).fetchall()
    assert len(set(counts)) == 1, counts
    seen.add(counts)
"""


def test_twenty_readers_beside_a_writer_all_succeed_and_see_whole_commits(store, tmp_path):
    (tmp_path / "a.log").write_bytes(log_lines(0, 200))
    store.ingest(tmp_path / "a.log")
    with subprocess.Popen([sys.executable, "-c", WRITER, store.path, tmp_path / "a.log"]) as writer:
        try:
            readers = [subprocess.Popen([sys.executable, "-c", READER, store.path]) for _ in range(20)]
            wait_until(lambda: writer.poll() is not None or all(r.poll() is not None for r in readers), 600)
        finally:
            (tmp_path / "stop").touch()
            for reader in readers:
                reader.kill()
    assert writer.returncode == 0 and [reader.wait() for reader in readers] == [0] * 20


def test_a_reader_needs_no_write_permission(store, tmp_path):
    (tmp_path / "a.log").write_bytes(log_lines(0, 5))
    store.ingest(tmp_path / "a.log")
    paths = [store.path, *store.path.rglob("*")]
    for path in paths:
        path.chmod(0o500 if path.is_dir() else 0o400)

    def run(*arguments):
        return subprocess.run(
            without_privileges([*COMMAND, *arguments, "--store", store.path]), capture_output=True, text=True
        )

    try:
        assert run("query", "select count(*) n from logs join lines using (pos)", "--format", "csv").stdout == "n\n5\n"
        assert run("verify").returncode == 0
        refused = run("ingest", tmp_path / "a.log")
        assert refused.returncode == 1 and "Permission denied" in refused.stderr
    finally:
        for path in paths:
            path.chmod(0o700)


def test_a_running_query_keeps_its_files_and_the_last_to_end_frees_them(cli, store, tmp_path):
    (tmp_path / "a.log").write_bytes(log_lines(0, 3000))
    store.ingest(tmp_path / "a.log")
    earlier = store.sql("select count(*), (select count(*) from lines) from logs")
    assert cli("remove", tmp_path / "a.log", "--yes").returncode == 0
    assert store.sql("select count(*) from logs").fetchall() == [(0,)]
    assert earlier.fetchall() == [(3000, 3000)] and stray_files(store)
    del earlier
    assert not stray_files(store) and len(os.listdir(store.path / "segments")) == 1
