"""Other programs, timed in memory on the lines of a file at the support that motifd is given."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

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
    with scratch() as folder, contextlib.chdir(folder):
        return cpu_seconds(plan_spade([line.split() for line in lines], min_support))


def plan_spade(sequences: list[list[str]], min_support: int) -> Callable[[], dict[str, Any]]:
    """Write pycspade's input in the working folder, and return the call to be timed."""
    from pycspade import helpers

    numbers: dict[str, int] = {}
    Path("spade.txt").write_text(
        "".join(
            f"{row} {at} 1 {numbers.setdefault(token, len(numbers) + 1)}\n"
            for row, sequence in enumerate(sequences, 1)
            for at, token in enumerate(sequence, 1)
        )
    )
    share = (min_support - 0.5) / len(sequences)
    return lambda: helpers.spade("spade.txt", support=share, parse=False)


DRAIN3 = Peer("drain3", drain3)
SCIKIT_LEARN = Peer("scikit-learn's n-grams up to 6", n_grams)
PYFIM = Peer("pyfim", eclat)
PYCSPADE = Peer("pycspade", spade)
