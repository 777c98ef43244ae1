"""One stream of 100 million tokens, with no window."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks import inputs
from benchmarks.daemons import cpu_seconds, feed_seconds, peak_bytes, running, store_bytes
from benchmarks.harness import Row, command_seconds, duration, megabytes, rate_row

STEP = 10**7  # tokens in one file
STEPS = 10
SETTINGS = ("--min-support", 15)


def rows() -> Iterator[Row]:
    with running() as daemon:

        def feed(tokens: int, seed: int) -> np.ndarray:
            """The wall time and the daemon's CPU time."""
            stories = inputs.stories(tokens // inputs.WORDS_IN_A_STORY, seed) if tokens else []
            file, before = inputs.written(daemon.folder / "news.txt", stories), cpu_seconds(daemon)
            wall = feed_seconds(daemon, "news", file, *SETTINGS)
            return np.array([wall, cpu_seconds(daemon) - before])

        start_up = np.min([feed(0, 0) for _ in range(3)], axis=0)  # it would flatter large feeds
        feed(10**6, STEPS)
        early = 10**6 / (feed(10**6, STEPS + 1) - start_up)
        steps = np.array([feed(STEP, seed) - start_up for seed in range(STEPS)])
        [status] = daemon.json("status", "news")
        yield Row("held", f"{status['tokens']:,} tokens, {status['patterns']:,} patterns at 15")
        for clock, times, first in zip(("wall", "the daemon's CPU"), steps.T, early, strict=True):
            yield Row(f"each ten million, by {clock} time", ", ".join(map(duration, times)))
            for part, spent in (("all", times), ("the last 30 million", times[-3:])):
                work = f"tokens taken in over {part}, by {clock} time"
                yield rate_row(work, STEP / spent.mean(), first, "the second million", 0.5)
        peak = peak_bytes(daemon.process.pid)
        yield Row("the daemon's peak memory", megabytes(peak), "6 GB", peak < 6e9)
        for query in (("patterns", "news", "--top", 20), ("find", "news", inputs.word(500))):
            yield Row(f"`{query[0]}`", duration(command_seconds(*query, "--broker", daemon.url)))
        for step in (daemon.stop, daemon.start):
            start = time.perf_counter()
            step()
            yield Row(f"the daemon's {step.__name__}", duration(time.perf_counter() - start))
        yield Row("the store", megabytes(store_bytes(daemon)))
