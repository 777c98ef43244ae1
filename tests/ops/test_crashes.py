"""A short storm on each broker. `make crash-test` runs a long one."""

import pytest

from tests.fixtures import require
from tests.ops.storm import BROKERS, Storm, verify
from tests.rig import MOSQUITTO


@pytest.mark.timeout(300)
@pytest.mark.parametrize("kind", BROKERS)
async def test_nothing_is_lost_or_doubled(tmp_path, kind):
    require(MOSQUITTO or kind == "embedded", "Mosquitto")
    storm = Storm(tmp_path, kind, seed=42)  # it strikes the daemon, the broker and a follower
    await storm.run(kills=4)
    verdict = verify(tmp_path)
    assert verdict.returncode == 0, verdict.stderr

    if kind == "embedded":  # the verifier itself must be able to fail
        with (tmp_path / "lines.truth").open("a") as truth:
            truth.write("never sent\n")
        assert "1 records lost" in verify(tmp_path).stderr
