"""The one way in to every kind of tokenizer."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from motifd.kernels.arrays import Snapshot, UInt32s
from motifd.kernels.errors import MotifdError
from motifd.kernels.text.encoder import Encoder
from motifd.kernels.text.vocabulary import Vocabulary

KINDS = ("words", "split", "chars", "brackets", "log", "template")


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
        if kind in ("log", "template"):
            self._text = _log_encoder(kind, stop_words, masks)
        elif masks:
            raise MotifdError(f"masks do not apply to {kind} tokens: use log or template tokens")
        else:
            self._text = Encoder(kind, Vocabulary(), stop_words)
        self.vocabulary = self._text.vocabulary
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
        """The tokens of a phrase, or None if one is not in use. Nothing changes.

        For templates, each line of the phrase is a raw log line or a template's text.
        """
        return self._text.lookup([text])

    def lookup_symbols(self, row: Sequence[str]) -> UInt32s | None:
        return self._symbols.lookup(row)

    def take_respelled(self) -> UInt32s:
        """The ids of the templates whose text has changed since the last call."""
        return self.vocabulary.take_respelled()

    @property
    def nbytes(self) -> int:
        return self._text.nbytes

    def save(self) -> Snapshot:
        return self._text.save()

    def restore(self, snapshot: Snapshot) -> None:
        """Take over the state of a tokenizer with the same settings. This one must be new."""
        self._text.restore(snapshot)


def _log_encoder(kind: str, stop_words: Sequence[str], masks: Sequence[str]) -> Encoder:
    # Imported here, so that the other kinds start faster.
    from motifd.kernels.text.labels import LabelledVocabulary
    from motifd.kernels.text.logs import LogEncoder, TemplateEncoder
    from motifd.kernels.text.masks import Masks

    compiled = Masks(masks) if masks else None
    if kind == "log":
        return LogEncoder(Vocabulary(), stop_words, compiled)
    from motifd.kernels.text.learner import Learner

    return TemplateEncoder(LabelledVocabulary(), Learner(stop_words), compiled)
