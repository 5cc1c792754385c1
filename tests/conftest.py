import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import logstore
from tests.support import COMMAND

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def store(tmp_path):
    with logstore.open(tmp_path / "store") as opened:
        yield opened


@pytest.fixture
def cli(store):
    """Runs the real command on the `store` fixture's folder."""

    def run(*arguments, input=None, text=True, **options):
        environment = {**os.environ, "LOGSTORE_DIR": str(store.path), **options.pop("env", {})}
        if input is None:
            options.setdefault("stdin", subprocess.DEVNULL)
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(
            command, input=input, text=text, env=environment, capture_output=True, timeout=300, **options
        )

    return run


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party logs with known answers, which may not be copied into this project."""
    folder = os.environ.get("LOGSTORE_TEST_DATA")
    if not folder:
        pytest.skip("LOGSTORE_TEST_DATA does not name a folder of third-party logs")
    return Path(folder)
