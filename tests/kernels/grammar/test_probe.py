"""A long search looks ahead for a runaway. When it does so must make no difference."""

import random

import pytest

import motifd
from motifd.kernels.grammar import limits


@pytest.mark.parametrize("bias", ["subsequences", "itemsets"])
@pytest.mark.parametrize("seconds", [1e-9, 0.005])
def test_looking_ahead_changes_no_result(bias, seconds, monkeypatch):
    dice, words = random.Random(1), [f"w{number}" for number in range(120)]
    weights = [1 / (rank + 6) for rank in range(len(words))]
    documents = [[f"rare{n}", *dice.choices(words, weights, k=30)] for n in range(200)]
    monkeypatch.setattr(limits, "SECONDS_BEFORE_PROBE", 1e9)
    expected = motifd.mine(documents, bias=bias, min_support=8)
    assert len(expected) > 3000

    monkeypatch.setattr(limits, "SECONDS_BEFORE_PROBE", seconds)
    miner = motifd.Miner(bias=bias, min_support=8)
    miner.add(documents[:-1])
    miner.add(documents[-1:])
    for found in (motifd.mine(documents, bias=bias, min_support=8), miner.patterns()):
        assert (len(found), motifd.Changes.between(expected, found).size) == (len(expected), 0)
