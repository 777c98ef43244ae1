"""Known answers, live use, and stopping a search."""

import hashlib
import json
import os
import random
import signal
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar import Cancelled, GrammarMiner, Runaway, limits, parse_bias
from motifd.kernels.grammar.workspace import best_engine, general_engine
from motifd.kernels.patterns import Patterns
from tests.kernels.grammar import strategies
from tests.kernels.grammar.samples import (
    AlwaysFollow,
    Feed,
    call_records,
    mined,
    preset,
    split_lines,
    supports,
)

both_engines = pytest.mark.parametrize("engines", [general_engine, best_engine])


def repeat_contact(data):
    return parse_bias((data.parent / "biases/repeat-contact.bias").read_text(), name="calls")


def check_answer(data, words, patterns):
    answers = json.loads((data.parent / "answers.json").read_text())
    (answer,) = (each for each in answers if words in each["args"])
    assert (len(patterns), patterns.supports.sum()) == (answer["patterns"], answer["support_sum"])
    if "sha256" in answer:
        lines = sorted(f"{each.support}\t{' '.join(each.pattern)}\n".encode() for each in patterns)
        assert hashlib.sha256(b"".join(lines)).hexdigest() == answer["sha256"]


def fed(bias, records, min_support, batches, engines=general_engine):
    """A miner and the sum of its changes, after a window has filled and lost a false start."""
    miner, feed = GrammarMiner(bias, engines=engines, pacer=AlwaysFollow()), Feed()
    size = len(records) // batches + 1
    history = [miner.update(*feed.move(records[-size:]), min_support)]
    for start in range(0, len(records), size):
        moved = feed.move(records[start : start + size], size if start == size else 0)
        history.append(miner.update(*moved, min_support))
    return miner, Patterns().after(history)


def test_known_substrings(data):
    sequences = split_lines(data / "events/hdfs_normal.txt")
    check_answer(data, "--bias substrings", mined(preset("substrings"), sequences, 50))
    _, replayed = fed(preset("substrings"), [(None, each) for each in sequences], 50, 3)
    check_answer(data, "--bias substrings", replayed)


def test_known_repeat_contact(data):
    records, feed = call_records(data), Feed()
    feed.move(records)
    patterns = mined(repeat_contact(data), feed.sequences(), 100)
    check_answer(data, "repeat-contact", patterns)
    miner, replayed = fed(repeat_contact(data), records, 100, 5)
    assert replayed == patterns
    tokens = ("type=VoiceCall", "direction=Outgoing", "type=ShortMessage", "direction=Incoming")
    text = "First = {} {}, Second = {} {}".format(*tokens)
    (chosen,) = (each for each in patterns if each.text == text)
    assert chosen.pattern == tokens
    assert miner.find(list(tokens))[0] == chosen.support


