"""One stream of 100 million tokens, with no window."""

import time
from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.daemons import feed_seconds, peak_bytes, running, store_bytes
from benchmarks.harness import Row, command_seconds, duration, megabytes, rate_row

STEP = 10**7  # tokens in one file
STEPS = 10
SETTINGS = ("--min-support", 15)


def rows() -> Iterator[Row]:
    with running() as daemon:

        def tokens_a_second(tokens: int, seed: int) -> float:
            """Less the time that the command takes to start, which would flatter large feeds."""
            stories = inputs.stories(tokens // inputs.WORDS_IN_A_STORY, seed)
            file = inputs.written(daemon.folder / "news.txt", stories)
            return tokens / (feed_seconds(daemon, "news", file, *SETTINGS) - start_up)

        nothing = inputs.written(daemon.folder / "empty.txt", [])
        start_up = min(feed_seconds(daemon, "news", nothing, *SETTINGS) for _ in range(3))
        tokens_a_second(10**6, STEPS)
        early = tokens_a_second(10**6, STEPS + 1)
        rates = [tokens_a_second(STEP, seed) for seed in range(STEPS)]
        [status] = daemon.json("status", "news")
        yield Row("held", f"{status['tokens']:,} tokens, {status['patterns']:,} patterns at 15")
        yield Row(
            "millions of tokens a second, by tenths", ", ".join(f"{r / 1e6:.1f}" for r in rates)
        )
        late = 3 / sum(1 / rate for rate in rates[-3:])
        yield rate_row(
            "tokens taken in, over the last 30 million", late, early, "the second million", 0.5
        )
        peak = peak_bytes(daemon.process.pid)
        yield Row("the daemon's peak memory", megabytes(peak), "6 GB", peak < 6e9)
        for query in (("patterns", "news", "--top", 20), ("find", "news", inputs.word(500))):
            yield Row(f"`{query[0]}`", duration(command_seconds(*query, "--broker", daemon.url)))
        for step in (daemon.stop, daemon.start):
            start = time.perf_counter()
            step()
            yield Row(f"the daemon's {step.__name__}", duration(time.perf_counter() - start))
        yield Row("the store", megabytes(store_bytes(daemon)))
