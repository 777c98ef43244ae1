"""Real daemons and real brokers on loopback, for the tests and the benchmarks."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

MOTIFD = str(Path(sys.executable).with_name("motifd"))
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
LOSSLESS = "allow_anonymous true\nmax_queued_messages 0\n"


def free_port():
    """From below the range that the kernel hands out, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as trial:
            try:
                trial.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.01)
    return outcome


def motifd(*arguments, stdin="", check=True, timeout=100, **options):
    """Run a command to its end."""
    command = [MOTIFD, *map(str, arguments)]
    done = subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", timeout=timeout, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not (check and done.returncode), done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def supports(patterns):
    """`Pattern` objects, or their JSON, as {tokens: support}."""
    pairs = (
        (p["pattern"], p["support"]) if isinstance(p, dict) else (p.pattern, p.support)
        for p in patterns
    )
    return {tuple(tokens): support for tokens, support in pairs}


class Process:
    """Something that can be started again, and is killed when its `with` ends."""

    process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0


class Mosquitto(Process):
    def __init__(self, folder, settings=LOSSLESS):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = Path(folder, f"mosquitto-{self.port}.conf")
        user = "user root\n" if os.geteuid() == 0 else ""  # or it could not read our folders
        self.config.write_text(
            f"{user}set_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{settings}"
        )

    def start(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.config], stderr=subprocess.DEVNULL)
        wait_until(self._listens)
        return self

    def _listens(self):
        assert self.process.poll() is None, "Mosquitto did not start"
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", self.port)) == 0


class Daemon(Process):
    """`motifd run`, on its embedded broker unless it is given another."""

    def __init__(self, folder, broker=None, *, config=None, arguments=(), web="off", **options):
        self.folder, self.state = Path(folder), Path(folder, "state")
        self.port = broker.port if broker else free_port()
        self.url = broker.url if broker else f"mqtt://127.0.0.1:{self.port}"
        self.config = self.folder / "motifd.toml"
        self.folder.mkdir(exist_ok=True)
        self.config.write_text(config or "")
        place = ("--broker", self.url) if broker else ("--listen", f"127.0.0.1:{self.port}")
        self.arguments = ["--state", self.state, "--config", self.config, "--web", web]
        self.arguments += [*place, *arguments]
        self._options = options
        self._log = self.folder / "daemon.log"

    @property
    def log(self):
        return self._log.read_text()

    def start(self, wait=True):
        with self._log.open("a") as log:
            self._log_start = len(self.log)
            command = [MOTIFD, "run", *map(str, self.arguments)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        if wait:
            wait_until(lambda: self.is_ready, 60)
        return self

    def kill(self):
        """kill -9. Returns once the embedded broker has gone too."""
        children = self.children() if self.process and self.process.poll() is None else []
        super().kill()
        wait_until(lambda: not any(map(_is_alive, children)))

    def kill_broker(self):
        """kill -9 the embedded broker. Returns whether there was one."""
        children = self.children()
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        return bool(children)

    def children(self):
        listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True)
        pairs = (map(int, line.split()) for line in listing.stdout.splitlines())
        return [pid for pid, parent in pairs if parent == self.process.pid]

    def cli(self, *arguments, **options):
        return motifd(*arguments, "--broker", self.url, **options)

    def json(self, *arguments):
        return json_lines(self.cli(*arguments, "--json").stdout)

    @property
    def is_ready(self):
        assert self.process.poll() is None, self.log
        return "ready on" in self.log[self._log_start :]


def _is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")
