"""A stream's own time, in microseconds since 1970.

The clock is the newest accepted record time plus, when live, the wall time since that record
came. A late record never turns it back.

A time that leaps past the window, or into the future, is doubted, and accepted only if the next
record leaps too. Until then the clock follows a leap that a silence could explain, and no other.
"""

import time

import numpy as np

from motifd.daemon.streams.column import Column
from motifd.kernels.arrays import Int64s, Snapshot

SECOND = 10**6
DAY = 24 * 3600 * SECOND
SKEW = 300 * SECOND  # the most that a sender's clock may run ahead of ours without raising doubt
LONG_SILENCE = 31 * DAY
NEVER = 366 * DAY  # no number of records can make a time this far in the future true
UNSET = -(1 << 62)
STATE = ("_start", "_newest", "_newest_arrival", "_doubted", "_lead", "_second")


def now() -> int:
    return time.time_ns() // 1000


class Clock:
    def __init__(self) -> None:
        self._stamps = Column(np.int64)  # when each record counts as having come; never falls
        self._start = self._newest = self._newest_arrival = UNSET
        self._doubted = UNSET  # the time of the last record, if that was doubted
        self._lead = 0  # how far the clock follows that time meanwhile
        self._second = UNSET  # the time of the second record, which the third may need

    @property
    def nbytes(self) -> int:
        return self._stamps.nbytes

    def read(self, wall_time: int | None) -> int:
        """The stream's time. Without a wall time, the stream is not live."""
        since = 0 if wall_time is None else max(0, wall_time - self._newest_arrival)
        if wall_time is None and self._lead:
            return self._doubted
        return self._newest + since + self._lead

    def add_untimed(self, count: int, arrival: int) -> None:
        self._newest = self._newest_arrival = max(self._newest, arrival)
        self._stamps.add(count, self._newest)

    def add(self, times: Int64s, arrival: int, window: int) -> None:
        first = self._stamps.next
        self._stamps.extend(times)
        stamps = self._stamps.view(max(first - 1, self._stamps.first))
        step, skew = window or LONG_SILENCE, _skew(window)
        newest, doubting, future = self._newest, self._doubted != UNSET, arrival + skew
        for number, moment in enumerate(times.tolist(), first):
            if doubting or number < 3 or moment - newest > (skew if moment > future else step):
                self._accept(newest, arrival)
                self._judge(number, moment, arrival, window)
                newest, doubting = self._newest, self._doubted != UNSET
            elif moment > newest:
                newest = moment
        self._accept(newest, arrival)
        np.maximum.accumulate(stamps, out=stamps)

    def first_after(self, moment: int) -> int:
        """The number of the first record that counts as having come after `moment`."""
        return self._stamps.first + int(self._stamps.view().searchsorted(moment, "right"))

    def stamps(self, start: int) -> Int64s:
        """When each record from `start` on counts as having come."""
        return self._stamps.view(start)

    def drop_before(self, number: int) -> None:
        self._stamps.drop_before(number)

    def renumber(self, by: int) -> None:
        self._stamps.renumber(by)

    def save(self) -> Snapshot:
        state = [getattr(self, name) for name in STATE]
        return self._stamps.save("stamps") | {"clock": np.array(state, np.int64)}

    def restore(self, snapshot: Snapshot) -> None:
        self._stamps.restore("stamps", snapshot)
        for name, value in zip(STATE, snapshot["clock"].tolist(), strict=True):
            setattr(self, name, value)

    def _accept(self, moment: int, arrival: int) -> None:
        if moment > self._newest:
            self._newest, self._newest_arrival = moment, arrival

    def _judge(self, number: int, moment: int, arrival: int, window: int) -> None:
        doubted, self._doubted, self._lead = self._doubted, UNSET, 0
        if number < 3:
            self._settle_start(number, moment, arrival, window)
        clock, skew = self.read(arrival), _skew(window)
        into_the_future = clock <= arrival + skew < moment and moment > clock + skew
        leaps = into_the_future or moment - clock > (window or LONG_SILENCE)
        if doubted != UNSET:
            agreed = min(doubted, moment)
            if leaps and agreed < max(arrival, self._newest) + NEVER:
                self._restamp(number - 1, number, agreed)
                self._accept(agreed, arrival)
                return self._judge(number, moment, arrival, window)
            self._restamp(number - 1, number, clock)
        if not leaps:
            return self._accept(moment, arrival)
        self._doubted = moment
        if not into_the_future and moment - clock <= max(LONG_SILENCE, clock - self._start):
            self._lead = moment - clock
        self._restamp(number, number + 1, clock + self._lead)

    def _settle_start(self, number: int, moment: int, arrival: int, window: int) -> None:
        """The first time has nothing to leap from, so the next two can outvote it."""
        if number == 0:
            self._start = self._newest = moment
            self._newest_arrival = arrival
        elif number == 1:
            self._second = moment
        elif self._start - (later := max(self._second, moment)) > (window or LONG_SILENCE):
            self._start = self._newest = later
            self._newest_arrival = arrival
            self._restamp(0, number, later)

    def _restamp(self, start: int, stop: int, moment: int) -> None:
        self._stamps.view(max(start, self._stamps.first), max(stop, self._stamps.first))[:] = moment


def _skew(window: int) -> int:
    """A sender that is ahead by less than this costs the window a tenth at most."""
    return min(SKEW, max(SECOND, window // 10)) if window else SKEW
