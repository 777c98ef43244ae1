"""A result as the page lists it: searched, sorted and cut into pages, away from the engine."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from motifd.daemon.settings import Settings
from motifd.daemon.streams.phrases import containing
from motifd.kernels.arrays import Flags, Int64s
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Changes, Pattern, Patterns
from motifd.store import Revision, View

Order: TypeAlias = Literal["support", "length", "pattern"]

TOKENS_COMPARED = 12  # when sorting by pattern
SEARCH_WORDS = 8


class Arrears(NamedTuple):
    """What brings a copy of a result up to date. Quick to read; the work is in `applied_to`."""

    whole: Revision | None
    journal: list[Revision]

    @classmethod
    def read(cls, view: View, stream: str, channel: str, held: int | None) -> "Arrears":
        """`held` is the copy's revision. A checkpoint may have cut the journal past it."""
        if held is not None:
            journal = list(view.journal(stream, channel, held))
            if journal and journal[0].number == held + 1:
                return cls(None, journal)
        whole = view.patterns(stream, channel)
        return cls(whole, list(view.journal(stream, channel, whole.number)))

    def applied_to(self, held: Patterns) -> Patterns:
        start = Patterns.from_columns(self.whole.columns) if self.whole else held
        return start.after([Changes.from_columns(each.columns) for each in self.journal])


@dataclass
class Table:
    patterns: Patterns
    revision: int
    settings: Settings
    bias: str | None
    _orders: dict[Order, Int64s] = field(default_factory=dict)
    _searched: tuple[str, Flags] | None = None

    def rows(self, search: str, order: Order, *, reverse: bool) -> Int64s:
        if order not in self._orders:
            self._orders[order] = self._sorted(order)
        rows = self._orders[order]
        if search := search.strip():
            if self._searched is None or self._searched[0] != search:
                self._searched = search, self._matching(search)
            rows = rows[self._searched[1][rows]]
        return rows[::-1] if reverse else rows

    def with_id(self, id_: str) -> Pattern | None:
        return next(iter(self.patterns.where(self.patterns.ids == int(id_, 16))), None)

    def _sorted(self, order: Order) -> Int64s:
        ranking = self.patterns.ranking
        if order == "support":
            return ranking
        keys = -self.patterns.lengths if order == "length" else self._spellings()
        return ranking[np.argsort(keys[ranking], kind="stable")]

    def _spellings(self) -> Int64s:
        """For each pattern, bytes that compare as its first tokens do."""
        patterns = self.patterns
        folded = [name.casefold() for name in patterns.names]
        ranks = np.empty(len(folded), np.uint32)
        ranks[sorted(range(len(folded)), key=folded.__getitem__)] = np.arange(1, len(folded) + 1)
        keys = np.zeros((len(patterns), TOKENS_COMPARED), ">u4")
        starts = patterns.ends - patterns.lengths
        for place in range(TOKENS_COMPARED):
            rows = np.flatnonzero(patterns.lengths > place)
            keys[rows, place] = ranks[patterns.tokens[starts[rows] + place]]
        return keys.view(f"S{4 * TOKENS_COMPARED}").ravel()

    def _matching(self, search: str) -> Flags:
        """Each word is part of a token, so that half a word finds something while it is typed."""
        patterns = self.patterns
        folded = [name.casefold() for name in patterns.names]
        matches = np.ones(len(patterns), np.bool_)
        for word in search.casefold().split()[:SEARCH_WORDS]:
            fits = np.array([word in name for name in folded], np.bool_)
            holds = np.zeros(len(patterns), np.bool_)
            holds[patterns.ends.searchsorted(np.flatnonzero(fits[patterns.tokens]), "right")] = True
            matches &= holds
        if not matches.any():  # it may be a pasted line, or a script without spaces
            with suppress(MotifdError):
                found = containing(patterns, search, self.settings, adjacent=self.bias is None)
                matches = np.isin(patterns.ids, found.ids)
        return matches
