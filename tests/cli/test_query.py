import json
import os
import signal
import subprocess
import time

import pytest

from tests.support import COMMAND

ENDLESS = "from range(100_000_000_000)"


@pytest.fixture(autouse=True)
def log(store, tmp_path):
    (path := tmp_path / "app.log").write_bytes(b"one \x1b[31m[red]\r\ntwo\nthree\nfour\nfive \xff")
    store.ingest([path], format="plain")
    return path


def start(store, *arguments, **options):
    command = [*COMMAND, *arguments, "--store", store.path]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_sql_comes_from_an_argument_a_file_or_standard_input(cli, tmp_path):
    sql = "-- how many\r\nselect count(*) as n from checkpoints;\r\n"
    (tmp_path / "q.sql").write_text(sql, encoding="utf-8-sig")
    for done in (
        cli("query", "--format", "json", sql),
        cli("query", "--format", "json", "-f", tmp_path / "q.sql"),
        cli("query", "--format", "json", input=sql),
    ):
        assert (done.returncode, json.loads(done.stdout), done.stderr) == (0, [{"n": 1}], "")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["query", "from checkpoint"], 1, "Did you mean checkpoints"),
        (["query", "select error(chr(27) || '[2J')"], 1, r"\x1b[2J"),
        (["query", "--wrong"], 2, "no option --wrong"),
        (["stats"], 2, "Did you mean 'status'"),
        (["query", "select 1", "--format", "xml"], 2, "logstore query --help"),
        (["query", "-f", "absent.sql"], 1, "absent.sql: No such file"),
        (["query", "select 1", "--memory", "much"], 2, "as a size"),
        (["query", "select 1", "--store", "absent"], 1, "There is no store"),
        (["cat", "--since", "soon"], 2, "as a date"),
        (["grep", "x", "absent.log"], 1, "No stored source matches"),
        (["export", "duckdb", "-o", "out.duckdb", "log"], 1, "Did you mean logs"),
    ],
)
def test_an_error_is_a_line_or_two_and_an_exit_status(cli, tmp_path, arguments, status, message):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert sorted(os.listdir(tmp_path)) == ["app.log", "store"]


@pytest.mark.parametrize("format", ["csv", "table"])
def test_an_endless_result_streams_and_ends_quietly_when_its_reader_leaves(store, format):
    with start(store, "query", ENDLESS, "--format", format) as process:
        assert process.stdout.readline().strip() == b"range"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_query_leaves_no_file(store, tmp_path, number):
    (folder := tmp_path / "out").mkdir()
    environment = {**os.environ, "TMPDIR": str(folder)}
    with start(store, "query", f"select count(*) {ENDLESS}", "-o", folder / "r.csv", env=environment) as process:
        while not list(folder.glob(".logstore-draft-*/draft")) and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.2)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert os.listdir(folder) == []


def test_cat_into_a_pipe_is_exact(cli, log):
    assert cli("cat", log, text=False).stdout == log.read_bytes()


def test_grep_prints_as_grep_does(cli, log):
    expected = f"{log}:1:one \x1b[31m[red]\n{log}-2-two\n--\n{log}-4-four\n{log}:5:five \ufffd\n"
    assert cli("grep", "-i", "-C", "1", "ONE|FIVE").stdout == expected
    assert cli("grep", "-cF", "[red]").stdout == f"{log}:1\n"


def test_standard_input_is_selected_by_its_name(cli):
    cli("ingest", "-", "--name", "piped", input="from a pipe\n")
    assert cli("cat", "piped").stdout == "from a pipe\n"


def test_status_and_tables_speak_to_people_and_programs(cli, log):
    assert "1 done" in cli("status").stdout
    assert [source["path"] for source in json.loads(cli("status", "--format", "json").stdout)["sources"]] == [str(log)]
    assert "line_number" in cli("tables", "lines").stdout
    assert {"name": "checkpoints", "num_rows": 1}.items() <= json.loads(cli("tables", "--format", "json").stdout)[
        0
    ].items()
