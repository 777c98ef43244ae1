"""Twenty minutes at half of the peak rate, with a window, a bias and subscribers."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator
from itertools import count

import motifd
from benchmarks import inputs
from benchmarks.daemons import resident_bytes, running, store_bytes
from benchmarks.harness import Row, megabytes, ratio_row
from motifd.clients.subscription import Subscription
from tests.rig import Daemon, supports

SECONDS = int(os.environ.get("SOAK_SECONDS", 20 * 60))
WINDOW = 100_000
BATCH = 10_000
SETTINGS = {
    "tokens": "template",
    "key": r"job-(\d+)",
    "window": WINDOW,
    "bias": "substrings",
    "min_support": "2%",
}


def rows() -> Iterator[Row]:
    with running() as daemon:
        yield from asyncio.run(soak(daemon))


def batches() -> Iterator[list[str]]:
    """The same ten windows again and again, with new ids: making lines is slower than mining."""
    lines = inputs.job_lines(10 * WINDOW)
    texts = ["\n".join(lines[start : start + BATCH]) for start in range(0, len(lines), BATCH)]
    for round_ in count(1):
        for text in texts:
            yield text.replace("job-", f"job-{round_}").split("\n")


async def soak(daemon: Daemon) -> list[Row]:
    source, sizes = batches(), []
    async with motifd.Client(daemon.url) as client, contextlib.AsyncExitStack() as stack:
        rate = max([await full_rate(client, source) for _ in range(5)]) / 2
        biases = (None, SETTINGS["bias"])
        copies = [await stack.enter_async_context(client.subscribe("jobs", bias=b)) for b in biases]
        followers = [asyncio.create_task(follow(copy)) for copy in copies]
        start, sent = time.monotonic(), 0

        def paced() -> Iterator[str]:
            nonlocal sent
            while (elapsed := time.monotonic() - start) < SECONDS:
                time.sleep(max(0, sent / rate - elapsed))
                yield from next(source)
                sent += BATCH
                sizes.append((resident_bytes(daemon), store_bytes(daemon)))

        await client.feed("jobs", paced())
        for follower in followers:
            follower.cancel()
        await asyncio.wait(followers)
        report = [Row("fed", f"{sent:,} lines in {SECONDS} s; {rate:,.0f} a second were due")]
        for bias, copy in zip(biases, copies, strict=True):
            await copy.catch_up()
            afresh = await client.patterns("jobs", bias=bias, min_support=SETTINGS["min_support"])
            exact = len(afresh) > 0 and supports(copy.patterns.values()) == supports(afresh)
            state = f"{len(copy.patterns):,} patterns after {copy.revision:,} revisions"
            report.append(Row(f"the copy of the {bias or 'MSPs'}", state, "as mined afresh", exact))
    quarter = len(sizes) // 4
    for what, series in zip(("memory", "store"), zip(*sizes, strict=True), strict=True):
        peaks = [max(series[n * quarter : (n + 1) * quarter]) for n in range(4)]
        work = f"peak {what}, last quarter against first"
        report.append(ratio_row(work, peaks[3] / peaks[0], 1.1, ", ".join(map(megabytes, peaks))))
    return report


async def full_rate(client: motifd.Client, source: Iterator[list[str]]) -> float:
    sample = [line for _ in range(50) for line in next(source)]
    start = time.monotonic()
    await client.feed("jobs", sample, **SETTINGS)
    return len(sample) / (time.monotonic() - start)


async def follow(copy: Subscription) -> None:
    async for _ in copy:
        pass
