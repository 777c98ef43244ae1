"""What the tests need from outside the checkout."""

import os
from pathlib import Path

import pytest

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
