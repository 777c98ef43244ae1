"""One stream inside the running daemon.

Each method gathers `writes`, and in `after` and `replies` what may be said once they are on
disk. The engine commits the writes, and then says it.
"""

import logging
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec

from motifd.daemon import requests
from motifd.daemon.engine.announcer import Announcer
from motifd.daemon.engine.background import BiasRunner
from motifd.daemon.engine.ledgers import Feeders
from motifd.daemon.engine.mail import Inbox, Task
from motifd.daemon.engine.sentry import Sentry
from motifd.daemon.records import Batch, Rejection
from motifd.daemon.settings import Settings
from motifd.daemon.stored import StoredStream, stored_result
from motifd.daemon.streams.clock import now
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import NO_PATTERNS, Changes, Patterns
from motifd.store import MSPS, Channel, NoRoomError, Store, Writes

log = logging.getLogger("motifd")

RETAINED_PAUSE = 0.1  # seconds at least between two retained results of a channel
RETAINED_SHARE = 1 / 20  # of the time, for those of all streams together
SOON = 3 * 10**6  # microseconds


class Surroundings(NamedTuple):
    store: Store
    inbox: Inbox
    announcer: Announcer
    work_on: "Callable[[LiveStream, Task], object]"
    """Does a task for a stream as part of the engine's present turn."""


