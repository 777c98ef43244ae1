"""A first-in, first-out array."""

from copy import copy
from typing import Any, Self

import numpy as np

from motifd.kernels.arrays import Snapshot

Array = np.ndarray[Any, Any]


class Column:
    """Holds the items numbered from `first` up to `next`. An item keeps its number for ever.

    Room is never reused in place, so a view stays good while the column moves on.
    """

    def __init__(self, dtype: type[np.generic]) -> None:
        self.first = self.next = 0
        self._items: Array = np.empty(0, dtype)
        self._origin = 0  # the number of _items[0]

    @property
    def nbytes(self) -> int:
        return self.view().nbytes

    def view(self, start: int | None = None, stop: int | None = None) -> Array:
        start = self.first if start is None else start
        stop = self.next if stop is None else stop
        return self._items[start - self._origin : stop - self._origin]

    def extend(self, items: Array) -> None:
        self.add(len(items), items)

    def add(self, count: int, items: Array | int) -> None:
        """Append that many items, or that many of one."""
        start = self.next - self._origin
        if start + count > len(self._items):
            held = self.view()
            self._items = np.empty((len(held) + count) * 5 // 4, held.dtype)
            self._items[: len(held)] = held
            self._origin, start = self.first, len(held)
        self._items[start : start + count] = items
        self.next += count

    def drop_before(self, number: int) -> Array:
        """Returns what was dropped."""
        dropped = self.view(stop=number)
        self.first = number
        return dropped

    def renumber(self, by: int) -> None:
        self.first, self.next, self._origin = self.first + by, self.next + by, self._origin + by

    def before(self, number: int) -> Self:
        """The column as it was, for reading only."""
        past = copy(self)
        past.next = number
        return past

    def save(self, name: str) -> Snapshot:
        return {name: self.view(), f"{name}.first": np.array([self.first], np.int64)}

    def restore(self, name: str, snapshot: Snapshot) -> None:
        self._items = snapshot[name]
        self.first = self._origin = int(snapshot[f"{name}.first"][0])
        self.next = self.first + len(self._items)
