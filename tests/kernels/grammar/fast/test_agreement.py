"""The fast engines against the general one: the same ids, patterns and supports."""

import pytest
from hypothesis import assume, event, given, reject, settings
from hypothesis import strategies as st

from motifd.kernels.grammar import GrammarMiner, Runaway, parse_bias
from motifd.kernels.grammar.fast import choose_engine, explain
from motifd.kernels.grammar.workspace import general_engine
from tests.kernels.grammar.fast.biases import FAMILIES
from tests.kernels.grammar.samples import AlwaysFollow, Feed, mined

families = pytest.mark.parametrize("family", FAMILIES)
fewer = settings(max_examples=settings().max_examples // 3)


def draw_bias(data, family):
    bias = parse_bias(data.draw(FAMILIES[family][0]), name="random")
    event(explain(bias).engine)
    assume(choose_engine(bias))
    return bias


def by_cyk(bias, sequences, min_support):
    try:
        return list(mined(bias, sequences, min_support))
    except Runaway:  # a bias that never narrows has no results to compare
        with pytest.raises(Runaway):
            mined(bias, sequences, min_support, engines=choose_engine)
        reject()


@families
@given(st.data(), st.integers(1, 3))
def test_a_batch(family, data, min_support):
    bias = draw_bias(data, family)
    sequences = data.draw(st.lists(FAMILIES[family][1], min_size=2, max_size=5))
    sequences += sequences[: data.draw(st.integers(0, 3))]
    expected = by_cyk(bias, sequences, min_support)
    event(f"has results: {len(expected) > 0}")
    assert list(mined(bias, sequences, min_support, engines=choose_engine)) == expected


@families
@fewer
@given(st.data())
def test_a_sliding_window(family, data):
    bias = draw_bias(data, family)
    keys = st.none() if family == "trees" else st.sampled_from([None, None, "k", "l"])
    pieces = FAMILIES[family][1].map(lambda tokens: tokens if family == "trees" else tokens[:3])
    feed, miner = Feed(), GrammarMiner(bias, engines=choose_engine, pacer=AlwaysFollow())
    for _ in range(4):
        records = data.draw(st.lists(st.tuples(keys, pieces), min_size=1, max_size=3))
        held = len(feed.records)
        expired = data.draw(st.integers(max(0, held - 2), held))
        min_support = data.draw(st.integers(1, 3))
        moved = feed.move(records, expired)
        expected = by_cyk(bias, feed.sequences(), min_support)
        miner.update(*moved, min_support)
        assert list(miner.patterns()) == expected


@families
@fewer
@given(st.data())
def test_find_measures_what_the_search_counts(family, data):
    bias = draw_bias(data, family)
    sequences = data.draw(st.lists(FAMILIES[family][1], min_size=2, max_size=4))
    by_cyk(bias, sequences, 1)
    miners = [GrammarMiner(bias, engines=each) for each in (choose_engine, general_engine)]
    for miner in miners:
        miner.update(*Feed().move([(None, each) for each in sequences * 2]), 2)
    for found in miners[0].patterns()[:: max(1, len(miners[0]) // 5)]:
        if found.pattern:
            fast, general = (miner.find(list(found.pattern)) for miner in miners)
            assert (fast[0], fast[1].tolist()) == (general[0], general[1].tolist())
