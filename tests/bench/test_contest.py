import sys

import pytest

from bench.contest import Contender, contest
from bench.processes import BenchError, run
from bench.setting import Bench


def counting(name, code):
    return Contender(
        name,
        lambda folder: run([sys.executable, "-c", code], stdout=folder / "count"),
        lambda folder: {"tasks": int((folder / "count").read_text())},
    )


def test_agreeing_contenders_get_a_row_each(tmp_path, capsys):
    contest(Bench(tmp_path, runs=1), [counting("ours", "print(7)"), counting("theirs", "print(3 + 4)")], 1000)
    printed = capsys.readouterr().out
    assert "| ours |" in printed
    assert "| theirs |" in printed
    assert "Answers agree: tasks = 7." in printed


@pytest.mark.parametrize(
    ("ours", "theirs", "complaint"),
    [
        ("print(7)", "print(8)", "disagree on tasks: ours has 7, theirs has 8"),
        ("print(0)", "print(0)", "ours found nothing"),
        ("print(7)", "print(7); raise SystemExit(4)", "exited with 4"),
    ],
)
def test_a_contest_fails_unless_all_give_the_same_answer(tmp_path, ours, theirs, complaint):
    with pytest.raises(BenchError, match=complaint):
        contest(Bench(tmp_path, runs=1), [counting("ours", ours), counting("theirs", theirs)], 1000)
