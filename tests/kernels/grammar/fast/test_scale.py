"""Inputs too large for the general engine, against definitions of their patterns."""

import itertools
import random
from collections import Counter

import pytest

from motifd.kernels.grammar import GrammarMiner
from motifd.kernels.grammar.fast import choose_engine
from tests.kernels.grammar.samples import AlwaysFollow, Feed, mined, preset, split_lines, supports


def fast(name, sequences, min_support):
    return supports(mined(preset(name), sequences, min_support, engines=choose_engine))


def subsets(tokens):
    tokens = sorted(set(tokens))
    sizes = range(1, len(tokens) + 1)
    return [each for size in sizes for each in itertools.combinations(tokens, size)]


@pytest.mark.parametrize("alphabet", [9, 40, 400])
def test_itemsets_dense_and_sparse_with_weights(alphabet):
    draw = random.Random(alphabet)
    odds = [1 / (1 + rank) for rank in range(alphabet)]
    baskets = [draw.choices(list(map(str, range(alphabet))), odds, k=7) for _ in range(400)]
    baskets += [basket for basket in baskets[:40] for _ in range(draw.randrange(70))]
    counts = Counter(each for basket in baskets for each in subsets(basket))
    assert fast("itemsets", baskets, 4) == {each: n for each, n in counts.items() if n >= 4}


def test_deletions_on_sequences_of_a_hundred_thousand_tokens():
    draw = random.Random(1)
    sequences = [draw.choices(letters, k=100_000) for letters in ("ab", "abc", "cd", "abcd")]
    kept = [each for each in subsets("abcd") if len(each) < 4]
    within = {each: sum(set(tokens) <= set(each) for tokens in sequences) for each in kept}
    meeting = {each: sum(not set(tokens).isdisjoint(each) for tokens in sequences) for each in kept}
    assert fast("supersets", sequences, 1) == {each: n for each, n in within.items() if n}
    assert fast("disjunctions", sequences, 1) == meeting


def test_deletions_with_more_choices_than_a_word_has_bits():
    common = [f"t{number}" for number in range(150)]
    sequences = [common, [*common[::-1], "x"], ["y", *common], ["x", "y"]]
    found = {frozenset(each): n for each, n in fast("supersets", sequences, 2).items()}
    assert found == {frozenset([*common, extra]): 2 for extra in "xy"}


@pytest.mark.parametrize("name", ["subtrees", "embedded-subtrees"])
def test_a_path_of_like_nodes(name):
    """It has more embeddings of a shorter path than could ever be listed."""
    paths = ["(a" * depth + ")" * depth for depth in (120, 5000)]
    expected = {tuple("(a" * depth + ")" * depth): 2 for depth in range(1, 121)}
    assert fast(name, paths, 2) == expected


@pytest.mark.parametrize(
    ("name", "min_support"), [("substrings", 6), ("subsequences", 130), ("itemsets", 9)]
)
def test_a_window_slides_over_real_data(data, name, min_support):
    lines = [line[:14] for line in split_lines(data / "events/hdfs_abnormal.txt")[::20]]
    feed, miner = Feed(), GrammarMiner(preset(name), pacer=AlwaysFollow())
    miner.update(*feed.move([(None, line) for line in lines[:300]]), min_support)
    added = 0
    for start in range(300, 600, 30):
        records = [(None, line) for line in lines[start : start + 30]]
        added += len(miner.update(*feed.move(records, 30), min_support).added)
        assert supports(miner.patterns()) == fast(name, feed.sequences(), min_support)
    assert added
