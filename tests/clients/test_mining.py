import doctest
import random
from datetime import timedelta

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import motifd
from motifd.clients import mining
from tests.reference.msp import maximal_patterns
from tests.rig import supports

documents = st.lists(st.text("abc", min_size=1, max_size=6).map(" ".join), max_size=4)


def replay(copy, changes):
    for pattern in changes.removed:
        del copy[pattern.id]
    copy.update((pattern.id, pattern) for pattern in [*changes.added, *changes.updated])


def test_the_examples_in_the_docstrings():
    assert doctest.testmod(mining) == (0, 3)


@given(st.lists(st.tuples(documents, st.integers(1, 4)), max_size=6))
def test_any_batches_and_thresholds_give_the_brute_force_answer(steps):
    miner, copy, so_far = motifd.Miner(), {}, []
    for batch, threshold in steps:
        replay(copy, miner.add(batch))
        replay(copy, miner.set(min_support=threshold))
        so_far += batch
        expected = maximal_patterns([document.split() for document in so_far], threshold)
        assert supports(copy.values()) == expected
        assert miner.patterns() == motifd.mine(so_far, min_support=threshold)


@pytest.mark.parametrize("bias", [None, "substrings", "itemsets"])
def test_a_window_of_ever_new_words(bias):
    miner, copy, lines = motifd.Miner(window=12, min_support=2, bias=bias), {}, []
    for number in range(60):
        lines.append(f"w{number // 2} v{number // 5} u{number}")
        replay(copy, miner.add(lines[-1]))
        assert copy == {p.id: p for p in motifd.mine(lines[-12:], min_support=2, bias=bias)}


@pytest.mark.parametrize("bias", [None, "substrings"])
def test_patterns_follow_a_template_as_it_generalises(bias):
    miner, copy = motifd.Miner(tokens="template", min_support=2, bias=bias), {}
    names = ["ada", "ada", *(f"{a}{b}x" for a in "qzjk" for b in "vwxz")]
    lines = [f"session opened for user {name} by the login service" for name in names]
    seen = set()
    for line in lines:
        replay(copy, miner.add(line))
        assert copy == {pattern.id: pattern for pattern in miner.patterns()}
        seen |= {pattern.pattern for pattern in copy.values()}
    assert len(seen) > 1
    assert miner.patterns() == motifd.mine(lines, tokens="template", min_support=2, bias=bias)


def test_records_may_be_text_tokens_or_mappings():
    records = ["New York", ["new", "york"], {"message": "new york"}]
    assert supports(motifd.mine(records, min_support=3)) == {("new", "york"): 3}


def test_an_id_depends_on_the_tokens_alone():
    words = [f"w{number}" for number in range(50)]
    ids = set()
    for seed in range(3):
        random.Random(seed).shuffle(words)
        ids.add(motifd.mine([*words, "w1 w2", "w1 w2"], min_support=2)[0].id)
    assert len(ids) == 1


def test_find_counts_any_phrase():
    miner = motifd.Miner(min_support=9)
    miner.add(["a a a a a", "b", "b a a"])
    assert miner.find("A a") == (2, 3, [0, 2])
    assert miner.find("a zebra") == (0, 0, [])


def test_capped_patterns_say_so():
    found = motifd.mine(["a b c d", "x"] * 2, min_support=2, max_length=3)
    assert {str(p): p.capped for p in found} == {"a b c": True, "b c d": True, "x": False}


def test_unreadable_records_are_reported():
    with pytest.warns(UserWarning, match="1 record was rejected"):
        assert len(motifd.mine(["a", {"other": 1}, "a"], min_support=2)) == 1
    with pytest.raises(motifd.MotifdError, match="other"):
        motifd.mine([{"other": 1}], text="body")


def test_a_slow_mask_costs_only_its_record():
    lines = ["fine", "a" * 60 + "!", "fine"]
    with pytest.warns(UserWarning, match="1 record was rejected.*mask"):
        found = motifd.mine(lines, tokens="log", masks=[r"x=(a|aa)+$"], min_support=2)
    assert supports(found) == {("fine",): 2}


def test_a_miner_can_take_up_a_bias_and_put_it_down():
    miner = motifd.Miner(min_support=2, window=2)
    miner.add(["a b"] * 2)
    miner.set(bias="itemsets")
    miner.add(["c d"] * 2)
    miner.set(min_length=2)
    assert [str(pattern) for pattern in miner.set(bias=None).added] == ["c d"]


def test_python_s_own_types_will_do():
    rows = [{"text": "a", "day": day} for day in (20240325, "20240326", "2024-03-27")]
    found = motifd.mine(rows, time="day", window=timedelta(hours=36), min_support=1)
    assert supports(found) == {("a",): 2}
    assert supports(motifd.mine([{2, 1}, {1, 2}], min_support=2)) == {("1", "2"): 2}


changes_of_settings = st.fixed_dictionaries(
    {},
    optional={
        "bias": st.sampled_from(["substrings", "subsequences", "itemsets"]),
        "report": st.sampled_from(["all", "closed", "maximal"]),
        "min_length": st.integers(1, 3),
        "min_support": st.integers(1, 3),
        "window": st.integers(1, 6),
    },
)


@given(st.lists(st.tuples(documents, changes_of_settings), max_size=4))
def test_a_bias_follows_every_change_of_settings(steps):
    settings = {"bias": "substrings", "min_support": 2, "window": 6}
    miner, window = motifd.Miner(**settings), []
    for batch, change in steps:
        miner.add(batch)
        miner.set(**change)
        window = (window + batch)[-settings["window"] :]
        settings |= change
        window = window[-settings["window"] :]
        assert miner.patterns() == motifd.mine(window, **settings)


def test_a_bias_that_cannot_match_these_tokens_says_so():
    with pytest.warns(UserWarning, match=r'expects "\(".*--tokens'):
        assert motifd.mine(["(a(b))"] * 2, bias="subtrees") == []


def test_a_frame_in_and_a_frame_out():
    calls = pandas.DataFrame({"caller": [1, 2, 1, 2], "result": ["busy", "busy", "ok", "ok"]})
    frame = motifd.mine(calls, key="caller", symbols="result").to_pandas()
    assert frame[["pattern", "support"]].to_numpy().tolist() == [[("busy", "ok"), 2]]
