"""200 streams in one daemon, busy and idle."""

import asyncio
import time
from collections.abc import Iterator

import motifd
from benchmarks import inputs
from benchmarks.daemons import cpu_seconds, running
from benchmarks.harness import Row, rate_row

STREAMS = 200
LINES = 1_000_000
SETTLING_SECONDS = 3
IDLE_SECONDS = 5


def rows() -> Iterator[Row]:
    lines = inputs.job_lines(LINES // 10) * 10
    with running() as daemon:
        alone = asyncio.run(intake(daemon.url, lines, 1))
    with running() as daemon:
        together = asyncio.run(intake(daemon.url, lines, STREAMS))
        yield rate_row(f"log lines into {STREAMS} streams", together, alone, "one stream", 0.5)
        time.sleep(SETTLING_SECONDS)
        before = cpu_seconds(daemon)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(daemon) - before) / IDLE_SECONDS
    work = f"an idle daemon and its broker, with {STREAMS} time windows"
    yield Row(work, f"{share:.1%} of a core", "1%", share < 0.01)


async def intake(url: str, lines: list[str], streams: int) -> float:
    """Records a second, when the streams share the lines and are all fed at once."""
    parts = {f"s{number}": lines[number::streams] for number in range(streams)}
    async with motifd.Client(url) as client:
        start = time.perf_counter()
        await asyncio.gather(
            *(client.feed(name, part, tokens="log", window="1h") for name, part in parts.items())
        )
        return len(lines) / (time.perf_counter() - start)
