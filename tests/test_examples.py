import os
import subprocess
from pathlib import Path

import pytest

from tests.rig import MOTIFD

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
EXPECTED = {
    "documents": ["3  invoice shows the wrong address", "support 2"],
    "syslog": ["8  gateway sshd[<num>]: Connection from <ip> port <num> → ", "[preauth]"],
    "journald": ["5  worker <num> started → database not ready after <num> ms → worker exited"],
    "calls": ["4  BUSY → NO ANSWER → ANSWERED", "8  BUSY … ANSWERED"],
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*/run.sh")), ids=lambda p: p.parent.name)
def test_example(script, daemon):
    path = f"{Path(MOTIFD).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MOTIFD_BROKER": daemon.url}
    done = subprocess.run([script], env=environment, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    for words in EXPECTED[script.parent.name]:
        assert words in done.stdout
