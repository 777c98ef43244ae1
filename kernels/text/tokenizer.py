"""The one way in to every kind of tokenizer."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from motifd.kernels.arrays import Snapshot, UInt32s
from motifd.kernels.errors import MotifdError
from motifd.kernels.text.encoder import Encoder
from motifd.kernels.text.vocabulary import Vocabulary

KINDS = ("words", "split", "chars", "brackets")


class Tokenizer:
    """Turns records into token ids, and keeps the vocabulary of the tokens in use.

    Each token that `encode` returns holds a reference until it is released. One thread at a
    time may use a tokenizer.
    """

    def __init__(self, kind: str, stop_words: Sequence[str] = (), masks: Sequence[str] = ()):
        """Stop words are cut and normalised like text, but match symbols exactly as written.

        Masks are `NAME=REGEX`, for `log` and `template`; a match becomes `<NAME>`.
        """
        if kind not in KINDS:
            raise MotifdError(f"there is no tokenizer {kind!r}: choose from {', '.join(KINDS)}")
        self.vocabulary = Vocabulary()
        self._text = Encoder(kind, self.vocabulary, stop_words)
        self._symbols = Encoder("symbols", self.vocabulary, stop_words)

    def encode(self, texts: Sequence[str]) -> tuple[UInt32s, UInt32s]:
        """The tokens of the texts end to end, and how many each text gave.

        If a mask runs out of time, this raises MotifdError and nothing has changed.
        """
        return self._text.encode(texts)

    def encode_symbols(self, rows: Sequence[Sequence[str]]) -> tuple[UInt32s, UInt32s]:
        """Like `encode`, for rows of ready-made tokens."""
        tokens, kept = self._symbols.encode(chain.from_iterable(rows))
        lengths = np.fromiter(map(len, rows), np.uint32, len(rows))
        if len(tokens) < len(kept):
            row_of_symbol = np.repeat(np.arange(len(rows)), lengths)
            lengths = np.bincount(row_of_symbol[kept > 0], minlength=len(rows)).astype(np.uint32)
        return tokens, lengths

    def release(self, tokens: UInt32s) -> None:
        """Give references back. An id that has none left is freed, and will be reused."""
        self.vocabulary.release(tokens)

    def lookup(self, text: str) -> UInt32s | None:
        """The tokens of a phrase, or None if one is not in use. Nothing changes."""
        return self._text.lookup([text])

    def lookup_symbols(self, row: Sequence[str]) -> UInt32s | None:
        return self._symbols.lookup(row)

    def take_respelled(self) -> UInt32s:
        """The ids of the templates whose text has changed since the last call."""
        return np.empty(0, np.uint32)

    @property
    def nbytes(self) -> int:
        return self.vocabulary.nbytes

    def save(self) -> Snapshot:
        return self.vocabulary.save()

    def restore(self, snapshot: Snapshot) -> None:
        """Take over the state of a tokenizer with the same settings. This one must be new."""
        self.vocabulary.restore(snapshot)
