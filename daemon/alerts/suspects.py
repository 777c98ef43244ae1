"""Picking the few grammars that are worth a close look."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from motifd.daemon.streams.corpus import Span
from motifd.kernels.arrays import Int64s
from motifd.kernels.patterns import NO_PATTERNS, Pattern, Patterns

SUSPICIOUS = 3  # standard deviations


class Result(NamedTuple):
    """A bias's grammars at one moment."""

    patterns: Patterns = NO_PATTERNS
    span: Span = Span()
    threshold: int = 0


def suspects(last: Result, now: Result, hints: list[frozenset[str]]) -> Iterator[Pattern]:
    """Those that fit each hint's tokens, have just become frequent, or have moved most."""
    for tokens in hints:
        yield from _fitting(now.patterns, tokens) or _fitting(last.patterns, tokens)
    if not last.span.next:
        return
    fresh = now.patterns.where(~np.isin(now.patterns.ids, last.patterns.ids))
    yield from fresh.top(1)
    yield from _best(fresh, fresh.lengths * fresh.supports)
    gone = last.patterns.where(~np.isin(last.patterns.ids, now.patterns.ids))
    everything = Patterns.joined([now.patterns, gone])
    usual, gain = expected_and_gained(everything, last, now)
    deviations = (gain - usual) / np.sqrt(usual + 1)
    for signed in (deviations, -deviations):  # of near equals, the longer says more
        yield from _best(everything, (signed > SUSPICIOUS) * signed * (20 + everything.lengths))


def expected_and_gained(patterns: Patterns, last: Result, now: Result) -> tuple[Any, Any]:
    """The support that the new records would usually bring, and what they brought."""
    before = _supports_in(last, patterns)
    share = before / max(1, last.span.next - last.span.first)
    left = np.minimum(before, share * (now.span.first - last.span.first))
    came = now.span.next - max(last.span.next, now.span.first)
    return share * came, _supports_in(now, patterns) - before + left


def _supports_in(result: Result, patterns: Patterns) -> Int64s:
    """One that was not frequent is taken to have come close."""
    supports = np.full(len(patterns), max(1, result.threshold - 1))
    _, ours, theirs = np.intersect1d(patterns.ids, result.patterns.ids, True, True)
    supports[ours] = result.patterns.supports[theirs]
    return supports


def _best(patterns: Patterns, merits: Any) -> list[Pattern]:
    if not len(patterns) or merits.max() <= 0:
        return []
    return list(patterns.take(merits.argmax(keepdims=True)))


def _fitting(patterns: Patterns, tokens: frozenset[str]) -> list[Pattern]:
    """Of the grammars made of these tokens alone, the rarest, and then the longest."""
    foreign = np.array([name not in tokens for name in patterns.names], np.bool_)
    so_far = np.concatenate([[0], np.cumsum(foreign[patterns.tokens])])
    fits = (so_far[patterns.ends] == so_far[patterns.ends - patterns.lengths]) & (
        patterns.lengths > 0
    )
    return _best(patterns, fits * (1 + patterns.lengths / 100) / patterns.supports)
