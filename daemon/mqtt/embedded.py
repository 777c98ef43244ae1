"""The embedded broker: rumqttd, in a child process that ends with the daemon."""

import asyncio
import contextlib
import logging
import socket
import sys
import tempfile
from pathlib import Path
from typing import NoReturn, Self

import msgspec

from motifd.daemon.config import Config
from motifd.daemon.mqtt.access import Address
from motifd.kernels.errors import MotifdError

log = logging.getLogger("motifd")

SEGMENTS = 64  # of the ring that holds each subscription's messages
LARGEST_PACKET = (1 << 28) - 1  # MQTT's own limit; the daemon says why it refuses a smaller one
CHILD = """
import logging, os, sys, iotcore
logging.disable()
iotcore.IotCoreBroker(config_path=sys.argv[1]).start()
sys.stdin.read()
os._exit(0)
"""
RUMQTTD_CONFIG = """
id = 0
[router]
max_connections = 10000
max_outgoing_packet_count = 200
max_segment_size = {segment_bytes}
max_segment_count = {segments}
[v4.1]
name = "motifd"
listen = "{address}"
next_connection_delay_ms = 1
[v4.1.connections]
connection_timeout_ms = 60000
max_payload_size = {largest_packet}
max_inflight_count = 100
dynamic_filters = true
{login}
"""


class EmbeddedBroker:
    def __init__(self, config: Config) -> None:
        wanted = Address.parse(config.listen or "127.0.0.1:1883", "listen", 1883)
        username, password = config.login()
        if not wanted.is_loopback and not password:
            raise MotifdError(
                f"anyone could use a broker on {wanted}: give a password_file, or use 127.0.0.1"
            )
        self._listening = free_address(wanted, "give another --listen, or use it with --broker")
        own_host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._listening.host)
        self.address = Address(own_host or self._listening.host, wanted.port)
        quoted = [msgspec.json.encode(text).decode() for text in (username, password)]
        self._config = RUMQTTD_CONFIG.format(
            segment_bytes=max(config.broker_buffer_bytes // SEGMENTS, 1 << 16),
            segments=SEGMENTS,
            address=self._listening,
            largest_packet=LARGEST_PACKET,
            login="auth = {{ {} = {} }}".format(*quoted) if password else "",
        )

    async def __aenter__(self) -> Self:
        await self._start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()

    async def keep_running(self) -> NoReturn:
        while True:
            code = await self._process.wait()
            log.error("the embedded broker died (%s), with what it held; starting it again", code)
            await self._start()

    async def _start(self) -> None:
        with tempfile.TemporaryDirectory() as private:  # the file may hold the password
            file = Path(private, "broker.toml")
            await asyncio.to_thread(file.write_text, self._config)
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", CHILD, file),
                stdin=asyncio.subprocess.PIPE,  # it ends when this closes, even by kill -9
                stdout=asyncio.subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C must leave it up while the daemon finishes
            )
            for _ in range(6000):
                with contextlib.suppress(OSError):
                    _, writer = await asyncio.open_connection(*self.address)
                    writer.close()
                    return
                if self._process.returncode is not None:
                    break
                await asyncio.sleep(0.005)
        raise MotifdError(f"the embedded broker did not start on {self._listening}: try --broker")


def free_address(wanted: Address, cure: str) -> Address:
    """The address with its host as a number, if nothing listens there yet."""
    family = socket.AF_INET6 if ":" in wanted.host else socket.AF_INET
    try:
        with socket.create_server(wanted, family=family) as trial:
            return Address(*trial.getsockname()[:2])
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0].lower()
        raise MotifdError(f"cannot listen on {wanted} ({reason}): {cure}") from None