@both_engines
@pytest.mark.parametrize("name", ["substrings", "subsequences", "itemsets", "supersets"])
def test_a_preset_follows_a_window_at_its_own_pace(name, engines):
    moves = st.tuples(strategies.records, st.integers(0, 3), st.integers(1, 3))

    @settings(max_examples=settings().max_examples // 10)
    @given(st.lists(moves, min_size=6, max_size=10), st.sampled_from(["all", "closed"]))
    def check(moves, report):
        bias = preset(name, max_gap=1)
        miner, feed, replayed = (
            GrammarMiner(bias, report=report, engines=engines),
            Feed(),
            Patterns(),
        )
        for records, expired, min_support in moves:
            moved = feed.move(records, min(expired, len(feed.records)))
            replayed = replayed.after([miner.update(*moved, min_support)])
            assert replayed == mined(bias, feed.sequences(), min_support, report=report)
            assert len(miner) == len(replayed)

    check()


@both_engines
def test_grammars_that_cross_the_threshold_in_a_window_of_calls(data, engines):
    bias, records, feed = repeat_contact(data), call_records(data), Feed()
    miner, replayed = GrammarMiner(bias, engines=engines, pacer=AlwaysFollow()), Patterns()
    for step, min_support in enumerate([40, 40, 9, 9, 9, 9, 30, 9]):
        moved = feed.move(records[400 * step :][:400], 400 * (step > 2))
        replayed = replayed.after([miner.update(*moved, min_support)])
        assert replayed == mined(bias, feed.sequences(), min_support)


def test_memory_stays_level_while_tokens_come_and_go():
    bias = preset("substrings")
    miner, feed, replayed, sizes = GrammarMiner(bias, pacer=AlwaysFollow()), Feed(), Patterns(), []
    for step in range(120):
        records = [(None, [f"{step}.{n // 2}", "x"]) for n in range(400)]
        replayed = replayed.after([miner.update(*feed.move(records, len(feed.records)), 2)])
        sizes.append(miner.nbytes)
    assert replayed == mined(bias, feed.sequences(), 2)
    assert max(sizes[60:]) < 1.2 * max(sizes[:60])


def test_a_copy_for_each_token_follows_the_tokens_in_the_window():
    bias = parse_bias("S -> x @Next for x in any\nNext -> y for y in any", name="pairs")
    miner, feed, replayed = GrammarMiner(bias, pacer=AlwaysFollow()), Feed(), Patterns()
    for texts, expired, count in [
        (["aa", "aa"], 0, 1),
        (["ba"], 0, 5),
        ([], 3, 0),
        (["cc"] * 2, 0, 1),
    ]:
        moved = feed.move([(None, text) for text in texts], expired)
        replayed = replayed.after([miner.update(*moved, 2)])
        assert replayed == mined(bias, feed.sequences(), 2)
        assert len(replayed) == count


def test_too_many_counts_to_keep_means_mining_afresh(monkeypatch):
    monkeypatch.setattr(limits, "BORDER_COUNTS", 10)
    records = [(None, [str(n), "x", str(n % 7)]) for n in range(600)]
    miner, replayed = fed(preset("substrings"), records, 3, 4)
    assert "border" not in miner.save()
    assert replayed == mined(preset("substrings"), [tokens for _, tokens in records], 3)


@both_engines
@pytest.mark.parametrize(
    ("name", "pattern", "support", "records"),
    [
        ("substrings", ")(c", 2, [0, 2, 3]),
        ("subsequences", "bc", 3, [0, 1, 2, 3]),
        ("subsequences", "bz", 0, []),
        ("itemsets", "xa", 1, [1]),
        ("subtrees", "(a(b)(c))", 1, [0, 2]),
        ("embedded-subtrees", "(a(c))", 2, [0, 1, 2]),
        ("supersets", "()abc", 1, [0, 2]),
        ("disjunctions", "xr", 2, [1, 3]),
    ],
)
def test_find_measures_any_member_of_the_family(name, pattern, support, records, engines):
    miner = GrammarMiner(preset(name), engines=engines)
    window = [(1, "gone"), (1, "(a(b)"), (None, "(a(x(b(c))))"), (1, "(c))"), (2, "(r(b)(c))")]
    feed = Feed()
    miner.update(*feed.move(window), 9)
    miner.update(*feed.move([], 1), 9)
    found = miner.find(list(pattern))
    assert (found[0], found[1].tolist()) == (support, records)


@pytest.mark.parametrize("bodies", ["^L x any* for x in any", '^L "a" any* | ^L "b" any*'])
@pytest.mark.parametrize("engines", [general_engine, best_engine])
def test_find_reads_a_long_pattern_of_a_left_recursive_bias(bodies, engines):
    bias = parse_bias(f"S -> @L\nL -> {bodies}\ndefault L -> any*", name="left")
    miner, pattern = GrammarMiner(bias, engines=engines), "abbab" * 6
    miner.update(*Feed().move([(None, "ba"), (None, f"b{pattern}a")]), 9)
    support, records = miner.find(list(pattern))
    assert (support, records.tolist()) == (1, [1])


@pytest.mark.parametrize(
    ("name", "text", "support"),
    [
        ("subsequences", "a … c", 2),
        ("itemsets", "{a, c}", 3),
        ("supersets", "{a, c}", 2),
        ("disjunctions", "b ∨ d", 2),
    ],
)
def test_find_takes_the_text_of_a_result(name, text, support):
    miner = GrammarMiner(preset(name))
    miner.update(*Feed().move([(None, each) for each in ("abc", "ac", "ca", "d")]), 1)
    assert miner.find(text.split())[0] == support


def test_find_refuses_a_pattern_outside_the_family():
    with pytest.raises(MotifdError, match="no grammar of bias subtrees"):
        GrammarMiner(preset("subtrees")).find(["(", "a"])


def test_an_id_depends_on_the_choices_alone():
    first = {each.pattern: each.id for each in mined(preset("subsequences"), ["ab"], 1)}
    second = {each.pattern: each.id for each in mined(preset("subsequences"), ["zba", "azb"], 1)}
    assert first.items() <= second.items()
    assert (
        first["a", "b"] == "6733ec33c79fffc7"
    )  # ids are stored, so they must not change between versions


@pytest.mark.parametrize(
    ("source", "sequences", "words"),
    [
        ("S -> @A\nA -> ^A | any", ["a"], "never narrows"),
        ("S -> @A | any\nA -> x ^A for x in any", ["a", "b"], "never narrows"),
        (
            "delete S -> x S for x in any\nS -> ()",
            [[str(n)] for n in range(99)],
            "raise min_support",
        ),
        (
            "S -> any | A\nselect A -> x y for x in any, y in any",
            [[str(n)] for n in range(3000)],
            "smaller sets",
        ),
        ("S -> x @A for x in any\nA -> any", [[str(n)] for n in range(5000)], "mark it `select`"),
        ("select S -> any* x x for x in any", ["ab" * 20_000], "`span`, or set a `window`"),
        (
            "select S -> a b c d e f for " + ", ".join(f"{x} in any" for x in "abcdef"),
            [[str(n)] for n in range(2000)],
            "split that",
        ),
    ],
    ids=range(7),
)
def test_a_runaway_search_says_what_to_change(source, sequences, words):
    with pytest.raises(MotifdError, match=words):
        mined(source, sequences, 1)


def test_billions_of_results_stop_at_the_limit():
    with pytest.raises(Runaway, match="more than 8,388,608 frequent grammars; raise min_support"):
        mined(preset("itemsets"), [list(map(str, range(40)))], 1, engines=best_engine)


def test_one_long_pattern_is_enough_to_know_of_too_many():
    labels = random.Random(1).choices("abcdefgh", k=3000)
    path = "".join(f"({label}" for label in labels) + ")" * len(labels)
    with pytest.raises(Runaway, match="more than 8,388,608 frequent grammars"):
        mined(preset("embedded-subtrees"), [path], 1, engines=best_engine)


def test_long_sequences_are_probed_for_too_many():
    draw = random.Random(1).paretovariate
    sequences = [[str(int(draw(0.6)) % 300) for _ in range(1000)] for _ in range(1000)]
    with pytest.raises(Runaway, match="more than 8,388,608 frequent grammars"):
        mined(preset("subsequences"), sequences, 900, engines=best_engine)


def test_a_long_pattern_with_few_subsequences_is_no_runaway():
    found = mined(preset("subsequences"), ["a" * 60 + "b" * 60 + "c" * 60], 1, engines=best_engine)
    assert len(found) == 61**3 - 1


def test_a_failed_update_leaves_no_partial_result():
    miner, feed = GrammarMiner(preset("supersets")), Feed()
    miner.update(*feed.move([(None, "a"), (None, "b")]), 1)
    with pytest.raises(Runaway):
        miner.update(*feed.move([(None, [str(n)]) for n in range(99)]), 1)
    for use in (miner.patterns, miner.save, miner.__len__):
        with pytest.raises(MotifdError, match="failed"):
            use()


def endless_work():
    random = np.random.default_rng(1)
    records = [(None, list(map(str, random.integers(0, 4, 150)))) for _ in range(30)]
    miner = GrammarMiner(preset("subsequences"), engines=general_engine)
    moved = Feed().move(records)
    return miner, lambda: miner.update(*moved, 2)


def test_cancel_stops_an_update_from_another_thread():
    miner, update = endless_work()
    threading.Timer(0.05, miner.cancel).start()
    with pytest.raises(Cancelled):
        update()


def test_ctrl_c_stops_an_update():
    _, update = endless_work()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            update()
    finally:
        signal.signal(signal.SIGINT, previous)


def test_nothing_to_mine():
    assert supports(mined(preset("supersets"), [], 1)) == {}
    assert supports(mined(preset("disjunctions"), [[], []], 1)) == {}
    assert supports(mined('S -> "a"', ["a"], 1)) == {}
