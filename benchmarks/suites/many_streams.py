"""200 streams in one daemon, busy and idle."""

import asyncio
import time
from collections.abc import Iterator

import motifd
from benchmarks import inputs
from benchmarks.daemons import cpu_seconds, intake_rate, running
from benchmarks.harness import Row, rate_row
from tests.rig import Daemon

STREAMS = 200
LINES = 1_000_000
SETTLING_SECONDS = 3
IDLE_SECONDS = 5


def rows() -> Iterator[Row]:
    lines = inputs.job_lines(LINES // 10) * 10
    with running() as daemon:
        alone = rates(daemon, lines, 1)
    with running() as daemon:
        for (route, rate), other in zip(
            rates(daemon, lines, STREAMS).items(), alone.values(), strict=True
        ):
            yield rate_row(
                f"log lines into {STREAMS} streams, {route}", rate, other, "one stream", 0.5
            )
        time.sleep(SETTLING_SECONDS)
        before = cpu_seconds(daemon)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(daemon) - before) / IDLE_SECONDS
    work = f"an idle daemon and its broker, with {STREAMS} time windows"
    yield Row(work, f"{share:.1%} of a core", "1%", share < 0.01)


def rates(daemon: Daemon, lines: list[str], streams: int) -> dict[str, float]:
    found = {"by feeders": asyncio.run(intake(daemon.url, lines, streams))}
    for size in (1000, 100):
        starts = enumerate(range(0, len(lines) // 2, size))
        messages = [(f"s{n % streams}", lines[start : start + size]) for n, start in starts]
        found[f"in turn, {size:,} a message"] = intake_rate(daemon, messages)
    return found


async def intake(url: str, lines: list[str], streams: int) -> float:
    """Records a second, when the streams share the lines and are all fed at once."""
    parts = {f"s{number}": lines[number::streams] for number in range(streams)}
    async with motifd.Client(url) as client:
        start = time.perf_counter()
        await asyncio.gather(
            *(client.feed(name, part, tokens="log", window="1h") for name, part in parts.items())
        )
        return len(lines) / (time.perf_counter() - start)
