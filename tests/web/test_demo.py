import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.rig import wait_until

ROOT = Path(__file__).resolve().parents[2]


def leaves_nothing(folder):
    """Each of the demo's processes has the temporary folder among its arguments."""
    listing = ["ps", "-A", "-ww", "-o", "args="]
    wait_until(lambda: str(folder) not in subprocess.check_output(listing, text=True))
    assert not list(folder.iterdir())


def test_make_demo_tells_its_story_and_ends(tmp_path):
    command = ["make", "--assume-old=setup", "demo", f"BIN={Path(sys.executable).parent}"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "The live page is at http://127.0.0.1:" in done.stdout
    assert "+ pattern" in done.stdout
    assert "First = event=text-in, Then = event=text-out" in done.stdout
    incident = done.stdout.partition("The payment gateway starts to time out.")[2]
    assert re.search("ALERT new: .*gateway timed out", incident)
    leaves_nothing(tmp_path)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_on_a_terminal_it_plays_until_it_is_stopped(tmp_path, stop):
    screen, terminal = pty.openpty()
    with (
        os.fdopen(screen) as shown,
        subprocess.Popen(
            [sys.executable, ROOT / "examples/demo"],
            env=os.environ | {"TMPDIR": str(tmp_path)},
            stdout=terminal,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as demo,
    ):
        os.close(terminal)
        try:
            page = re.search(r"http://[\d.:]+/", shown.readline())[0]
            assert any("Ctrl-C" in line for line in shown)
            assert any("+ pattern" in line for line in shown)
            assert b"<title>motifd" in build_opener(ProxyHandler({})).open(page).read()
        finally:
            os.killpg(demo.pid, stop)  # as a terminal does
        assert (demo.wait(60), demo.stderr.read()) == (0, b"")
    leaves_nothing(tmp_path)
