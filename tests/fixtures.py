"""What the tests need from outside the checkout."""

import os
from pathlib import Path

import pytest

from tests.rig import MOSQUITTO, Daemon, Mosquitto

SHARED = Path(__file__).resolve().parents[2] / "shared"


def require(present, what):
    """Skip on a user's machine, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which are not ours to commit."""
    require((SHARED / "data").is_dir(), "the data sets in ../shared")
    return SHARED / "data"


@pytest.fixture
def mosquitto(tmp_path):
    require(MOSQUITTO, "Mosquitto")
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def daemon(tmp_path):
    """On its embedded broker."""
    with Daemon(tmp_path) as running:
        yield running
    assert "Traceback" not in running.log, running.log


@pytest.fixture(params=["embedded", "mosquitto"])
def broker(request):
    """Each broker in turn, as `Daemon` takes it."""
    return request.getfixturevalue("mosquitto") if request.param == "mosquitto" else None


@pytest.fixture
def any_daemon(tmp_path, broker):
    """On each broker in turn."""
    with Daemon(tmp_path, broker) as running:
        yield running
    assert "Traceback" not in running.log, running.log