class LiveStream:
    def __init__(self, stored: StoredStream, surroundings: Surroundings) -> None:
        self.stored = stored
        self.name, self.head, self.stream = stored.name, stored.head, stored.stream
        self.writes = Writes()
        self.after: list[Task] = []
        self.replies: list[Task] = []
        self.runners: dict[str, BiasRunner] = {}
        self.nbytes = 0
        self.last_active = time.monotonic()
        self._store, self._inbox, self._announcer, self._work_on = surroundings
        self._stale = {MSPS}  # the channels whose retained result is out of date
        self._retain_at: dict[str, float] = {}
        with self._store.read() as view:
            self.feeders = Feeders(view, self.name)
            self.configured = view.settings(self.name).configured
        self.sentry = Sentry(self, surroundings)
        self.stream.msps.told = self._told(MSPS)
        self._follow_biases()

    @property
    def has_chores(self) -> bool:
        """Whether it needs the engine's ticks even if nothing more comes."""
        owed = self._stale or self.sentry.has_chores
        return bool(owed or self.stored.checkpoint_is_due(math.inf) or self.expires_soon)

    @property
    def expires_soon(self) -> bool:
        """Whether a record may leave before the engine next looks at every stream."""
        corpus = self.stream.corpus
        return corpus.window_start(corpus.settings, now() + SOON) > corpus.span.first

    def add(self, batch: Batch, moment: int) -> Batch:
        """Returns the records that were accepted, and all the rejections."""
        self.last_active = time.monotonic()
        accepted, rejections = self.stored.add(batch.records, moment, self.writes)
        self.reject(rejections := batch.rejections + rejections, moment)
        return Batch(accepted, rejections)

    def reject(self, rejections: list[Rejection], moment: int) -> None:
        if rejections:
            self.head.rejected += len(rejections)
            self.after.append(partial(self._announcer.rejections, self.name, rejections, moment))

    def feed(self, feed: requests.Feed, moment: int) -> requests.Answer:
        if self.feeders.is_next(feed):
            unread = [Rejection.of(record, reason[:2000]) for record, reason in feed.rejections]
            batch = self.add(Batch(feed.records, unread), moment)
            self.feeders.enter(feed, batch, moment, self.writes)
        return self.feeders.report(feed.feeder)

    def change(self, given: dict[str, Any], moment: int, *, discard: bool) -> None:
        old = self.stream.settings
        new: Settings = old.changed(given)
        if new != old:
            self.stream.check_change(new, moment, discard=discard)
            self.stream.change(new)
            self.head.version += 1
            self._follow_biases()
            for runner in self.runners.values():
                runner.failed = None
                runner.cancel_if_threshold_passed(1)
        self.writes.settings(self.name, new.to_dict(), self.configured)

    def configure(self, given: dict[str, Any], moment: int) -> None:
        """Apply what was edited in the config file, and leave the rest as `set` left it."""
        defaults = msgspec.structs.asdict(Settings())
        edits = {name: defaults[name] for name in self.configured if name not in given}
        edits |= {
            name: value for name, value in given.items() if self.configured.get(name) != value
        }
        if edits and self.configured:
            log.info("%s: the config changes %s", self.name, ", ".join(edits))
        self.change(edits, moment, discard=True)
        self.configured = given
        self.writes.settings(self.name, self.stream.settings.to_dict(), given)

    def drop(self, moment: int) -> None:
        self.stop()
        self.runners.clear()
        for channel in (MSPS, *self.stream.biases):
            self._close(channel, moment)
        self.writes.drop(self.name)
        self.head.dropped = True

    def settle(self, moment: int) -> None:
        """Mine what the turn brought. The last step before its commit."""
        if not self.head.dropped:
            self._record(MSPS, self.stored.advance(moment), moment)
            self.sentry.settle(moment)
            self.nbytes = self.stored.nbytes + sum(each.nbytes for each in self.runners.values())
        self.stored.write_head(self.writes)

    def take_after(self) -> list[Task]:
        """Replies come last, so whoever gets one can count on the changes being out."""
        tasks, self.after, self.replies = self.after + self.replies, [], []
        return tasks

    def carry_on(self, silence: float = 0, busy_streams: int = 1) -> None:
        """What waits for a commit: queries on biases, upkeep, and the biases' next jobs."""
        for runner in self.runners.values():
            for task in [] if runner.is_busy else runner.take_ready():
                task()
        self.retain(flush=False, share=RETAINED_SHARE / busy_streams)
        if self.stored.checkpoint_is_due(silence):
            self.checkpoint()
        elif self.stored.journal_is_long:
            self._tidy(self.stored.fold_journal)
        for name, runner in self.runners.items():
            runner.cancel_if_threshold_passed(2)
            if review := self.sentry.plan_review(name):
                finish = partial(self._on_bias_done, name, runner, self.head.channels[name].next)
                runner.start(runner.version, self._inbox, finish, review)
            elif runner.should_start(self.head.version):
                finish = partial(self._on_bias_done, name, runner, self.head.next)
                runner.start(self.head.version, self._inbox, finish)

    def retain(self, *, flush: bool, share: float = RETAINED_SHARE) -> None:
        """Publish the stale retained results, spending no more than a share of the time."""
        for name in list(self._stale):
            start, runner = time.monotonic(), self.runners.get(name)
            if runner and (runner.is_busy or runner.miner.told is not None) and not runner.failed:
                continue
            if flush or start >= self._retain_at.get(name, 0):
                spent = time.thread_time()
                self._stale.discard(name)
                miner = runner.miner if runner else self.stream.msps
                top = (
                    NO_PATTERNS if runner and runner.failed else miner.patterns(self._announcer.top)
                )
                self._announcer.patterns(self.name, name, self.head.channels[name], now(), top)
                pause = max(RETAINED_PAUSE, (time.thread_time() - spent) / share)
                self._retain_at[name] = start + pause

    def retain_again(self) -> None:
        """The broker may have lost what it retained."""
        self._stale |= {MSPS, *self.runners}
        self.retain(flush=True)

    def checkpoint(self) -> None:
        self._tidy(self.stored.checkpoint)

    def stop(self) -> None:
        for runner in self.runners.values():
            self._retire(runner)

    def _tidy(self, write: Callable[[Store, list[str]], None]) -> None:
        """Upkeep writes what is in memory, so it waits while any of that is not committed."""
        if self.writes or self.after or self.stream.corpus.span.next != self.head.next:
            return
        at_rest = [
            name
            for name, runner in self.runners.items()
            if not runner.is_busy and not runner.failed and runner.version == self.head.version
        ]
        try:
            write(self._store, at_rest)
        except NoRoomError as error:
            log.warning("%s: upkeep is put off: %s", self.name, error)

    def _follow_biases(self) -> None:
        """Give each of the stream's biases a runner, and retire those of the rest."""
        for name, runner in list(self.runners.items()):
            if self.stream.biases.get(name) is not runner.miner:
                self._retire(self.runners.pop(name))
                if name not in self.stream.biases:
                    self._close(name, now())
        for name, miner in self.stream.biases.items():
            if name not in self.runners:
                self.head.channels.setdefault(name, Channel(version=-1))
                miner.told = self._told(name)
                self.runners[name] = BiasRunner(miner)
                self._stale.add(name)

    def _retire(self, runner: BiasRunner) -> None:
        runner.cancel()
        self.replies += [task for _, task in runner.waiting]
        runner.waiting.clear()

    def _on_bias_done(
        self, name: str, runner: BiasRunner, reached: int, outcome: Changes | MotifdError
    ) -> None:
        def record() -> None:
            channel = self.head.channels[name]
            if runner.cancelled or isinstance(outcome, MotifdError):
                runner.miner.forget(self._told(name))
                if not runner.cancelled:
                    log.warning("%s: bias %s stopped: %s", self.name, name, outcome)
                    channel.error = str(outcome)
                    self._stale.add(name)
                return
            if channel.error:
                self._stale.add(name)
            channel.version, channel.next, channel.error = runner.version, reached, None
            channel.patterns = len(runner.miner)
            self._record(name, outcome, now())

        if self.runners.get(name) is runner:
            self._work_on(self, record)

    def _record(self, name: str, changes: Changes, moment: int, *, always: bool = False) -> None:
        if changes.size or always:
            revision = self.stored.journal(name, changes, moment, self.writes)
            where = self.name, name, self.head.channels[name]
            self.after.append(partial(self._announcer.changes, *where, revision, moment, changes))
            self._stale.add(name)
            self.sentry.note_change(name, moment)

    def _close(self, name: str, moment: int) -> None:
        """End a channel with a revision that empties it. Once that is out, so is the clearing."""
        self.after.append(partial(self._announcer.clear_patterns, self.name, name))
        self._record(name, Changes(NO_PATTERNS, self._told(name), NO_PATTERNS), moment, always=True)
        self.head.channels[name].patterns = 0
        self.head.channels[name].error = None
        self._stale.discard(name)
        self.writes.forget_history(self.name, name)

    def _told(self, name: str) -> Patterns:
        """What a channel's listeners hold. It must have no revision that awaits a commit."""
        with self._store.read() as view:
            return stored_result(view, self.name, name)
