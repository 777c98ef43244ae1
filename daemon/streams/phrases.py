"""Turning what a person types into the tokens of a stream."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from motifd.daemon.settings import Settings
from motifd.daemon.streams.corpus import Corpus
from motifd.kernels.arrays import Flags, UInt32s
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Patterns
from motifd.kernels.text import Tokenizer

SEPARATOR = re.compile(r"\n| → ")  # as a table shows between tokens that hold spaces
SYMBOL_WORDS = 16  # a longer symbol needs separators round it


class Phrase(NamedTuple):
    names: list[str]
    tokens: UInt32s | None
    """None if the window lacks one of them."""


def spell_phrase(text: str, settings: Settings, corpus: Corpus) -> Phrase:
    tokenizer = corpus.tokenizer

    def is_known(symbol: str) -> bool:
        return tokenizer.lookup_symbols([symbol]) is not None

    if settings.symbols:
        names = _symbols(text, is_known)
        return Phrase(_some(names, text), tokenizer.lookup_symbols(names))
    if settings.tokens == "template":
        names = SEPARATOR.split(text.strip())
        found = [tokens for line in names if (tokens := tokenizer.lookup(line)) is not None]
        tokens = np.concatenate(found) if len(found) == len(names) else None
    else:
        names, tokens = _cut(text, settings), tokenizer.lookup(text)
        if tokens is None:  # the records may have come as ready tokens
            tokens = tokenizer.lookup_symbols(_symbols(text, is_known))
    if tokens is not None:
        spelt, places = tokenizer.vocabulary.spell(tokens)
        names = [spelt[place] for place in places.tolist()]
    return Phrase(_some(names, text), tokens)


def containing(patterns: Patterns, text: str, settings: Settings, *, adjacent: bool) -> Patterns:
    """Those that hold the text's tokens: in a row, or anywhere if not `adjacent`.

    Templates and symbols can be whole phrases, so there it is enough that one holds the words.
    """
    whole_phrases = bool(settings.symbols) or settings.tokens == "template"
    readings = [_some(_symbols(text, set(patterns.names).__contains__), text)]
    if not whole_phrases and (words := _cut(text, settings)) not in ([], *readings):
        readings.append(words)
    holds = np.zeros(len(patterns), np.bool_)
    for reading in readings:
        steps = [np.array([name == word for name in patterns.names]) for word in reading]
        holds |= _holding(patterns, steps, adjacent)
    if whole_phrases:
        inside = re.compile(rf"(?<!\w){re.escape(text.strip())}(?!\w)", re.IGNORECASE)
        holds |= _holding(patterns, [np.array([bool(inside.search(n)) for n in patterns.names])])
    return patterns.where(holds)


def _holding(patterns: Patterns, steps: list[Flags], adjacent: bool = True) -> Flags:
    """Each step says which names will do for one token of the phrase."""
    holds = np.zeros(len(patterns), np.bool_)
    if not len(patterns.tokens):
        return holds
    if not adjacent:
        each: Flags = np.all([_holding(patterns, [step]) for step in steps], axis=0)
        return each
    starts = np.flatnonzero(steps[0][patterns.tokens])
    rows = patterns.ends.searchsorted(starts, "right")
    fits = starts + len(steps) <= patterns.ends[rows]
    for offset, step in enumerate(steps):
        starts, rows = starts[fits], rows[fits]
        fits = step[patterns.tokens[starts + offset]]
    holds[rows[fits]] = True
    return holds


def _cut(text: str, settings: Settings) -> list[str]:
    scratch = Tokenizer(settings.tokens, settings.stop_words, settings.masks)
    names, places = scratch.vocabulary.spell(scratch.encode([text])[0])
    return [names[place] for place in places.tolist()]


def _symbols(text: str, is_known: Callable[[str], bool]) -> list[str]:
    """A symbol can hold spaces, so take the longest known one each time."""
    symbols = []
    for piece in SEPARATOR.split(text.strip()):
        words = [piece] if is_known(piece) else piece.split()
        start = 0
        while start < len(words):
            ends = range(min(len(words), start + SYMBOL_WORDS), start, -1)
            end = next((e for e in ends if is_known(" ".join(words[start:e]))), start + 1)
            symbols.append(" ".join(words[start:end]))
            start = end
    return symbols


def _some(names: list[str], text: str) -> list[str]:
    if not names:
        raise MotifdError(f"{text[:60]!r} has no tokens in this stream: give a word to look for")
    return names
