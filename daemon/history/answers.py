"""Answers to the `history` and `diff` requests."""

from bisect import bisect_right
from typing import Any, NamedTuple, Self

import numpy as np

from motifd.daemon import requests
from motifd.daemon.history.marks import STANDING, Catalogue, Mark, Past
from motifd.daemon.protocol import timestamp
from motifd.daemon.requests import Answer
from motifd.daemon.settings import microseconds
from motifd.kernels.arrays import Int64s
from motifd.kernels.patterns import NO_PATTERNS, Patterns


def history(past: Past, request: requests.History) -> Answer:
    ids = np.array([int(id_, 16) for id_ in request.ids], np.uint64)
    catalogue, times = past.catalogue(), past.index.times
    series = [past.mark(time).supports_of(ids) for time in times]
    supports = np.array(series, np.int64).reshape(len(times), len(ids)).T.tolist()
    rows = zip(request.ids, catalogue.rows_of(ids).tolist(), supports, strict=True)
    return {
        "times": [timestamp(time) for time in times],
        "history": {
            id_: _seen(catalogue, row) | {"supports": each} for id_, row, each in rows if row >= 0
        },
    }


class Period(NamedTuple):
    """By the stream's clock."""

    since: int
    until: int

    @classmethod
    def ending(cls, until: int, request: requests.Diff) -> Self:
        return cls(max(0, until - microseconds(request.since, "since")), until)

    @classmethod
    def of(cls, past: Past, request: requests.Diff, wall_time: int) -> Self:
        return cls.ending(wall_time + past.index.offset, request)


class Then(NamedTuple):
    """An earlier result."""

    time: int
    mark: Mark
    named: Patterns
    """Holds the tokens of its patterns, so far as they are still known."""

    @classmethod
    def of(cls, result: Patterns, time: int) -> Self:
        return cls(time, Mark.of(result), result)


def recall(past: Past, period: Period) -> tuple[Catalogue, Then]:
    """The last mark at or before the start of the period. Before the first there was nothing."""
    catalogue, times = past.catalogue(), past.index.times
    if place := bisect_right(times, period.since):
        return catalogue, Then(times[place - 1], past.mark(times[place - 1]), catalogue.patterns)
    return catalogue, Then.of(NO_PATTERNS, period.since)


def diff(
    catalogue: Catalogue, then: Then, result: Patterns, period: Period, top: int | None
) -> Answer:
    (as_of, mark, named), now, until = then, Mark.of(result), timestamp(period.until)
    before = mark.supports_of(result.ids)
    went = named.where((mark.supports_of(named.ids) > 0) & (now.supports_of(named.ids) == 0))
    groups = {
        "came": result.where(before == 0),
        "went": went,
        "moved": result.where((before > 0) & (before != result.supports)),
    }
    totals = {name: len(patterns) for name, patterns in groups.items()}
    totals["went"] = len(mark.ids) - int(np.count_nonzero(before))  # some may have lost their name
    answer: Answer = {"since": timestamp(period.since), "as_of": timestamp(as_of), "until": until}
    for name, patterns in groups.items():
        supports = mark.supports_of(patterns.ids), now.supports_of(patterns.ids)
        answer[name] = _entries(patterns, *supports, catalogue, until, top)
    return answer | {"totals": totals}


def _entries(
    patterns: Patterns,
    before: Int64s,
    after: Int64s,
    catalogue: Catalogue,
    now: str,
    top: int | None,
) -> list[dict[str, Any]]:
    """The largest moves first. What the catalogue has yet to hear of was seen just now."""
    rows = np.lexsort((patterns.ids, -patterns.lengths, -np.abs(after - before)))[:top]
    chosen = patterns.take(rows)
    objects = {int(pattern.id, 16): pattern for pattern in chosen}
    columns = chosen.ids, before[rows], after[rows], catalogue.rows_of(chosen.ids)
    return [
        {"id": objects[id_].id, "pattern": objects[id_].pattern, "text": str(objects[id_])}
        | {"before": was, "support": support}
        | (
            _seen(catalogue, row)
            if row >= 0
            else {"first_seen": now, "last_seen": now, "gone": None}
        )
        for id_, was, support, row in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _seen(catalogue: Catalogue, row: int) -> dict[str, Any]:
    first, last, gone = (int(times[row]) for times in catalogue[1:])
    return {
        "first_seen": timestamp(first),
        "last_seen": timestamp(last),
        "gone": None if gone == STANDING else timestamp(gone),
    }
