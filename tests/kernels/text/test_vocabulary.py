"""The vocabulary, against a counter of references."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.kernels.text import Tokenizer
from tests.kernels.text.spelling import restarted, spelt

WORDS = st.text("ab", min_size=1, max_size=6) | st.text("aé", min_size=7, max_size=20)
STEPS = st.lists(
    st.lists(WORDS, max_size=30) | st.sampled_from(["release", "restart"]), max_size=40
)


def mix(value):
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31


def seed(length):
    return (length + 1) * 0x9E3779B97F4A7C15 % 2**64


def token_hash(text):
    data = text.encode()
    state = seed(len(data))
    for start in range(0, len(data) or 1, 8):
        state = mix(state ^ int.from_bytes(data[start : start + 8], "little"))
    return state


def run_hash(texts):
    state = mix(seed(len(texts)))
    for text in texts:
        state = mix((state + token_hash(text)) % 2**64)
    return state


@given(STEPS)
def test_tokens_live_exactly_as_long_as_their_references(steps):
    tokenizer, window, held, most = Tokenizer("split"), [], Counter(), 0
    for step in steps:
        if step == "restart":
            tokenizer = restarted(tokenizer, "split")
        elif step != "release":
            window.append((step, *tokenizer.encode([" ".join(step)])))
            held += Counter(step)
        elif window:
            words, tokens, _ = window.pop(0)
            tokenizer.release(tokens)
            held -= Counter(words)
            assert all((tokenizer.lookup(word) is None) == (word not in held) for word in words)
        most = max(most, len(held))
        assert (len(tokenizer.vocabulary), tokenizer.vocabulary.id_limit) == (len(held), most)
        for words, tokens, lengths in window:
            assert spelt(tokenizer, tokens, lengths) == [words]
            assert tokenizer.lookup_symbols(words).tolist() == tokens.tolist()


@given(st.lists(st.lists(st.text(max_size=20), max_size=4), max_size=5))
def test_hashes_never_change(rows):
    """Subscribers and stores hold ids, so this definition is fixed for good."""
    tokenizer = Tokenizer("words")
    tokens, lengths = tokenizer.encode_symbols(rows)
    expected = [token_hash(text) for row in rows for text in row]
    assert tokenizer.vocabulary.hashes(tokens).tolist() == expected
    ids = tokenizer.vocabulary.hash_runs(tokens, np.cumsum(lengths, dtype=np.int64))
    assert ids.tolist() == [run_hash(row) for row in rows]


def test_memory_levels_off_under_a_window():
    tokenizer, window, sizes = Tokenizer("split"), [], []
    for batch in range(200):
        window.append(tokenizer.encode([f"request-{batch:03}-{n:03}" for n in range(500)])[0])
        if len(window) > 10:
            tokenizer.release(window.pop(0))
        sizes.append(tokenizer.nbytes)
    assert max(sizes[100:]) <= 1.1 * max(sizes[:40])


def test_ids_that_are_not_in_use_are_refused():
    tokenizer = Tokenizer("split")
    tokens, _ = tokenizer.encode(["a b"])
    vocabulary = tokenizer.vocabulary
    with pytest.raises(ValueError, match="must rise"):
        vocabulary.hash_runs(tokens, np.array([3]))
    with pytest.raises(ValueError, match="more often"):
        tokenizer.release(tokens[[0, 0]])
    for token in (0, 2):
        for use in (vocabulary.spell, vocabulary.hashes, tokenizer.release):
            with pytest.raises(ValueError, match="not in the vocabulary"):
                use(np.array([token], np.uint32))


@pytest.mark.parametrize("name", ["entries", "references", "text"])
def test_a_truncated_snapshot_is_refused(name):
    tokenizer = Tokenizer("split")
    tokenizer.encode(["a b"])
    snapshot = tokenizer.save()
    with pytest.raises(ValueError, match="saved vocabulary"):
        Tokenizer("split").restore(snapshot | {name: snapshot[name][:-1]})
