"""The MSP kernel alone: token ids in, patterns out."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.harness import (
    DATA,
    Row,
    against_yardstick,
    best_of,
    duration,
    ratio_row,
    reuters_word_ids,
)
from motifd.kernels.arrays import Delta, Int64s, UInt32s
from motifd.kernels.msp import PairStructure, mine

BATCH = 4096


class Feed(NamedTuple):
    """Records to be cut into deltas."""

    tokens: UInt32s
    offsets: Int64s
    links: Int64s
    occurrences: bool = False

    @staticmethod
    def of(tokens, lengths, keys=None, occurrences=False) -> "Feed":
        links = np.zeros(len(lengths), np.int64)
        if keys is not None:
            order = np.argsort(keys, kind="stable")
            links[order[1:]] = np.where(np.diff(keys[order]) == 0, np.diff(order), 0)
        return Feed(np.asarray(tokens, np.uint32), np.cumsum(np.r_[0, lengths]), links, occurrences)

    @staticmethod
    def of_lists(records: Sequence[Sequence[int]], keys=None, occurrences=False) -> "Feed":
        tokens = [token for record in records for token in record]
        return Feed.of(tokens, list(map(len, records)), keys, occurrences)

    @property
    def size(self) -> int:
        return len(self.links)

    def delta(self, start: int, stop: int, window: int = 1 << 40) -> Delta:
        first = max(0, stop - window)
        links = self.links[start:stop]
        return Delta(
            first - max(0, start - window),
            np.where(np.arange(start, stop) - links >= first, links, 0).astype(np.uint32),
            np.diff(self.offsets[start : stop + 1]).astype(np.uint32),
            self.tokens[self.offsets[start] : self.offsets[stop]],
        )

    def structure(self) -> PairStructure:
        """With the cap that a live stream has by default."""
        linked = bool(self.links.any())
        cap = 256 if linked else None
        return PairStructure(occurrences=self.occurrences, max_length=cap, linked=linked)

    def mine_seconds(self, min_support: int) -> float:
        delta = self.delta(0, self.size)
        return best_of(
            3, lambda: mine(delta, min_support, occurrences=self.occurrences, max_length=None)
        )

    def slide(self, window: int, min_support: int | None = None) -> list[tuple[float, int]]:
        """Each batch's seconds and the bytes held after it. The default threshold is 1%."""
        structure, steps = self.structure(), []
        for start in range(0, self.size - BATCH + 1, BATCH):
            delta = self.delta(start, start + BATCH, window)
            threshold = min_support or -(-min(start + BATCH, window) // 100)
            steps.append((timed(structure, delta, threshold), structure.nbytes))
        return steps

    def seconds_a_record(self, window: int, min_support: int | None = None) -> float:
        """Once the window is full."""
        steps = self.slide(window, min_support)[window // BATCH + 1 :]
        return sum(seconds for seconds, _ in steps) / len(steps) / BATCH


def timed(structure: PairStructure, delta: Delta, min_support: int) -> float:
    start = time.process_time()
    structure.update(delta, min_support)
    return time.process_time() - start


def numbered(lines: Sequence[Sequence[str]]) -> list[list[int]]:
    ids: dict[str, int] = {}
    return [[ids.setdefault(token, len(ids)) for token in line] for line in lines]


def log_lines(count: int, with_ids: bool = False) -> Feed:
    """Lines drawn from eight real logs, digits masked. An id makes nearly every line unique."""
    lines = [line for path in sorted(DATA.glob("logs/*.log")) for line in path.open()]
    pool = Feed.of_lists(numbered([re.findall(r"\w+", re.sub(r"\d+", "0", s)) for s in lines]))
    drawn = np.random.default_rng(0).integers(pool.size, size=count)
    lengths = np.diff(pool.offsets)[drawn]
    ends = np.cumsum(lengths)
    tokens = pool.tokens[np.repeat(pool.offsets[drawn + 1] - ends, lengths) + np.arange(ends[-1])]
    if with_ids:
        tokens[ends - lengths // 2] = pool.tokens.max() + 1 + np.arange(count) % 1_100_000
    return Feed.of(tokens, lengths)


def block_events(count: int, hot_key: bool = False) -> Feed:
    """Real histories of HDFS blocks, one event a record, with hundreds open at a time."""
    rng = np.random.default_rng(0)
    pool = numbered([line.split() for line in (DATA / "events/hdfs_normal.txt").open()])
    blocks = Feed.of_lists([pool[i] for i in rng.integers(len(pool), size=count // 15)])
    keys = np.repeat(np.arange(blocks.size), np.diff(blocks.offsets))
    times = keys + 25 * (np.arange(len(keys)) - blocks.offsets[keys])
    order = np.argsort(times, kind="stable")[:count]
    keys = keys[order]
    if hot_key:
        keys[rng.random(count) < 0.5] = -1
    return Feed.of(blocks.tokens[order], np.ones(count, int), keys)


def heartbeats(count: int) -> Feed:
    """One line that starts the service, then `ping pong` for ever."""
    tokens = np.r_[2, 3, np.arange(2 * count - 2) % 2]
    return Feed.of(tokens, np.full(count, 2), np.zeros(count), occurrences=True)


def duplicated(count: int) -> Feed:
    """A huge document, and the same again under another title."""
    body = np.random.default_rng(0).integers(2, 5000, size=count)
    return Feed.of(np.r_[0, body, 1, body], [count + 1] * 2)


def documents() -> Iterator[Row]:
    reuters = Feed.of_lists(reuters_word_ids())
    yield against_yardstick("Reuters at 15, bulk", reuters.mine_seconds(15), 0.5)
    yield against_yardstick("Reuters at 2, bulk", reuters.mine_seconds(2), 2)

    structure = reuters.structure()
    building = timed(structure, reuters.delta(0, 19_000), 15)
    yield against_yardstick("build the structure of 19,000 stories", building, 1)
    seconds = timed(structure, reuters.delta(19_000, 20_000), 15)
    yield against_yardstick("add 1,000 stories to 19,000", seconds, 1 / 10)
    times = [timed(structure, reuters.delta(i, i + 1), 15) for i in range(20_000, reuters.size)]
    yield against_yardstick("add one story to 20,000", sum(times) / len(times), 1 / 5000)
    size = structure.nbytes / len(reuters.tokens)
    yield Row("memory of the structure", f"{size:.1f} bytes a token", "40", size <= 40)
    snapshot = structure.save()
    yield Row("restore it", duration(best_of(3, lambda: PairStructure.restore(dict(snapshot)))))

    text = (DATA / "text/smith_wealth_of_nations.txt").read_text().lower()
    book = Feed.of_lists(numbered([re.findall(r"\w+", text)]), occurrences=True)
    yield against_yardstick("Wealth of Nations, single, at 2", book.mine_seconds(2), 0.5)


def windows() -> Iterator[Row]:
    for name, feed, share, target in [
        ("masked log lines", log_lines(3_000_000), 100, 2e-6),
        ("log lines that all differ", log_lines(2_000_000, with_ids=True), 100, None),
        ("keyed events", block_events(3_000_000), 2000, 4e-6),
    ]:
        small, large = (feed.seconds_a_record(size, size // share) for size in (10**5, 10**6))
        row = Row(f"{name}, window 100,000", f"{small * 1e6:.2f} µs a record")
        yield row._replace(target=duration(target), met=small <= target) if target else row
        yield ratio_row(f"{name}, window 1,000,000 against 100,000", large / small, 1.5)

    window = 5 * BATCH
    sizes = [size for _, size in log_lines(20 * window, with_ids=True).slide(window)]
    yield ratio_row("peak memory over 20 windows against 3", max(sizes) / max(sizes[:15]), 1.1)


def growth() -> Iterator[Row]:
    def live(feed: Feed, min_support: int | None = None) -> float:
        return sum(seconds for seconds, _ in feed.slide(feed.size, min_support))

    def in_one_update(feed: Feed) -> float:
        return min(timed(feed.structure(), feed.delta(0, feed.size), 2) for _ in range(3))

    cases: dict[str, Callable[[int], float]] = {
        "heartbeats at 2, bulk": lambda n: heartbeats(n).mine_seconds(2),
        "heartbeats at 2, live": lambda n: live(heartbeats(n), 2),
        "heartbeats at 1%, live": lambda n: live(heartbeats(n)),
        "a huge duplicated document, bulk": lambda n: duplicated(n).mine_seconds(2),
        "a huge duplicated document, live": lambda n: in_one_update(duplicated(n)),
        "one key with half the records, bulk": lambda n: block_events(n, True).mine_seconds(20),
        "one key with half the records, live": lambda n: live(block_events(n, True), n // 1500),
    }
    for name, seconds in cases.items():
        small, large = seconds(25 * BATCH), seconds(250 * BATCH)
        yield ratio_row(f"{name}: ten times the input ({duration(large)})", large / small, 15)


def rows() -> Iterator[Row]:
    yield from documents()
    yield from windows()
    yield from growth()
