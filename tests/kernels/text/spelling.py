"""Tokens as text, for the tests to compare."""

from itertools import islice

from motifd.kernels.text import Tokenizer


def spelt(tokenizer, tokens, lengths):
    names, local = tokenizer.vocabulary.spell(tokens)
    assert len(set(names)) == len(names)
    assert lengths.sum() == len(tokens)
    texts = (names[index] for index in local.tolist())
    return [list(islice(texts, length)) for length in lengths.tolist()]


def tokens_of(kind, texts, **settings):
    tokenizer = Tokenizer(kind, **settings)
    return spelt(tokenizer, *tokenizer.encode(texts))


def restarted(tokenizer, kind):
    fresh = Tokenizer(kind)
    fresh.restore({name: array.copy() for name, array in tokenizer.save().items()})
    return fresh
