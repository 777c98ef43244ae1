"""Reuters and a book, from the outside: whole commands, a real daemon and the Python miner."""

import time
from collections.abc import Iterator

import motifd
from benchmarks.daemons import BROKERS, fresh_feed_seconds
from benchmarks.harness import DATA, REUTERS, Row, against_yardstick, command_seconds


def rows() -> Iterator[Row]:
    for support, target in ((15, 2), (2, 5)):
        seconds = command_seconds("mine", REUTERS, "--min-support", support, "--json")
        yield against_yardstick(f"`mine --json`, Reuters at {support}", seconds, target)
    book = DATA / "text/smith_wealth_of_nations.txt"
    seconds = command_seconds("mine", book, "--single", "--min-support", 2, "--json")
    yield against_yardstick("`mine --single --json`, *Wealth of Nations* at 2", seconds, 1.5)
    for broker in BROKERS:
        seconds = fresh_feed_seconds(REUTERS, "--min-support", 15, broker=broker)
        yield against_yardstick(f"`feed`, Reuters at 15, on {broker}", seconds, 6)
    thousand, one = map(min, zip(*(additions() for _ in range(3)), strict=True))
    yield against_yardstick("`Miner.add`: 1,000 stories to 19,000", thousand, 1 / 10)
    yield against_yardstick("`Miner.add`: one story to 20,000, with its changes", one, 1 / 5000)


def additions() -> tuple[float, float]:
    """The seconds for a thousand stories at once, and the mean for each of the rest alone."""
    stories = [line for line in REUTERS.read_text().split("\n") if line.strip()]
    miner = motifd.Miner(min_support=15)
    miner.add(stories[:19_000])
    start = time.perf_counter()
    miner.add(stories[19_000:20_000])
    middle = time.perf_counter()
    for story in stories[20_000:]:
        miner.add(story)
    return middle - start, (time.perf_counter() - middle) / (len(stories) - 20_000)
