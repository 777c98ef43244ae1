"""Real daemons to measure, and what they hold and spend."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

import motifd
from benchmarks.harness import command_seconds
from benchmarks.publisher import start_publishing
from tests.rig import Daemon, Mosquitto

EMBEDDED = "the embedded broker"
MOSQUITTO = "Mosquitto"
STOCK_MOSQUITTO = "Mosquitto with its default settings"
BROKERS = (EMBEDDED, MOSQUITTO)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="motifd-bench-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def running(broker: str = EMBEDDED, config: str | None = None) -> Iterator[Daemon]:
    """A daemon with an empty store."""
    with scratch() as folder, contextlib.ExitStack() as stack:
        outside = None if broker == EMBEDDED else Mosquitto(folder)
        if broker == STOCK_MOSQUITTO:
            outside.config.write_text(f"listener {outside.port} 127.0.0.1\nallow_anonymous true\n")
        if outside:
            stack.enter_context(outside)
        yield stack.enter_context(Daemon(folder, outside, config=config))


def feed_seconds(daemon: Daemon, stream: str, file: Path, *settings: object) -> float:
    """Of the whole `motifd feed` process, which ends once all is mined and on disk."""
    return command_seconds("feed", stream, file, *settings, "--broker", daemon.url, runs=1)


def fresh_feed_seconds(file: Path, *settings: object, broker: str = EMBEDDED, runs: int = 2):
    """The best of several runs, each on a new daemon."""
    times = []
    for _ in range(runs):
        with running(broker) as daemon:
            times.append(feed_seconds(daemon, "bench", file, *settings))
    return min(times)


def intake_rate(daemon: Daemon, messages: list[tuple[str, list[str]]]) -> float:
    """Records stored a second, when a plain publisher sends each stream's lines as one message."""
    records = sum(len(lines) for _, lines in messages)
    payloads = [(f"motifd/{stream}/in", "\n".join(lines)) for stream, lines in messages]

    async def seconds() -> float:
        async with motifd.Client(daemon.url) as client, asyncio.timeout(60):
            goal = (await client.status())["accepted"] + records
            start = start_publishing(daemon.port, payloads)
            while (await client.status())["accepted"] < goal:  # noqa: ASYNC110
                await asyncio.sleep(0.04)
            return time.monotonic() - start

    return records / asyncio.run(seconds())


def resident_bytes(daemon: Daemon) -> int:
    """As `ps` shows it, so with the pages of the store that the daemon has read."""
    return psutil.Process(daemon.process.pid).memory_info().rss


def store_bytes(daemon: Daemon) -> int:
    return (daemon.state / "data.mdb").stat().st_size


def cpu_seconds(daemon: Daemon) -> float:
    """Spent so far, with the embedded broker's."""
    process = psutil.Process(daemon.process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))


def peak_bytes(pid: int) -> int:
    """The most memory that a process has held, with the files it has mapped. Needs Linux."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])
