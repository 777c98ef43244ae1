"""The files in systemd/, as they are shipped but for their paths and ports."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from motifd import Client, MotifdError
from tests.fixtures import require
from tests.ops.support import Plain, add_user, on_linux, stalled, until_status
from tests.rig import MOSQUITTO, MOTIFD, Daemon, Mosquitto, Process

pytestmark = on_linux
SYSTEMD = Path(__file__).parents[2] / "systemd"
USERS = ("motifd", "operator", "feeder", "shipper", "reader")


def analyze(*arguments):
    require(shutil.which("systemd-analyze"), "systemd-analyze")
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("name", ["motifd.service", "motifd-feed@.service"])
def test_the_units_are_valid_and_hardened(tmp_path, name):
    unit = shutil.copy(SYSTEMD / name, tmp_path / name.replace("@", "@auth"))
    verified = analyze("verify", "--recursive-errors=no", unit)
    assert verified.returncode == 0, verified.stderr
    report = analyze("security", "--offline=true", unit).stdout
    assert float(re.search(r"Overall exposure level for \S+: (\S+)", report)[1]) <= 2.0


class Unit(Process):
    """Runs a unit's ExecStart, with the variables that systemd would set."""

    def __init__(self, name, folder, user, **variables):
        command = re.search(r"ExecStart=(.*)", (SYSTEMD / name).read_text())[1]
        command = re.sub(r"\$(\w+)", lambda found: variables[found[1]], command)
        self._command = command.replace("/etc/motifd", str(folder)).replace("%i", "auth").split()
        own = {"PATH": str(Path(MOTIFD).parent), "CREDENTIALS_DIRECTORY": str(folder / user)}
        self._environment = os.environ | own | variables

    def start(self):
        self.process = subprocess.Popen(self._command, env=self._environment)
        return self


@pytest.fixture
def manager(tmp_path):
    """The socket on which systemd would hear from the service."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(str(tmp_path / "notify"))
        line.settimeout(30)
        yield line


def hear(manager, state):
    while state not in manager.recv(4096).decode().split("\n"):
        pass


@pytest.fixture
def sample_broker(tmp_path):
    require(MOSQUITTO, "Mosquitto")
    shutil.copy(SYSTEMD / "mosquitto.acl", tmp_path / "motifd.acl")
    for user in USERS:
        add_user(tmp_path / "motifd.passwords", user, f"{user}'s")
        (tmp_path / user).mkdir()
        (tmp_path / user / "password").write_text(f"{user}'s")
    settings = (SYSTEMD / "mosquitto.conf").read_text().replace("/etc/mosquitto", str(tmp_path))
    settings = re.sub(r"(?m)^(listener|set_tcp_nodelay).*", "", settings)  # the rig gives these
    with Mosquitto(tmp_path, f"{settings}persistence_location {tmp_path}/\n") as broker:
        yield broker


async def test_the_samples_work_together_and_lose_nothing(tmp_path, manager, sample_broker):
    def client(user):
        return Client(sample_broker.url, username=user, password_file=tmp_path / user / "password")

    config = re.sub(r"(?m)^#(broker|username)", r"\1", (SYSTEMD / "motifd.toml").read_text())
    config = config.replace("mqtt://127.0.0.1:1883", sample_broker.url)
    (tmp_path / "motifd.toml").write_text(f'web = "off"\n{config}')
    (tmp_path / "auth.log").write_text("session opened for ann\n" * 3)
    feeding = dict(re.findall(r"(?m)^#?(\w+)=(.*)", (SYSTEMD / "feed.env").read_text()))
    feeding |= {"FILES": str(tmp_path / "auth.log"), "MOTIFD_BROKER": sample_broker.url}
    given = {"STATE_DIRECTORY": str(tmp_path / "state"), "NOTIFY_SOCKET": manager.getsockname()}

    with Unit("motifd.service", tmp_path, "motifd", **given) as service:
        hear(manager, f"STATUS=connected to 127.0.0.1:{sample_broker.port}")
        with Unit("motifd-feed@.service", tmp_path, "feeder", **feeding) as feeder:
            async with client("reader") as reader:
                await until_status(reader, "auth", records=3)
                assert len(await reader.patterns("auth")) == 1
            feeder.stop()
        service.process.send_signal(signal.SIGHUP)
        hear(manager, "RELOADING=1")
        hear(manager, "READY=1")
        service.stop()
        hear(manager, "STOPPING=1")

        with Plain(sample_broker.port, login=("shipper", "shipper's")) as shipper:
            shipper.publish("logs/gate/syslog", [f"line {number}" for number in range(3000)])
        sample_broker.stop()
        sample_broker.start()
        service.start()
        async with client("operator") as operator:
            await until_status(operator, "syslog", records=3000)
            for user in ("reader", "feeder", "shipper"):
                with Plain(sample_broker.port, login=(user, f"{user}'s")) as other:
                    other.publish("motifd/auth/request/drop", ["{}"])
            assert (await operator.status())["broker_losses"] == 0
            await operator.drop("auth")  # it was still there
        async with Client(sample_broker.url) as stranger:
            with pytest.raises(MotifdError, match="refused the login"):
                await stranger.status()
    assert (tmp_path / "state" / "data.mdb").exists()


def test_the_watchdog_goes_unfed_while_the_engine_is_stuck(tmp_path, manager):
    watched = os.environ | {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "150000"}
    with Daemon(tmp_path, env=watched) as daemon, Plain(daemon.port) as plain:
        hear(manager, "WATCHDOG=1")
        with stalled(daemon):
            plain.publish("motifd/s/in", ["a"])
            manager.settimeout(0.5)
            with pytest.raises(TimeoutError):
                [hear(manager, "WATCHDOG=1") for _ in range(200)]
        manager.settimeout(30)
        hear(manager, "WATCHDOG=1")
