import json
from dataclasses import replace
from itertools import pairwise

import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from motifd.kernels.patterns import Changes, Patterns, Style

words = st.sampled_from(
    ["a", "b", '"', "\\", "\n", "", "词", "a rather long token, longer than 16"]
)
results = st.dictionaries(st.lists(words, max_size=3).map(tuple), st.integers(1, 12), max_size=8)
IDS = {}


def columns(result):
    names = sorted({word for pattern in result for word in pattern})
    return Patterns(
        names,
        np.array([names.index(word) for pattern in result for word in pattern], np.uint32),
        np.cumsum([len(pattern) for pattern in result], dtype=np.int64),
        np.array(list(result.values()), np.int64),
        np.array([IDS.setdefault(pattern, len(IDS) << 50) for pattern in result], np.uint64),
    )


def plain(patterns):
    return {pattern.pattern: pattern.support for pattern in patterns}


@given(results, st.sampled_from(["plain", "capped", "style", "texts"]))
def test_json_says_what_the_objects_say(result, kind):
    extras = {
        "plain": {},
        "capped": {"max_length": 3},
        "style": {"style": Style('{"', " … ", "}")},
        "texts": {"texts": [*map(repr, result)], "productions": [[*p] for p in result]},
    }
    patterns = replace(columns(result), **extras[kind])
    expected = json.loads(msgspec.json.encode(list(patterns)))
    assert plain(patterns) == result
    assert json.loads(patterns.json_array()) == expected
    assert [json.loads(line) for line in b"".join(patterns.json_lines()).splitlines()] == expected
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(patterns.to_columns()))
    assert Patterns.from_columns(stored) == patterns


@given(results, st.integers(0, 9))
def test_top_is_the_start_of_the_ranking(result, count):
    ranked = list(columns(result))
    assert [p.support for p in ranked] == sorted(result.values(), reverse=True)
    assert list(columns(result).top(count)) == ranked[:count]


@given(st.lists(results, min_size=1, max_size=5))
def test_replaying_changes_gives_the_last_result(history):
    changes = []
    for old, new in pairwise(history):
        added, removed, updated = step = Changes.between(columns(old), columns(new))
        assert plain(added) == {p: new[p] for p in new.keys() - old.keys()}
        assert plain(removed) == {p: old[p] for p in old.keys() - new.keys()}
        assert plain(updated) == {p: new[p] for p in new.keys() & old.keys() if new[p] != old[p]}
        changes.append(step)
    assert plain(columns(history[0]).after(changes)) == history[-1]


def test_a_new_spelling_under_the_same_id_is_an_update():
    old = columns({("a",): 2, ("b",): 2})
    changes = Changes.between(old, replace(old, names=["a", "<*>"]))
    assert (changes.size, plain(changes.updated)) == (1, {("<*>",): 2})
