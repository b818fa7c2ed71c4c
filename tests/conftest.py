import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from engaged.config import load_config
from tests.harness import Daemon

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    """Where everything is meant to be installed, a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("ENGAGED_NO_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def config():
    return load_config()


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public recordings in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def program():
    def find(name):
        return shutil.which(name) or pytest.skip(f"needs the program {name}")

    return find


@pytest.fixture(scope="session")
def face_weights():
    from engaged.sensors.face.weights import fetch_weights

    try:
        return fetch_weights()
    except OSError as error:
        pytest.skip(str(error))


@pytest.fixture
def daemon(tmp_path):
    """Starts real daemons, and stops them after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Daemon(tmp_path, *arguments, **options))
        return started[-1]

    yield start
    for one in started:
        one.close()
