"""A channel's history as it is stored: marks, their index, and a catalogue of the patterns.

A mark is every pattern's support at one moment. Marks thin out with age, so their number grows
only with the logarithm of the time covered, up to a limit. Times are those of the stream's clock.
"""

from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from motifd.kernels.arrays import Int64s, UInt64s
from motifd.kernels.patterns import NO_PATTERNS, Patterns
from motifd.store import View, Writes

MOST_MARKS, FEWEST_MARKS = 64, 6
MARK_BYTES = 32 << 20  # for all the marks of a channel
PATTERN_BYTES = 12  # an id and a support
PRECISION = 6  # a mark goes once its neighbours are closer than a sixth of their age
FEWEST_GONE = 2000  # the catalogue keeps this many patterns that have gone, or as many as stand
STANDING = -1


class Index(msgspec.Struct):
    revision: int = 0
    """That of the last mark."""
    offset: int = 0
    """The stream's clock less the wall clock."""
    times: list[int] = []
    sizes: list[int] = []
    """Each mark's number of patterns."""


class Catalogue(NamedTuple):
    """The patterns of the last mark, and some that have gone."""

    patterns: Patterns = NO_PATTERNS
    first_seen: Int64s = np.empty(0, np.int64)
    last_seen: Int64s = np.empty(0, np.int64)
    gone: Int64s = np.empty(0, np.int64)
    """When each left the result, or STANDING."""

    @classmethod
    def from_columns(cls, columns: list[Any]) -> Self:
        times = (np.frombuffer(column, "<i8") for column in columns[1:])
        return cls(Patterns.from_columns(columns[0]), *times)

    def to_columns(self) -> list[Any]:
        return [self.patterns.to_columns(), *(times.astype("<i8").tobytes() for times in self[1:])]

    def rows_of(self, ids: UInt64s) -> Int64s:
        """-1 for an id that it lacks."""
        order = np.argsort(self.patterns.ids)
        return look_up(self.patterns.ids[order], order, ids, -1)

    def after(self, result: Patterns, time: int, oldest: int) -> "Catalogue":
        """A pattern is seen when its support grows, and cannot be older than the window."""
        rows = self.rows_of(result.ids)
        known, old = rows >= 0, rows[rows >= 0]
        first_seen, last_seen = np.full((2, len(result)), time)
        first_seen[known] = self.first_seen[old]
        grew = result.supports[known] > self.patterns.supports[old]
        last_seen[known] = np.where(grew, time, np.maximum(self.last_seen[old], oldest))
        gone = np.where(self.gone == STANDING, time, self.gone)
        kept = np.delete(np.arange(len(gone)), old)
        if len(kept) > (room := max(FEWEST_GONE, len(result))):  # the long-lived, and the recent
            merits = (gone[kept] - self.first_seen[kept] + 1) / (time - gone[kept] + 1)
            kept = kept[np.argpartition(-merits, room)[:room]]
        return Catalogue(
            Patterns.joined([self.patterns.take(kept), result]),
            np.concatenate([self.first_seen[kept], first_seen]),
            np.concatenate([self.last_seen[kept], last_seen]),
            np.concatenate([gone[kept], np.full(len(result), STANDING)]),
        )


class Mark(NamedTuple):
    ids: UInt64s = np.empty(0, np.uint64)
    """In rising order."""
    supports: Int64s = np.empty(0, np.int64)

    @classmethod
    def of(cls, result: Patterns) -> Self:
        order = np.argsort(result.ids)
        return cls(result.ids[order], result.supports[order])

    def supports_of(self, ids: UInt64s) -> Int64s:
        return look_up(self.ids, self.supports, ids, 0)


class Past:
    """One channel's history, as a view of the store has it."""

    def __init__(self, view: View, stream: str, channel: str) -> None:
        self._view, self._where = view, (stream, channel)
        self.index = msgspec.convert(view.history(*self._where, "index") or {}, Index)

    def catalogue(self) -> Catalogue:
        columns = self._view.history(*self._where, "catalogue")
        return Catalogue.from_columns(columns) if columns else Catalogue()

    def mark(self, time: int) -> Mark:
        ids, supports = self._view.history(*self._where, str(time))
        return Mark(np.frombuffer(ids, "<u8"), np.frombuffer(supports, "<u4").astype(np.int64))

    def extend(
        self, result: Patterns, latest: Index, time: int, oldest: int, writes: Writes
    ) -> None:
        """Add a mark. `latest` has the revision and the offset, `oldest` the window's start."""
        old = self.index
        time = max([time, *(last + 1 for last in old.times[-1:])])
        times, sizes = [*old.times, time], [*old.sizes, len(result)]
        while (place := _needless(times, sizes)) is not None:
            writes.history(*self._where, str(times.pop(place)), None)
            del sizes[place]
        catalogue = self.catalogue().after(result, time, min(oldest, time))
        ids, supports = Mark.of(result)
        mark = ids.astype("<u8").tobytes(), supports.astype("<u4").tobytes()
        writes.history(*self._where, str(time), mark)
        writes.history(*self._where, "catalogue", catalogue.to_columns())
        writes.history(
            *self._where, "index", msgspec.structs.replace(latest, times=times, sizes=sizes)
        )


def look_up(sorted_ids: UInt64s, values: Int64s, ids: UInt64s, default: int) -> Int64s:
    if not len(sorted_ids):
        return np.full(len(ids), default)
    order = np.argsort(ids)  # a search in rising order stays in the cache
    places = np.empty_like(order)
    places[order] = np.minimum(sorted_ids.searchsorted(ids[order]), len(sorted_ids) - 1)
    return np.where(sorted_ids[places] == ids, values[places], default)


def _needless(times: list[int], sizes: list[int]) -> int | None:
    """The mark whose loss would blur the past least, if it can or must go."""
    blurs = {
        place: (times[place + 1] - times[place - 1]) / (times[-1] - times[place + 1] + 1)
        for place in range(1, len(times) - 1)
    }
    if not blurs:
        return None
    place = min(blurs, key=blurs.__getitem__)
    too_large = sum(sizes) * PATTERN_BYTES > MARK_BYTES and len(times) > FEWEST_MARKS
    return place if too_large or len(times) > MOST_MARKS or blurs[place] < 1 / PRECISION else None
