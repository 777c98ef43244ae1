"""A running stream's alerts and history. Both are committed with the turn that brought them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from motifd.daemon.alerts.grammars import GrammarLookout
from motifd.daemon.alerts.model import Alert
from motifd.daemon.history.marks import Index, Past
from motifd.daemon.limits import ALERTS
from motifd.daemon.protocol import timestamp
from motifd.daemon.streams.clock import now
from motifd.kernels.patterns import NO_CHANGES, Changes, Patterns
from motifd.store import MSPS

if TYPE_CHECKING:
    from motifd.daemon.engine.live import LiveStream, Surroundings

TIME_SHARE = 1 / 50  # of the engine's, for the marks of a channel or the reviews of a bias
DOUBTED_RECORDS = 2  # the stream's clock accepts a leap this many records late


class Pace:
    """Keeps a chore to once a second, and to its share of the time."""

    def __init__(self) -> None:
        self._next = 0.0

    @property
    def allows(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.thread_time()
        yield
        self._next = time.monotonic() + max(1, (time.thread_time() - start) / TIME_SHARE)


class Sentry:
    def __init__(self, live: "LiveStream", surroundings: "Surroundings") -> None:
        self._live, self._store, self._inbox = live, surroundings.store, surroundings.inbox
        self._announce = partial(surroundings.announcer.alert, live.head)
        self._started, self._told_before = now(), live.head.next
        self._grammars: dict[str, GrammarLookout] = {}
        self._paces: dict[tuple[str, str], Pace] = {}
        self._changed_at: dict[str, tuple[int, int]] = {}  # by the wall's clock and the stream's
        with self._store.read() as view:
            for name in live.head.channels.keys() & {MSPS, *live.stream.biases}:
                if Past(view, live.name, name).index.revision != live.head.channels[name].revision:
                    self.note_change(name, self._started)

    @property
    def has_chores(self) -> bool:
        owed = [*self._changed_at, *(name for name, each in self._grammars.items() if each.is_due)]
        runners = self._live.runners
        return any(name not in runners or not runners[name].failed for name in owed)

    def is_due(self, wall_time: int) -> bool:
        """Whether `settle` has something to do, though no record has come."""
        return bool(self._due_marks() or self._quiet(wall_time))

    def note_change(self, channel: str, wall_time: int) -> None:
        corpus = self._live.stream.corpus
        if corpus.span.next:
            self._changed_at[channel] = wall_time, corpus.clock.read(wall_time)

    def settle(self, wall_time: int) -> None:
        live = self._live
        self._follow_biases()
        for sighting in live.stored.take_sightings():
            if sighting.finding.span:
                self._tell(sighting.alert)
                for lookout in self._grammars.values():
                    lookout.hint(sighting)
            elif sighting.alert.kind != "silent" or not self._was_quiet(sighting.finding.record):
                self._tell(sighting.alert)
        if alert := self._quiet(wall_time):
            live.head.alerts.quiet_at = live.head.next
            self._tell(msgspec.structs.replace(alert, time=timestamp(wall_time)))
        for name, lookout in self._grammars.items():
            for alert in lookout.take_alerts(self._record):
                alert.bias = name
                self._tell(alert)
        for name in self._due_marks():
            with self._pace("mark", name).timed():
                self._mark(name)

    def plan_review(self, name: str) -> Callable[[], Changes] | None:
        """A job for a bias's runner, if one is due. The next `settle` tells what it found."""
        lookout, runner = self._grammars.get(name), self._live.runners[name]
        if not (lookout and lookout.miner is runner.miner):
            return None
        is_on = self._live.stream.settings.sensitivity != "off"
        if not (is_on and lookout.is_due and self._can("review", name)):
            return None
        review, pace = lookout.plan_review(), self._pace("review", name)

        def job() -> Changes:
            with pace.timed():
                review()
            return NO_CHANGES

        return job

    def _record(self, number: int) -> Any:
        with self._store.read() as view:
            return next(view.records(self._live.name, [number]))

    def _tell(self, alert: Alert) -> None:
        live, tally = self._live, self._live.head.alerts
        tally.total += 1
        tally.counts[alert.kind] = tally.counts.get(alert.kind, 0) + 1
        alert.stream, alert.number = live.name, tally.total
        alert.incident = alert.incident or alert.number
        for top in live.stream.msps.patterns(1) if alert.whole_stream else ():
            alert.id, alert.pattern = top.id, top.pattern
        message = msgspec.to_builtins(alert)
        live.writes.alert(live.name, alert.number, message, ALERTS)
        live.after.append(partial(self._announce, message))

    def _quiet(self, wall_time: int) -> Alert | None:
        """The time that the daemon was away, or off the broker, does not count."""
        stored, since = self._live.stored, self._inbox.listening_since
        if not (since and stored.lookout) or stored.head.alerts.quiet_at == stored.head.next:
            return None
        away = max(0, max(since, self._started) - stored.lookout.last_arrival)
        return stored.lookout.quiet(wall_time - away, stored.stream.settings.sensitivity)

    def _was_quiet(self, record: int) -> bool:
        quiet_at = self._live.head.alerts.quiet_at
        return quiet_at is not None and 0 <= record - quiet_at <= DOUBTED_RECORDS

    def _follow_biases(self) -> None:
        stream = self._live.stream
        biases = stream.biases if self._live.stored.lookout else {}
        self._grammars = {n: g for n, g in self._grammars.items() if biases.get(n) is g.miner}
        for name in biases.keys() - self._grammars.keys():
            self._grammars[name] = GrammarLookout(biases[name], stream.corpus, self._told_before)
        self._told_before = self._live.head.next
        for name in self._changed_at.keys() - {MSPS, *stream.biases}:
            del self._changed_at[name]

    def _due_marks(self) -> list[str]:
        return [name for name in self._changed_at if self._can("mark", name)]

    def _can(self, chore: str, name: str) -> bool:
        runner = self._live.runners.get(name)
        at_rest = name == MSPS or bool(runner and not runner.is_busy and runner.miner.told is None)
        return at_rest and self._pace(chore, name).allows

    def _pace(self, chore: str, name: str) -> Pace:
        return self._paces.setdefault((chore, name), Pace())

    def _mark(self, name: str) -> None:
        live = self._live
        wall_time, stream_time = self._changed_at.pop(name)
        result: Patterns = (live.stream.biases[name] if name else live.stream.msps).patterns()
        latest = Index(live.head.channels[name].revision, stream_time - wall_time)
        corpus = live.stream.corpus
        oldest = int(corpus.clock.stamps(corpus.span.first)[0]) if len(corpus) else 0
        with self._store.read() as view:
            Past(view, live.name, name).extend(result, latest, stream_time, oldest, live.writes)
