"""Grammar mining beside the specialised miners, as a user runs it.

Each piece of motifd's work runs in a process of its own, so that its peak memory is known.
"""

import contextlib
import multiprocessing
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import motifd
from benchmarks.harness import (
    DATA,
    MOTIFD,
    REUTERS,
    Row,
    against_yardstick,
    best_of,
    duration,
    usage_of,
)
from benchmarks.peers import plan_spade

BIASES = DATA.parent / "biases"
GUM = DATA / "trees" / "gum.txt"
CALLS = DATA / "events" / "calls.csv"
HDFS = DATA / "events" / "hdfs_normal.txt"
MOST_MEGABYTES = 300


class Outcome(NamedTuple):
    seconds: float
    patterns: int
    afresh: float = 0.0
    """For a live update, the seconds that mining its window takes."""
    megabytes: float = 0.0


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield from standard_inputs()
        yield from live_updates()
        yield from other_shapes(Path(folder))


def standard_inputs() -> Iterator[Row]:
    yield beside_spade("sign", DATA / "events" / "sign.txt", 73)
    yield beside_spade("hdfs_normal", HDFS, 1000)
    for name, min_support in (("hepatitis", 40), ("mushroom", 813), ("anneal", 600)):
        yield beside_fim(name, DATA / "itemsets" / f"{name}.txt", min_support)
    yield in_yardsticks("gum", 2, GUM, "subtrees", 10, "--tokens=brackets")
    yield in_yardsticks("gum", 10, GUM, "embedded-subtrees", 1500, "--tokens=brackets")
    for bias, symbols, min_support in (
        (BIASES / "repeat-contact.bias", "contact,type,direction", 100),
        ("supersets", "type,direction", 5),
        ("disjunctions", "type,direction", 500),
    ):
        yield in_yardsticks(
            "calls", 3, CALLS, bias, min_support, "--key=user", f"--symbols={symbols}"
        )
    yield in_yardsticks("Reuters", 5, REUTERS, "substrings", 15)


def live_updates() -> Iterator[Row]:
    for work, share, path, step, settings in (
        ("substrings of Reuters at 15", 0.1, REUTERS, 100, ("substrings", 20_000, 15, "words")),
        ("subsequences of hdfs_normal at 20%", 1, HDFS, 20, ("subsequences", 2000, "20%", "split")),
    ):
        ours = alone(slide, path, step, *settings)
        ratio = ours.seconds / ours.afresh
        yield with_memory(
            Row(
                f"live {work}, window {settings[1]:,}: {step} new records",
                f"{duration(ours.seconds)} = {ratio:.2g} of {duration(ours.afresh)} afresh",
                f"{share:g} of afresh",
                ratio <= share,
            ),
            ours,
        )


def other_shapes(folder: Path) -> Iterator[Row]:
    """Inputs unlike the standard ones: long sequences, sparse baskets and deep trees."""
    random = np.random.default_rng(1)

    def written(name: str, lines: Iterator[str]) -> Path:
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
        return folder / name

    def draws(count: int, length: int, alphabet: int, skew: float) -> Iterator[str]:
        odds = np.arange(1, alphabet + 1) ** -skew
        for row in random.choice(alphabet, (count, length), p=odds / odds.sum()):
            yield " ".join(map(str, row))

    even = written("even.txt", draws(200, 1000, 500, 0.0))
    skewed = written("skewed.txt", draws(200, 1000, 5000, 0.55))
    yield beside_spade("200 sequences of 1,000 tokens", even, 120)
    yield beside_spade("200 skewed sequences of 1,000 tokens", skewed, 150)

    clicks = (DATA / "events" / "bms1.spmf").read_text().splitlines()
    clicks = written("clicks.txt", (re.sub(r" -[12]", "", line) for line in clicks))
    baskets = written("baskets.txt", draws(100_000, 12, 20_000, 0.9))
    yield beside_fim("bms1 as baskets", clicks, 36)
    yield beside_fim("100,000 sparse baskets", baskets, 10)

    deep = written("deep.txt", (deep_tree(random, 300, 8) for _ in range(300)))
    yield in_yardsticks("300 deep trees", 2, deep, "subtrees", 4, "--tokens=brackets")
    deep = written("deeper.txt", (deep_tree(random, 300, 300) for _ in range(300)))
    yield in_yardsticks("300 deep trees", 10, deep, "embedded-subtrees", 30, "--tokens=brackets")


