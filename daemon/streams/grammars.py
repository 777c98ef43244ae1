"""The frequent grammars of a corpus."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from motifd.daemon.settings import BiasSource, Settings
from motifd.daemon.streams.corpus import Corpus, Span
from motifd.kernels import grammar
from motifd.kernels.arrays import Int64s, Snapshot
from motifd.kernels.patterns import Changes, Patterns


def read_bias(source: BiasSource, settings: Settings) -> grammar.Bias:
    text = grammar.preset_source(source.name) if source.text is None else source.text
    parameters = {} if settings.max_gap is None else {"max_gap": settings.max_gap}
    return grammar.parse_bias(text, name=source.name, parameters=parameters)


def read_biases(settings: Settings) -> list[grammar.Bias]:
    return [read_bias(source, settings) for source in settings.bias]


def misfit(corpus: Corpus, bias: grammar.Bias) -> str | None:
    """Why the bias could find nothing in these tokens at any threshold, if that is plain."""
    return grammar.misfit(bias, corpus.tokenizer.vocabulary.spell(corpus.tokens)[0])


def plan_mining(
    corpus: Corpus, bias: grammar.Bias, settings: Settings, *, productions: bool = False
) -> Callable[[], Patterns]:
    """The work of mining the whole window afresh. It may run on another thread."""
    names, tokens = corpus.tokenizer.vocabulary.spell(corpus.tokens)
    delta = corpus.since()._replace(tokens=tokens)
    threshold = settings.threshold(corpus.sequences.count)
    return lambda: grammar.mine(
        bias,
        delta,
        names,
        threshold,
        report=settings.report,
        min_length=settings.min_length,
        productions=productions,
    )


class Goal(NamedTuple):
    """All that a bias's result depends on, as a stream moves."""

    span: Span = Span()
    threshold: int = 0
    spelling: int = 0


class BiasMiner:
    """Keeps one bias's grammars up to date. It may lag, and then catches up in one step."""

    def __init__(self, corpus: Corpus, bias: grammar.Bias, settings: Settings) -> None:
        self.bias = bias
        self.reached = Goal()
        self.told: Patterns | None = None
        """The result that listeners hold, if it is not this miner's. Changes start from it."""
        self._corpus = corpus
        self._new_miner = partial(
            grammar.GrammarMiner, bias, report=settings.report, min_length=settings.min_length
        )
        self._miner = self._new_miner()

    def __len__(self) -> int:
        return len(self._miner)

    @property
    def nbytes(self) -> int:
        return self._miner.nbytes

    @property
    def goal(self) -> Goal:
        corpus = self._corpus
        return Goal(corpus.span, corpus.settings.threshold(corpus.sequences.count), corpus.spelling)

    def plan(self) -> Callable[[], Changes]:
        """The work of catching up. It may run on another thread while the corpus moves on."""
        goal, seen, previous = self.goal, self.reached.span, self._miner
        if goal.spelling != self.reached.spelling:  # sets and ids follow a token's text
            self._miner, seen = self._new_miner(), Span()
        delta = self._corpus.since(seen)
        spelt, places = self._corpus.tokenizer.vocabulary.spell(delta.tokens)

        def catch_up() -> Changes:
            tokens = np.empty(len(spelt), np.uint32)
            tokens[places] = delta.tokens
            names = dict(zip(tokens.tolist(), spelt, strict=True))
            changes = self._miner.update(delta, names, goal.threshold)
            if self.told is None and self._miner is not previous:
                self.told = previous.patterns()
            if self.told is not None:
                changes = Changes.between(self.told, self._miner.patterns())
            self.reached, self.told = goal, None
            return changes

        return catch_up

    def cancel(self) -> None:
        """Make the work in hand raise soon."""
        self._miner.cancel()

    def forget(self, told: Patterns) -> None:
        """Start afresh, as a miner must after its work has raised."""
        self._miner, self.reached, self.told = self._new_miner(), Goal(), told

    def patterns(self, top: int | None = None) -> Patterns:
        return self._miner.patterns().top(top)

    def with_productions(self, patterns: Patterns) -> Patterns:
        return replace(patterns, productions=self._miner.productions(patterns.ids))

    def find(self, pattern: list[str]) -> tuple[int, Int64s]:
        """A grammar's support, and the numbers of the records of the sequences behind it."""
        support, indexes = self._miner.find(pattern)
        return support, indexes + self.reached.span.first

    def save(self) -> Snapshot:
        return self._miner.save()

    def restore(self, snapshot: Snapshot) -> None:
        """The snapshot must be as old as the corpus."""
        self._miner.restore(snapshot)
        self.reached = self.goal
