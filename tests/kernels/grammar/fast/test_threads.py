"""A search that is shared out finds just what one thread does, and stops as one."""

import threading

import numpy as np
import pytest

from motifd.kernels.grammar import Cancelled, GrammarMiner, mine, miner
from tests.kernels.grammar.samples import batch, bracket_lines, preset, split_lines


def columns(patterns):
    ranked = patterns.take(patterns.ranking)
    return ranked.ids, ranked.supports, ranked.ends, ranked.tokens


def searches():
    return [each for each in threading.enumerate() if each.name == "motifd-search"]


@pytest.mark.parametrize(
    ("name", "path", "read", "min_support"),
    [
        ("subsequences", "events/sign.txt", split_lines, 110),
        ("subtrees", "trees/gum.txt", bracket_lines, 20),
        ("embedded-subtrees", "trees/gum.txt", bracket_lines, 1900),
    ],
)
def test_threads_change_nothing(data, monkeypatch, name, path, read, min_support):
    records = batch(read(data / path))
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(self), start(self)))
    results = []
    for threads in (1, 4):
        monkeypatch.setattr(miner, "usable_cores", lambda threads=threads: threads)
        results.append(columns(mine(preset(name), *records, min_support)))
    assert started
    assert all(map(np.array_equal, *results))


def test_cancelling_stops_every_thread(data, monkeypatch):
    monkeypatch.setattr(miner, "usable_cores", lambda: 3)
    endless = GrammarMiner(preset("embedded-subtrees"))
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (start(self), endless.cancel()))
    with pytest.raises(Cancelled):
        endless._mine_once(*batch(bracket_lines(data / "trees/gum.txt")), 100)
    assert not searches()
