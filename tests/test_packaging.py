"""Installed outside the checkout, from a wheel and from a git URL, logstore does its main job."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, SPARK_CASES

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    copy = tmp_path_factory.mktemp("project")
    for folder in ("logstore", "migrations"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    return copy


def wheel(project, scratch):
    source = shutil.copytree(project, scratch / "source")
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", scratch, source], check=True)
    [built] = scratch.glob("*.whl")
    files = [file.relative_to(project) for file in project.glob("*/**/*") if file.is_file()]
    expected = {str(file if file.parts[0] == "logstore" else "logstore" / file) for file in files}
    assert {name for name in zipfile.ZipFile(built).namelist() if "dist-info" not in name} == expected
    return built


def git_url(project, scratch):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    source = shutil.copytree(project, scratch / "source")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "--quiet"], ["add", "."], [*identity, "commit", "--quiet", "--message", "Copy"]):
        subprocess.run(["git", *command], cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_shows_the_slowest_stage(project, tmp_path, package):
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, package(project, tmp_path)], check=True)

    def run(*command):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=site, env=environment, check=True, capture_output=True, text=True).stdout

    assert Path(run(sys.executable, "-c", "import logstore.migrations as m; print(m.__file__)")).is_relative_to(site)
    run(site / "bin" / "logstore", "ingest", SPARK_CASES / "spark35-zstd-executor-loss" / "log")
    slowest = "select arg_max(stage_id, executor_run_time_ms) as stage from spark_stages"
    assert run(site / "bin" / "logstore", "query", slowest, "--format", "csv") == "stage\n0\n"
