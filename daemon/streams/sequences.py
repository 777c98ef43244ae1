"""Which records form one sequence."""

from copy import copy
from typing import Self

import msgspec
import numpy as np

from motifd.daemon.settings import Settings
from motifd.daemon.streams.column import Column
from motifd.kernels.arrays import Int64s, Snapshot, UInt32s

KEY_CHARACTERS = 64
SPARE_KEYS = 1024  # ended keys are swept out once they outnumber the sequences by this many


class Sequences:
    """Links each record to the previous one of its sequence, and counts the sequences."""

    def __init__(self, settings: Settings) -> None:
        self.count = 0
        self._single = settings.single
        self._idle = settings.idle_microseconds
        self._links = Column(np.uint32)
        self._continued = Column(np.bool_)  # whether a later record links to this one
        self._times = Column(np.int64)  # kept only for `idle`
        self._last_of_key: dict[str | None, int] = {}

    @property
    def nbytes(self) -> int:
        columns = self._links.nbytes + self._continued.nbytes + self._times.nbytes
        return columns + 160 * len(self._last_of_key)

    @property
    def has_keys(self) -> bool:
        return bool(self._last_of_key)

    @property
    def keys(self) -> int:
        """About how many keys the window holds."""
        return min(self.count, len(self._last_of_key))

    def add(self, count: int, keys: list[str | None] | None, times: Int64s | int) -> None:
        first, start = self._links.first, self._links.next
        self._continued.add(count, False)
        if keys is None and not self._single:
            self._links.add(count, 0)
            self.count += count
            return
        numbers = np.arange(start, start + count)
        previous = numbers - 1 if keys is None else self._previous_of_keys(keys, start)
        linked = previous >= first
        if self._idle is not None:
            self._times.add(count, times)
            held = self._times.view()
            linked &= (
                abs(held[numbers - first] - held[np.maximum(previous - first, 0)]) <= self._idle
            )
        self._links.extend((numbers - previous) * linked)
        self._continued.view()[previous[linked] - first] = True
        self.count += count - int(np.count_nonzero(linked))

    def drop_before(self, number: int) -> None:
        self._links.drop_before(number)
        continued = self._continued.drop_before(number)
        self.count -= len(continued) - int(np.count_nonzero(continued))
        if self._idle is not None:
            self._times.drop_before(number)
        if len(self._last_of_key) > self.count + self.count // 2 + SPARE_KEYS:
            keys = self._last_of_key.items()
            self._last_of_key = {key: last for key, last in keys if last >= number}

    def links_from(self, start: int) -> UInt32s:
        """The links of the records from `start` on, less those that reach out of the window."""
        links: UInt32s = self._links.view(start)
        if not np.count_nonzero(links):
            return links
        reach = np.arange(len(links)) + (start - self._links.first)
        return np.where(links <= reach, links, np.uint32(0))

    def renumber(self, by: int) -> None:
        for column in (self._links, self._continued, self._times):
            column.renumber(by)
        self._last_of_key = {key: last + by for key, last in self._last_of_key.items()}

    def before(self, number: int) -> Self:
        """The links and the count as they were, for reading only."""
        past = copy(self)
        past._links = self._links.before(number)
        past.count = int(np.count_nonzero(past.links_from(self._links.first) == 0))
        return past

    def save(self) -> Snapshot:
        keys = np.frombuffer(msgspec.msgpack.encode(self._last_of_key), np.uint8)
        columns = self._links.save("links") | self._continued.save("continued")
        return columns | self._times.save("times") | {"keys": keys}

    def restore(self, snapshot: Snapshot) -> None:
        self._links.restore("links", snapshot)
        self._continued.restore("continued", snapshot)
        self._times.restore("times", snapshot)
        self._last_of_key = msgspec.msgpack.decode(snapshot["keys"].data)
        self.count = int(np.count_nonzero(~self._continued.view()))

    def _previous_of_keys(self, keys: list[str | None], start: int) -> Int64s:
        last_of_key = self._last_of_key
        previous = []
        if max(map(len, filter(None, keys)), default=0) > KEY_CHARACTERS:
            keys = [key and _shortened(key) for key in keys]
        for number, key in enumerate(keys, start):
            previous.append(last_of_key.get(key, -1))
            if key is not None:
                last_of_key[key] = number
        return np.array(previous, np.int64)


def _shortened(key: str) -> str:
    """A digest stands for a long key. It is longer than any key that stands for itself."""
    if len(key) <= KEY_CHARACTERS:
        return key
    import hashlib  # slow to import

    return "#" + hashlib.sha256(key.encode()).hexdigest()
