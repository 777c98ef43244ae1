import pytest

from tests.web.support import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One daemon for a module. Each test uses streams of its own."""
    with Site(tmp_path_factory.mktemp("site")) as running:
        yield running
        running.stop()
    assert "Traceback" not in running.log, running.log
