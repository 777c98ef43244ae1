"""Log streams through a real daemon: rates beside drain3, and what a window costs over time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks import inputs
from benchmarks.daemons import (
    feed_seconds,
    fresh_feed_seconds,
    resident_bytes,
    running,
    scratch,
    store_bytes,
)
from benchmarks.harness import Row, megabytes, rate_row, ratio_row
from benchmarks.suites.tokenizers import drain3_seconds

WINDOW = 100_000
LINES = 3 * WINDOW
WORDS = ("--tokens", "log")
BY_JOB = ("--tokens", "template", "--key", r"job-(\d+)")
BY_BLOCK = ("--tokens", "template", "--key", r"blk_-?(\d+)")
BY_PROCESS = ("--tokens", "template", "--key", r"sshd\[(\d+)\]")


def rows() -> Iterator[Row]:
    with scratch() as folder:
        yield from rates(folder)
        log = inputs.job_log()
        windows = [inputs.written(folder / f"{n}.log", islice(log, WINDOW)) for n in range(20)]
        for name, settings in (("`log`", WORDS), ("`template --key`", BY_JOB)):
            yield from levelling(name, windows, settings)
            yield window_cost(name, windows, settings)


def rates(folder: Path) -> Iterator[Row]:
    for system, keyed in (("HDFS", BY_BLOCK), ("OpenSSH", BY_PROCESS), ("Apache", None)):
        lines = inputs.real_log(system, LINES)
        file, sample = inputs.written(folder / "real.log", lines), lines[:30_000]
        peer = len(sample) / drain3_seconds(sample)
        for name, settings, target in (("log", WORDS, 2), ("template --key", keyed, 1)):
            if settings:
                rate = LINES / fresh_feed_seconds(file, *settings, "--window", WINDOW, runs=1)
                work = f"`feed --tokens {name}`, {system} lines, window {WINDOW:,}"
                yield rate_row(work, rate, peer, "drain3", target)


def levelling(name: str, windows: list[Path], settings: tuple[str, ...]) -> Iterator[Row]:
    sizes = []
    with running() as daemon:
        for part in (windows[:3], windows[3:]):
            feed_seconds(daemon, "jobs", *part, *settings, "--window", WINDOW)
            sizes.append((resident_bytes(daemon), store_bytes(daemon)))
    for what, (early, late) in zip(("memory", "store"), zip(*sizes, strict=True), strict=True):
        work = f"{name}, ever-new ids: {what} after 20 windows against 3"
        yield ratio_row(work, late / early, 1.1, f"{megabytes(early)}, then {megabytes(late)}")


def window_cost(name: str, windows: list[Path], settings: tuple[str, ...]) -> Row:
    """The same million lines go into each window, once it is full."""
    seconds = []
    for size in (WINDOW, 10 * WINDOW):
        with running() as daemon:
            filling = windows[10 - size // WINDOW : 10]
            feed_seconds(daemon, "jobs", *filling, *settings, "--window", size)
            seconds.append(feed_seconds(daemon, "jobs", *windows[10:]))
    small, large = seconds
    work = f"{name}: cost of a record, window {10 * WINDOW:,} against {WINDOW:,}"
    return ratio_row(work, large / small, 1.5, f"{large:.2f} µs against {small:.2f}")
