"""Chooses between following a window's move and mining afresh. Both give the same results."""

from typing import TypeAlias

from motifd.kernels.grammar.engine import Corpus

Moved: TypeAlias = tuple[Corpus, Corpus]
"""The sequences that left, and those that came."""

_SMALL_MOVE = 3  # the window is at least this many times its size
_REST = 64  # updates to mine afresh, without counts, before following is tried again
_NOTICEABLE = 0.002  # seconds
_MEMORY = 4  # the most that savings count for, in minings


class Pacer:
    """Goes by sizes, and by the processor time that each way last took.

    Sizes cannot tell all: a few records may match nearly every grammar.
    """

    def __init__(self) -> None:
        self.window_size = 0
        """About how many tokens the distinct sequences have."""
        self._afresh_seconds = float("inf")
        self._saved = 0.0  # seconds, lately, by following: they pay for the odd costly move
        self._resting = 0

    def should_follow(self, moved: Moved) -> bool:
        size = moved[0].size + moved[1].size
        return size == 0 or (not self._resting and _SMALL_MOVE * size <= self.window_size)

    def should_keep_counts(self, moved: Moved | None) -> bool:
        """When mining afresh: whether a later move may well be followed."""
        if self._resting:
            return False
        return moved is None or moved[0].size == 0 or self.should_follow(moved)

    def followed(self, moved: Moved, seconds: float) -> None:
        self.window_size = max(0, self.window_size + moved[1].size - moved[0].size)
        # Mining that keeps no counts is about twice as fast as the mining that was timed.
        saving = max(self._afresh_seconds / 2, _NOTICEABLE) - seconds
        if moved[1].size:
            self._saved = min(self._saved + saving, _MEMORY * self._afresh_seconds)
        if self._saved < 0:
            self.rest()

    def mined(self, corpus: Corpus, seconds: float) -> None:
        self.window_size = corpus.size
        self._afresh_seconds = seconds
        self._saved = 0.0
        self._resting = max(0, self._resting - 1)

    def rest(self) -> None:
        self._resting = _REST
