"""The maximal sequential patterns of a corpus."""

import numpy as np

from motifd.daemon.settings import Settings
from motifd.daemon.streams.corpus import Corpus, Span
from motifd.kernels import msp
from motifd.kernels.arrays import Int64s, Snapshot, UInt32s
from motifd.kernels.patterns import NO_CHANGES, NO_PATTERNS, Changes, Patterns


def mine_msps(corpus: Corpus, settings: Settings, *, live: bool) -> Patterns:
    """Mine the whole window afresh, and keep nothing."""
    longest = settings.longest(live=live)
    runs = msp.mine(
        corpus.since(),
        _threshold(corpus, settings),
        occurrences=settings.occurrences,
        max_length=longest,
        min_length=settings.min_length,
    )
    return _spelt(runs, corpus, longest)


class MspMiner:
    """Keeps the patterns up to date. It catches up before the corpus releases any token."""

    def __init__(self, corpus: Corpus, snapshot: Snapshot | None = None) -> None:
        """A snapshot must be as old as the corpus."""
        settings = corpus.settings
        self._corpus = corpus
        self._longest = settings.longest(live=True)
        self.threshold = 0
        self.told: Patterns | None = None
        """The result that listeners hold, if it is not this miner's. Changes start from it."""
        if snapshot is None:
            self._seen = Span()
            self._structure = msp.PairStructure(
                occurrences=settings.occurrences,
                max_length=self._longest,
                min_length=settings.min_length,
                linked=settings.linked,
            )
        else:
            self._seen = corpus.span
            self._structure = msp.PairStructure.restore(snapshot)

    def __len__(self) -> int:
        return len(self._structure)

    @property
    def nbytes(self) -> int:
        return self._structure.nbytes

    def catch_up(self) -> Changes:
        corpus = self._corpus
        threshold = _threshold(corpus, corpus.settings)
        if (corpus.span, threshold) == (self._seen, self.threshold) and self.told is None:
            return NO_CHANGES
        runs = self._structure.update(corpus.since(self._seen), threshold)
        self._seen, self.threshold = corpus.span, threshold
        respelled = corpus.take_respelled()
        if self.told is not None:
            told, self.told = self.told, None
            return Changes.between(told, self.patterns())
        changes = Changes(*(_spelt(each, corpus, self._longest) for each in runs))
        return self._with_respelled(changes, respelled) if len(respelled) else changes

    def patterns(self, top: int | None = None) -> Patterns:
        return _spelt(self._structure.patterns(top), self._corpus, self._longest).top(top)

    def find(self, phrase: UInt32s) -> tuple[int, int, Int64s]:
        """A phrase's support and occurrences, and the numbers of the records that hold it.

        The miner need not have caught up: one pass over the window costs far less than that.
        """
        corpus = self._corpus
        if self._seen == corpus.span:
            found = self._structure.find(phrase)
        else:
            found = msp.scan(corpus.since(), phrase, occurrences=corpus.settings.occurrences)
        support, occurrences, indexes = found
        return support, occurrences, indexes + corpus.span.first

    def save(self) -> Snapshot:
        return self._structure.save()

    def _with_respelled(self, changes: Changes, tokens: UInt32s) -> Changes:
        """A pattern is updated, too, when one of its templates has generalised."""
        runs = self._structure.patterns()
        rows = runs.ends.searchsorted(np.flatnonzero(np.isin(runs.tokens, tokens)), "right")
        holders = _spelt(runs, self._corpus, self._longest).take(np.unique(rows))
        mentioned = np.concatenate([changes.added.ids, changes.updated.ids])
        unmentioned = holders.where(~np.isin(holders.ids, mentioned))
        return changes._replace(updated=Patterns.joined([changes.updated, unmentioned]))


def _threshold(corpus: Corpus, settings: Settings) -> int:
    return settings.threshold(len(corpus) if settings.occurrences else corpus.sequences.count)


def _spelt(runs: msp.Runs, corpus: Corpus, longest: int | None) -> Patterns:
    if not len(runs.ends):
        return NO_PATTERNS
    vocabulary = corpus.tokenizer.vocabulary
    names, tokens = vocabulary.spell(runs.tokens)
    ids = vocabulary.hash_runs(runs.tokens, runs.ends)
    return Patterns(names, tokens, runs.ends, runs.supports, ids, max_length=longest)
