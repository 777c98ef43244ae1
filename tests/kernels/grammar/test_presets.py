"""Each preset against a brute-force miner of its kind of pattern, on slices of real data."""

import functools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.kernels.grammar import parse_bias, preset_names, preset_source
from motifd.kernels.grammar.workspace import best_engine, general_engine
from tests.kernels.grammar import strategies
from tests.kernels.grammar.samples import bracket_lines, mined, preset, split_lines, supports
from tests.reference import grammar_presets as brute
from tests.reference.grammar import reported


def in_tree(embedded):
    as_tree = functools.cache(brute.as_tree)
    return lambda small, large: brute.is_subtree(as_tree(small), as_tree(large), embedded)


def blocks(data):
    return split_lines(data / "events/hdfs_normal.txt")[::200]


def signs(data):
    return [each[:20] for each in split_lines(data / "events/sign.txt")[:30]]


def patients(data):
    return [each[:8] for each in split_lines(data / "itemsets/hepatitis.txt")[:40]]


def trees(data):
    return [each for each in bracket_lines(data / "trees/gum.txt") if 15 < len(each) < 50][:25]


def openings(data):
    return [each[start : start + 3] for each in blocks(data) for start in (0, 5, 10)]


def narrower(small, large):
    return set(large) < set(small)


CASES = {
    "substrings": (blocks, 6, brute.substrings, brute.is_substring),
    "subsequences": (signs, 7, brute.subsequences, brute.is_subsequence),
    "itemsets": (patients, 9, brute.itemsets, brute.is_subsequence),
    "subtrees": (trees, 3, brute.subtrees, in_tree(False)),
    "embedded-subtrees": (
        trees,
        6,
        functools.partial(brute.subtrees, embedded=True),
        in_tree(True),
    ),
    "supersets": (openings, 2, brute.supersets, narrower),
    "disjunctions": (openings, 6, brute.disjunctions, narrower),
}


def check_reports(bias, sequences, min_support, found, lies_in):
    for report in ("all", "closed", "maximal"):
        wanted = reported(
            found, report, lambda large, small: small != large and lies_in(small, large)
        )
        for engines in (general_engine, best_engine):
            patterns = mined(bias, sequences, min_support, report=report, engines=engines)
            assert supports(patterns) == wanted, (report, engines)


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_equals_its_brute_force_miner(name, data):
    read, min_support, miner, lies_in = CASES[name]
    found = miner(read(data), min_support)
    assert len(found) > 20
    check_reports(preset(name), read(data), min_support, found, lies_in)


@pytest.mark.parametrize("max_gap", [0, 1, 3])
def test_max_gap_bounds_each_gap_but_not_containment(max_gap, data):
    found = brute.subsequences(signs(data), 4, max_gap)
    bias = preset("subsequences", max_gap=max_gap)
    check_reports(bias, signs(data), 4, found, brute.is_subsequence)


@given(strategies.sequences, st.integers(0, 2), st.integers(1, 2))
def test_gapped_reports_on_random_data(sequences, max_gap, min_support):
    found = brute.subsequences(sequences, min_support, max_gap)
    bias = preset("subsequences", max_gap=max_gap)
    check_reports(bias, sequences, min_support, found, brute.is_subsequence)


def test_a_maximal_pattern_is_no_subsequence_of_another_even_across_a_wide_gap():
    sequences = ["ad", "ad", "abcd", "abcd"]
    patterns = mined(preset("subsequences", max_gap=0), sequences, 2, report="maximal")
    assert [each.text for each in patterns] == ["a … b … c … d"]


@pytest.mark.parametrize("name", ["substrings", "subtrees", "embedded-subtrees"])
def test_containment_in_a_family_with_holes(name, data):
    """Patterns that grow two tokens or nodes at a time have no results one step smaller."""
    read, min_support, _, lies_in = CASES[name]
    source = preset_source(name).replace("-> x ^Rest  for", "-> x y ^Rest  for y in any,")
    source = re.sub(
        r'"\(" x (\^\w+) "\)"(.*) for', r'"(" x "(" y \1 ")" Forest ")"\2 for y in Label,', source
    )
    bias = parse_bias(source, name=name)
    found = supports(mined(bias, read(data), min_support))
    assert len(found) > 20
    assert len({len(pattern) % (2 if name == "substrings" else 6) for pattern in found}) == 1
    check_reports(bias, read(data), min_support, found, lies_in)


def test_itemsets_as_a_binary_matrix(data):
    baskets = patients(data)
    items = brute.common_tokens(baskets, 1)
    source = "S -> " + " ".join(f"I{item}" for item in items)
    source += "".join(f'\nI{item} -> "1"\ndelete I{item} -> "0"' for item in items)
    rows = [["01"[item in basket] for item in items] for basket in baskets]
    found = {
        tuple(part.split()[0][1:] for part in each.text.split(", ")): each.support
        for each in mined(source, rows, 9)
    }
    assert found == brute.itemsets(baskets, 9)


@pytest.mark.parametrize(
    ("name", "sequences", "text"),
    [
        ("substrings", ["abc"], "a b c"),
        ("subsequences", ["abc"], "a … b … c"),
        ("itemsets", ["bab"], "{a, b}"),
        ("subtrees", ["(a(b)(c))"], "(a(b)(c))"),
        ("embedded-subtrees", ["(a(b)(c))"], "(a(b)(c))"),
        ("supersets", ["ab", "abc"], "{a, b}"),
    ],
)
def test_how_the_most_specific_result_reads(name, sequences, text):
    assert [each.text for each in mined(preset(name), sequences, 1, report="maximal")] == [text]


def test_min_length_hides_short_patterns_only():
    patterns = mined(preset("substrings"), ["abc", "abc", "ab"], 2, report="closed", min_length=3)
    assert supports(patterns) == {("a", "b", "c"): 2}
