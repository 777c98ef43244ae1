"""The search and the general engine, against the definition, on random biases."""

import re

import pytest
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

from motifd.kernels.grammar import GrammarMiner, parse_bias
from motifd.kernels.grammar.family import Family, tokens_of
from motifd.kernels.grammar.wording import Wording
from motifd.kernels.grammar.workspace import general_engine
from motifd.kernels.patterns import Patterns
from tests.kernels.grammar import strategies
from tests.kernels.grammar.samples import AlwaysFollow, Feed, mined
from tests.reference import grammar as reference

reports = st.sampled_from(["all", "all", "closed", "maximal"])
every_support = pytest.mark.parametrize("support", strategies.SUPPORTS)


def share_of_examples(share):
    """The definition is slow."""
    return settings(max_examples=int(share * settings().max_examples))


def defined(bias, sequences, min_support, report="all"):
    try:
        found = reference.frequent_grammars(bias, sequences, min_support)
    except reference.TooMany:
        reject()
    return reference.reported(found, report, frozenset.__gt__)


def expected(bias, found):
    """Each result as its support and the names of its choices, in no order."""
    wording = Wording(Family(bias))
    if wording.style:
        return sorted((support, shown_tokens(bias, choices)) for choices, support in found.items())
    return sorted(
        (support, sorted(wording.describe(*name) for _, name in choices))
        for choices, support in found.items()
    )


def shown_tokens(bias, choices):
    return sorted(
        token
        for _, (index, values) in choices
        for token in tokens_of(bias.productions[index], values)
    )


def actual(patterns):
    def parts(each):
        return sorted(each.pattern if patterns.style else plain(each.text).split(", "))

    def plain(text):
        return re.sub(r"_\d+(\[.*?\])?", "", text)  # without the numbers of copies

    assert len(set(patterns.ids.tolist())) == len(patterns)
    return sorted((each.support, parts(each)) for each in patterns)


@every_support
def test_batch_equals_the_definition(support):
    @share_of_examples(0.4)
    @given(strategies.sources(support), strategies.sequences, st.integers(1, 3), reports)
    def check(source, sequences, min_support, report):
        bias = parse_bias(source, name="random")
        found = defined(bias, sequences, min_support, report)
        assume(found or len(source) % 8 == 0)  # most cases should have something to find
        patterns = mined(bias, sequences, min_support, report=report)
        assert actual(patterns) == expected(bias, found)

    check()


moves = st.lists(
    st.tuples(
        strategies.records, st.integers(0, 4), st.sampled_from([1, 2, 2, 2, 3]), st.booleans()
    ),
    min_size=3,
    max_size=6,
)


@every_support
def test_a_sliding_window_equals_the_definition(support):
    @share_of_examples(0.25)
    @given(strategies.sources(support), moves, reports)
    def check(source, moves, report):
        bias = parse_bias(source, name="random")
        options = {"report": report, "engines": general_engine, "pacer": AlwaysFollow()}
        miner, feed, replayed, total = GrammarMiner(bias, **options), Feed(), Patterns(), 0
        for records, expired, min_support, restart in moves:
            delta, names = feed.move(records, min(expired, len(feed.records)))
            found = defined(bias, feed.sequences(), min_support, report)
            replayed = replayed.after([miner.update(delta, names, min_support)])
            if restart:
                snapshot = {name: array.copy() for name, array in miner.save().items()}
                miner = GrammarMiner(bias, **options)
                miner.restore(snapshot)
            assert actual(miner.patterns()) == expected(bias, found)
            assert replayed == miner.patterns()
            assert replayed == mined(bias, feed.sequences(), min_support, report=report)
            total += len(found)
        assume(total)

    check()


@every_support
def test_each_result_is_found_again_from_its_pattern_and_prints_a_grammar(support):
    @share_of_examples(0.1)
    @given(strategies.sources(support), strategies.sequences)
    def check(source, sequences):
        bias = parse_bias(source, name="random")
        sequences = [*sequences, ["a", "b"]]  # so that no set is empty
        assume(defined(bias, sequences, 1))
        miner = GrammarMiner(bias, engines=general_engine)
        miner.update(*Feed().move([(None, each) for each in sequences]), 1)
        patterns = miner.patterns()[:6]
        directives = [line for line in source.split("\n") if "->" not in line]
        for each, lines in zip(patterns, miner.productions(patterns.ids), strict=True):
            if each.pattern:
                miner.find(list(each.pattern))  # it may be another grammar with the same tokens
            if "≠" not in each.text and not any("@" in line for line in lines):
                start = f"Start -> {bias.start}"
                plain = [re.sub("^(select|delete|default) ", "", line) for line in lines]
                whole = parse_bias("\n".join([start, *plain, *directives]), name="whole")
                space = reference.Space(whole, sequences)
                assert space.support(space.starting_grammar()) == each.support

    check()