def deep_tree(random: np.random.Generator, nodes: int, labels: int) -> str:
    """About a third as deep as it has nodes."""
    text, depth = "", 0
    for label in random.integers(labels, size=nodes):
        closed = min(random.geometric(0.6) - 1, max(depth - 1, 0))
        text += ")" * closed + f"(n{label}"
        depth += 1 - closed
    return text + ")" * depth


def beside_spade(name: str, path: Path, min_support: int) -> Row:
    spade = plan_spade(split_lines(path), min_support)
    start = time.perf_counter()
    found = spade()
    peer = Outcome(time.perf_counter() - start, found["seqstrm"].count(" -- "))
    ours = command(path, "subsequences", min_support, "--tokens=split")
    return beside(f"subsequences of {name} at {min_support:,}", ours, "pycspade", peer)


def beside_fim(name: str, path: Path, min_support: int) -> Row:
    import fim

    baskets = split_lines(path)
    miners = [fim.eclat, fim.fpgrowth]
    seconds = min(best_of(3, lambda m=m: m(baskets, supp=-min_support)) for m in miners)
    # pyfim leaves out the sets whose items are all in every basket.
    everywhere = set(baskets[0]).intersection(*baskets)
    found = [items for items, _ in fim.eclat(baskets, supp=-min_support)]
    count = sum(not everywhere.issuperset(items) for items in found) + 2 ** len(everywhere) - 1
    ours = alone(from_list, path, min_support)
    return beside(f"itemsets of {name} at {min_support:,}", ours, "pyfim", Outcome(seconds, count))


def beside(work: str, ours: Outcome, name: str, peer: Outcome) -> Row:
    if ours.patterns != peer.patterns:
        raise AssertionError(f"{work}: {ours.patterns} patterns, but {name} has {peer.patterns}")
    ratio = peer.seconds / ours.seconds
    measured = f"{duration(ours.seconds)}, {name} {duration(peer.seconds)}: {ratio:.1f} times"
    return with_memory(Row(work, measured, "2 times as fast", ratio >= 2), ours)


def in_yardsticks(
    name: str, target: float, path: Path, bias: object, min_support: int, *options: str
) -> Row:
    ours = command(path, bias, min_support, *options)
    work = f"{Path(str(bias)).stem} of {name} at {min_support:,}"
    return with_memory(against_yardstick(work, ours.seconds, target), ours)


def with_memory(row: Row, ours: Outcome) -> Row:
    return Row(
        f"{row.work} ({ours.patterns:,} patterns)",
        f"{row.measured}; {ours.megabytes:.0f} MB",
        f"{row.target}; {MOST_MEGABYTES} MB",
        row.met and ours.megabytes <= MOST_MEGABYTES,
    )


def alone(work: Callable[..., Outcome], *arguments: object) -> Outcome:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def peak_megabytes() -> float:
    """Of this process alone. `ru_maxrss` would count that of the one that started it."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def command(path: Path, bias: object, min_support: int, *options: str) -> Outcome:
    line = [MOTIFD, "mine", path, f"--bias={bias}", f"--min-support={min_support}", *options]
    patterns = subprocess.check_output([*line, "--json"]).count(b"\n")
    usage = min(usage_of(*line, "--json") for _ in range(3))
    return Outcome(usage.seconds, patterns, megabytes=usage.peak_bytes / 2**20)


def from_list(path: Path, min_support: int) -> Outcome:
    baskets = split_lines(path)

    def mine() -> int:
        return len(motifd.mine(baskets, bias="itemsets", min_support=min_support))

    return Outcome(best_of(3, mine), mine(), megabytes=peak_megabytes())


def slide(path: Path, step: int, bias: str, window: int, min_support: object, cut: str) -> Outcome:
    """The mean of ten updates, each timed from the lines of text to the changes."""
    lines = [line for line in path.read_text().split("\n") if line.strip()]
    settings = {"bias": bias, "window": window, "min_support": min_support, "tokens": cut}
    miner = motifd.Miner(**settings)
    miner.add(lines[:window])
    starts = range(window, window + 10 * step, step)
    times = [best_of(1, lambda at=at: miner.add(lines[at : at + step])) for at in starts]
    megabytes = peak_megabytes()
    held = lines[starts.stop - window : starts.stop]
    if miner.patterns() != motifd.mine(held, **settings):
        raise AssertionError(f"live {bias} differ from a batch")
    afresh = best_of(3, lambda: motifd.mine(held, **settings))
    return Outcome(statistics.mean(times), len(miner.patterns()), afresh, megabytes)


def split_lines(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines() if line.strip()]
