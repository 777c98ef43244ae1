"""The tokens that a miner has met, under numbers of its own.

The caller's ids are reused as tokens leave the window. These are not, so counts and results stay
meaningful from one update to the next. A miner starts a new vocabulary to forget old tokens.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from motifd.kernels.arrays import Int64s, UInt32s, UInt64s
from motifd.kernels.grammar.bias import Bias
from motifd.kernels.grammar.engine import hash_texts
from motifd.kernels.grammar.sets import membership


class Vocabulary:
    def __init__(self, bias: Bias) -> None:
        self.bias = bias
        self.names: list[str] = []
        self.numbers: dict[str, int] = {}
        self.hashes: UInt64s = np.empty(0, np.uint64)
        self.masks: UInt64s = np.empty(0, np.uint64)
        self.counts: Int64s = np.empty(0, np.int64)
        """How often each token is in the window."""
        self._in_order: list[int] = []
        self.learn(bias.literals)

    def learn(self, texts: Sequence[str]) -> list[int]:
        """The number of each text."""
        numbers = self.numbers
        if new := [text for text in dict.fromkeys(texts) if text not in numbers]:
            self.masks = np.concatenate([self.masks, membership(self.bias, new)])
            self.hashes = np.concatenate([self.hashes, hash_texts(new)])
            self.counts = np.concatenate([self.counts, np.zeros(len(new), np.int64)])
            numbers.update(zip(new, range(len(numbers), len(self.counts)), strict=True))
            self.names += new
        return [numbers[text] for text in texts]

    def admit(self, tokens: UInt32s, names: Mapping[int, str] | Sequence[str]) -> UInt32s:
        """Count the caller's tokens in, and return them under this vocabulary's numbers."""
        counts = np.bincount(tokens)
        ids = np.flatnonzero(counts)
        numbers = np.zeros(len(counts), np.uint32)
        numbers[ids] = self.learn([names[each] for each in ids.tolist()])
        np.add.at(self.counts, numbers[ids], counts[ids])
        return numbers.take(tokens)

    def release(self, tokens: UInt32s) -> None:
        self.counts -= np.bincount(tokens, minlength=len(self.counts))

    def is_present(self, text: str) -> bool:
        return text in self.numbers and bool(self.counts[self.numbers[text]])

    def present(self) -> UInt64s:
        """`masks`, but 0 for a token that is not in the window."""
        return self.masks * (self.counts > 0)

    def in_order(self) -> UInt32s:
        """All the tokens, sorted by their text."""
        if len(self._in_order) < len(self.names):
            self._in_order += range(len(self._in_order), len(self.names))
            self._in_order.sort(key=self.names.__getitem__)
        return np.array(self._in_order, np.uint32)

    @property
    def nbytes(self) -> int:
        return 160 * len(self.names)  # three arrays, a dictionary and a short string


class Members(Mapping[str, Sequence[str]]):
    """The tokens of each set at one moment, sorted. Listed only when asked for."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.masks = vocabulary.present()
        self._bits = vocabulary.bias.set_bits
        self._names = vocabulary.names
        self._listed: dict[str, list[str]] = {}

    def __getitem__(self, name: str) -> list[str]:
        if name not in self._listed:
            tokens = np.flatnonzero(self.masks & np.uint64(self._bits[name]))
            self._listed[name] = sorted(self._names[token] for token in tokens.tolist())
        return self._listed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bits)

    def __len__(self) -> int:
        return len(self._bits)

    def changed_since(self, old: "Members") -> int:
        """The bits of the sets that gained or lost a token. Both are of the same vocabulary."""
        changes = self.masks.copy()
        changes[: len(old.masks)] ^= old.masks
        return int(np.bitwise_or.reduce(changes))
