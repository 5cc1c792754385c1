"""Every `sql`, `sh` and `python` example of the docs runs, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import logstore
from tests.support import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These make the environment and run the tests, as `.ci/run` does.
SETTING_UP = re.compile(r"^(python3 -m venv|pytest)\b.*\n", re.MULTILINE)


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if examples(p, language)], ids=lambda page: page.name)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A folder with the example logs, and a store that holds them all."""
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(DATA, folder / "tests" / "data")
    logs = [folder / "tests" / "data" / name for name in ("spark", "text", "simulator", "xtc2")]
    assert not logstore.open(folder / "filled").ingest(logs, exclude=["expected.json", "ABOUT.txt"]).failed
    return folder


def run(command, checkout, tmp_path):
    shutil.copytree(checkout / "filled", tmp_path / ".logstore")
    (tmp_path / "tests").symlink_to(checkout / "tests")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("LOGSTORE_DIR", None)
    done = subprocess.run(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]


@pages_with("sql")
def test_sql_examples_run(checkout, page):
    with logstore.open(checkout / "filled") as store:
        for query in examples(page, "sql"):
            assert store.sql(query).fetchall(), query


@pages_with("sh")
def test_shell_examples_run(checkout, tmp_path, page):
    run(["bash", "-ec", SETTING_UP.sub("", "".join(examples(page, "sh")))], checkout, tmp_path)


@pages_with("python")
def test_python_examples_run(checkout, tmp_path, page):
    run([sys.executable, "-c", "".join(examples(page, "python"))], checkout, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    for target in re.findall(r"\]\((?!https?:|#)([\w./-]+)[^)]*\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")
