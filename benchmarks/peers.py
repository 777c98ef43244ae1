"""Other programs, timed in memory on the lines of a file at the support that motifd is given."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.daemons import scratch
from benchmarks.harness import best_of
from benchmarks.suites.tokenizers import drain3_clusters


class Peer(NamedTuple):
    name: str
    seconds: Callable[[list[str], int], float]


def cpu_seconds(work: Callable[[], object]) -> float:
    return best_of(2, work, time.process_time)


def drain3(lines: list[str], min_support: int) -> float:
    return cpu_seconds(lambda: drain3_clusters(lines))


def n_grams(lines: list[str], min_support: int) -> float:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(ngram_range=(1, 6), min_df=min_support)
    return cpu_seconds(lambda: counter.fit(lines))


def eclat(lines: list[str], min_support: int) -> float:
    import fim

    return cpu_seconds(lambda: fim.eclat([line.split() for line in lines], supp=-min_support))


def spade(lines: list[str], min_support: int) -> float:
    from pycspade.helpers import spade

    rows = ((row, *event) for row, s in enumerate(lines, 1) for event in enumerate(s.split(), 1))
    with scratch() as folder, contextlib.chdir(folder):
        Path("events").write_text("".join("{} {} 1 {}\n".format(*row) for row in rows))
        share = (min_support - 0.5) / len(lines)
        return cpu_seconds(lambda: spade("events", support=share, parse=False))


DRAIN3 = Peer("drain3", drain3)
SCIKIT_LEARN = Peer("scikit-learn's n-grams up to 6", n_grams)
PYFIM = Peer("pyfim", eclat)
PYCSPADE = Peer("pycspade", spade)
