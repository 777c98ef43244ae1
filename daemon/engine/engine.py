"""The engine's loop.

Each turn takes what has come and goes through the same steps:

1. records are tokenised and the MSPs catch up, which gathers writes;
2. the writes of all streams go to disk in one synced commit;
3. only then are messages acknowledged, changes published and feeders answered;
4. any other request is served, seeing all of that.

So nothing is ever said that a crash could make untrue. The busier the daemon, the more a turn
takes in, and the less the commit costs each record.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from motifd.daemon import queries, requests
from motifd.daemon.config import Config
from motifd.daemon.engine.announcer import Announcer
from motifd.daemon.engine.desk import Desk, attempt
from motifd.daemon.engine.ledgers import Receipts
from motifd.daemon.engine.live import LiveStream, Surroundings
from motifd.daemon.engine.mail import TURN_BYTES, Call, Inbox, Message, Outlet, Task
from motifd.daemon.engine.payloads import read_payloads
from motifd.daemon.engine.roster import Roster, cause_of
from motifd.daemon.memory import give_back_memory
from motifd.daemon.records import Rejection
from motifd.daemon.requests import Answer, NotNowError, failure
from motifd.daemon.streams.clock import now
from motifd.kernels.errors import MotifdError
from motifd.store import NoRoomError, Store, StoreError, Writes

log = logging.getLogger("motifd")

TICK_SECONDS = 0.1
IDLE_SECONDS = 1.0
READ_ONLY: tuple[type[requests.Request], ...]
READ_ONLY = (requests.Status, requests.Patterns, requests.Find, requests.Records)
READ_ONLY += (requests.Alerts, requests.History, requests.Diff)


class StreamFailedError(MotifdError):
    """A stream's work raised something that is not a user's mistake."""


class CommitFailedError(Exception):
    """Memory is ahead of the disk for good, so the engine must end and write nothing more."""


class Engine:
    def __init__(self, config: Config, store: Store, outlet: Outlet) -> None:
        """Loads the streams, which can take a while."""
        self.inbox = Inbox()
        self.fault: str | None = None
        """Why nothing can be committed just now."""
        self.strays = 0
        """How many messages came for streams that could not be created."""
        self.losses = 0
        """How often the broker was seen to drop messages."""
        self._last_beat = time.monotonic()
        self._store, self._outlet = store, outlet
        self._announcer = Announcer(config, outlet)
        surroundings = Surroundings(store, self.inbox, self._announcer, self._work_on)
        self.roster = Roster(config, surroundings)
        self._desk = Desk(self.roster, surroundings)
        self._writes = Writes()
        self._touched: dict[LiveStream, list[Task]] = {}  # with what to do if each fails
        self._if_it_fails: Task | None = None
        self._with_chores: set[LiveStream] = set()
        self._announced: Answer = {}
        self._next_tick = self._next_upkeep = 0.0
        self._unconfigured: set[str] = set()  # they had failed when the config was last read
        self._can_wait = False  # for room on the disk: not while starting or stopping
        self._stopping = False
        with store.read() as view:
            self.store_id, self.filters = view.store_id(), view.filters()
            self._receipts = Receipts(view)
        self._load(config)

    def run(self) -> None:
        """Work until `stop`, then leave the store ready for a quick start."""
        self._can_wait = True
        while not self._stopping or self.inbox.messages.items:
            self._last_beat = time.monotonic()
            if self._outlet.is_full and self._stopping:
                break
            lazy = not (self._with_chores or self._announcer.delivered or self._outlet.is_full)
            patience = IDLE_SECONDS if lazy else TICK_SECONDS
            self.inbox.wait(patience, for_messages=not self._outlet.is_full)
            self._turn()
            if time.monotonic() >= self._next_tick:
                self._tick()
        self._wind_down()

    def stop(self) -> None:
        """Messages must have stopped coming. Those in the inbox are still stored."""
        self._stopping = True
        self.inbox.put(lambda: None)

    def has_moved_within(self, seconds: float) -> bool:
        """Waiting for the broker, or for room on the disk, counts as moving."""
        return time.monotonic() < self._last_beat + IDLE_SECONDS + seconds

    def configure(self, config: Config) -> list[str]:
        """Create the config's streams, and apply what has been edited since it was last read.

        Returns what was wrong. A stream whose settings cannot be applied keeps its old ones.
        """
        self.roster.apply(config)
        return [fault for name in config.streams if (fault := self._configure_stream(name))]

    def announce_again(self) -> None:
        """The broker may have lost what it retained."""
        self._commit()
        for live in list(self.roster.live.values()):
            self._shielded(live.retain_again, live)
        self._announce_status(always=True)

    def forget_receipts(self) -> None:
        self._receipts.forget(self._writes)
        self._commit()

    def remember_filters(self, filters: list[str]) -> None:
        if filters != self.filters:
            self.filters = filters
            self._writes.filters(filters)

    def status(self) -> Answer:
        faults = {"broker_losses": self.losses, "strays": self.strays, "fault": self.fault}
        return {"status": "online"} | self.roster.totals() | faults

    def save_marks(self) -> None:
        """Store which revisions the broker has taken, so that a restart does not repeat them."""
        self._gather_marks()
        self._commit()

    def _gather_marks(self) -> None:
        while self._announcer.delivered:
            name = self._announcer.delivered.pop()
            head = self.roster.heads[name]
            self._writes.head(name, head)
            if head.dropped and all(c.published == c.revision for c in head.channels.values()):
                self._writes.forget_journal(name)

    def _load(self, config: Config) -> None:
        self._store.forget_dead_readers()
        with self._store.read() as view:
            for name, head in self.roster.heads.items():
                self._announcer.unpublished(view, name, head)
        for name, head in list(self.roster.heads.items()):
            if not head.dropped:
                self._reload(name)
        if faults := self.configure(config):
            raise MotifdError(faults[0])

    def _configure_stream(self, name: str) -> str | None:
        self._commit()
        if name in self.roster.failed:
            self._unconfigured.add(name)
            return None
        self._unconfigured.discard(name)
        try:
            live = self.roster.live.get(name) or self.roster.create(name, {})
            given = self.roster.config.settings_of(name)
            self._work_on(live, partial(live.configure, given, now()))
        except StreamFailedError:
            pass  # already logged
        except MotifdError as error:
            return f"[streams.{name}]: {error}"
        self._commit()
        return None

    def _reload(self, name: str) -> None:
        if live := self.roster.load(name):
            self._store.forget_mapped_pages()
            self._work_on(live, lambda: None)
            self._commit()
            owed = name in self._unconfigured and name in self.roster.config.streams
            if owed and (fault := self._configure_stream(name)):
                log.error("%s", fault)

    def _turn(self) -> None:
        for _ in range(len(self.inbox.tasks)):
            self._shielded(self.inbox.tasks.popleft())
        budget = self.roster.budget.turn_bytes
        messages = [] if self._outlet.is_full else self.inbox.messages.take(budget)
        self._take_in(self._receipts.unseen(messages, self._writes))
        later = []
        for call, request in self._take_calls(budget):
            if isinstance(request, requests.Feed):
                self._serve(call, request)
                if (
                    live := self.roster.live.get(call.stream or "")
                ) and live.stored.has_had_its_fill:
                    self._commit()
            else:
                later.append((call, request))
        self._commit([message.receipt for message in messages])
        for call, request in later:
            is_touched = any(live.name == call.stream for live in self._touched)
            if is_touched or not isinstance(request, requests.Open):  # those can share a commit
                self._commit()
            self._serve(call, request)
        self._commit()

    def _take_calls(self, budget: int = TURN_BYTES) -> Iterator[tuple[Call, requests.Request]]:
        for call in self.inbox.calls.take(budget):
            try:
                request = call.read()
            except MotifdError as error:
                call.respond(failure(error))
            else:
                yield call, request

    def _take_in(self, messages: list[Message]) -> None:
        payloads = defaultdict(list)
        for message in messages:
            for name in message.streams:
                payloads[name].append(message.payload)
        for name, group in payloads.items():
            self._if_it_fails = partial(self._turn_away, name, group, "the stream failed")
            try:
                if name not in self.roster:
                    self.roster.create(name, {})
                live = self.roster.get(name)
                self._work_on(live, partial(self._add_payloads, live, group))
            except MotifdError as error:
                self._turn_away(name, group, str(error))
        self._if_it_fails = None

    def _add_payloads(self, live: LiveStream, payloads: list[bytes]) -> None:
        live.add(read_payloads(payloads, live, self.roster.budget), now())

    def _turn_away(self, name: str, payloads: list[bytes], reason: str) -> None:
        """No stream can take these. Holding them back would hold up every other stream's."""
        texts = (payload[:4096].decode(errors="replace") for payload in payloads)
        self._announcer.rejections(name, [Rejection.of(text, reason) for text in texts], now())
        if name in self.roster.failed:
            self.roster.heads[name].rejected += len(payloads)
            self._writes.head(name, self.roster.heads[name])
        elif name not in self.roster:
            if not self.strays:
                log.warning("turning away messages for %r, and any like them: %s", name, reason)
            self.strays += len(payloads)

    def _serve(self, call: Call, request: requests.Request) -> None:
        def regret() -> None:
            cause = self.roster.failed.get(call.stream or "", "see the daemon's log")
            call.respond(failure(MotifdError(f"the stream failed on this request ({cause})")))

        self._if_it_fails = regret
        try:
            if isinstance(request, requests.Feed) and self._outlet.is_full:
                raise NotNowError("the broker is slow to take the daemon's changes")
            if isinstance(request, requests.Flush):  # a feed has ended
                give_back_memory()
            if isinstance(request, requests.Status) and call.stream is None:
                call.respond(self.status() | self._desk.status(None))
            else:
                self._desk.serve(call.stream, request, call.respond, len(call.payload))
            if isinstance(request, requests.Flush):
                self._announce_status()
        except (MotifdError, StoreError) as error:
            call.respond(failure(error))
        except MemoryError as error:
            call.respond(failure(MotifdError(cause_of(error))))
        except Exception as error:
            log.exception("a %s request failed", request.name())
            call.respond(failure(MotifdError(f"the daemon failed ({error!r}): see its log")))
        self._if_it_fails = None

    def _work_on(self, live: LiveStream, task: Task) -> None:
        """Do the task as part of this turn. If that breaks the stream, the turn forgets it."""
        regrets = self._touched.setdefault(live, [])
        try:
            task()
        except MotifdError:
            raise
        except Exception as error:
            self._fail(live, error)
            raise StreamFailedError(f"the stream failed ({cause_of(error)})") from None
        if self._if_it_fails:
            regrets.append(self._if_it_fails)

    def _fail(self, live: LiveStream, error: Exception) -> None:
        live.take_after()
        self.roster.fail(live.name, error)
        self._with_chores.discard(live)
        for task in self._touched.pop(live, []) + live.take_after():
            task()

    def _shielded(self, task: Task, live: LiveStream | None = None) -> None:
        try:
            task()
        except StreamFailedError:
            pass  # already logged
        except CommitFailedError:
            raise
        except (MotifdError, StoreError) as error:
            log.error("%s", error)
        except Exception as error:
            if live is None:
                raise
            self._fail(live, error)

    def _commit(self, receipts: list[Any] | None = None) -> None:
        for live in list(self._touched):
            try:
                live.settle(now())
            except Exception as error:
                self._fail(live, error)
        touched, self._touched = list(self._touched), {}
        writes, self._writes = self._writes, Writes()
        for live in touched:
            writes.operations += live.writes.operations
            live.writes.operations.clear()
        if writes:
            self._insist(writes)
        if receipts:
            self._outlet.acknowledge(receipts)
        for live in touched:
            self._shielded(partial(self._speak_and_carry_on, live), live)

    def _speak_and_carry_on(self, live: LiveStream) -> None:
        for task in live.take_after():
            task()
        if live.head.dropped:
            self._with_chores.discard(live)
        else:
            self._with_chores.add(live)
            live.carry_on(busy_streams=len(self._with_chores))

    def _insist(self, writes: Writes) -> None:
        """Commit, waiting as long as it takes for the disk to have room."""
        while True:
            try:
                self._store.commit(writes)
                break
            except StoreError as error:
                self._last_beat = time.monotonic()
                if self._stopping or not self._can_wait or not isinstance(error, NoRoomError):
                    raise CommitFailedError(f"{error}; all that was confirmed is safe") from None
                if self.fault is None:
                    log.error("%s; nothing is confirmed until then", error)
                    self.fault = str(error)
                    faulty = {"status": "online", "fault": self.fault}
                    self._announcer.status(self._announced | faulty)
                self._store.forget_dead_readers()
                self._serve_from_store_for(IDLE_SECONDS)
        if self.fault:
            log.info("the store can be written again")
            self.fault = None
            self._announce_status(always=True)

    def _serve_from_store_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.inbox.wait(left, for_messages=False, for_tasks=False)
            for call, request in self._take_calls():
                answer = failure(NotNowError(self.fault))
                if isinstance(request, READ_ONLY):
                    with self._store.read() as view:
                        ask = partial(queries.answer_from_store, view, call.stream, request)
                        answer = attempt(ask) | {"fault": self.fault}
                call.respond(answer)

    def _tick(self) -> None:
        self._next_tick = time.monotonic() + TICK_SECONDS
        for live in list(self._with_chores):
            corpus = live.stream.corpus
            expired = corpus.window_start(corpus.settings, now()) > corpus.span.first
            if expired or live.sentry.is_due(now()):
                self._work_on(live, lambda: None)
            elif self.roster.budget.can_give_back(live):
                self._shielded(partial(self._work_on, live, live.stream.renew_msps))
            else:
                silence = time.monotonic() - live.last_active
                self._shielded(partial(live.carry_on, silence, len(self._with_chores)), live)
                if not live.has_chores:
                    self._with_chores.discard(live)
        self._commit()
        self._gather_marks()
        if not self.inbox.messages.items:  # else the next turn's commit takes them along
            self._commit()
        for name in self.roster.due_for_reload():
            self._reload(name)
        if time.monotonic() >= self._next_upkeep:
            self._next_upkeep = time.monotonic() + IDLE_SECONDS
            self._store.forget_dead_readers()
            self._with_chores.update(
                s for s in self.roster.live.values() if s.expires_soon or s.sentry.is_due(now())
            )
            if self._announced:
                self._announce_status()

    def _announce_status(self, *, always: bool = False) -> None:
        if (status := self.status()) != self._announced or always:
            self._announced = status
            self._announcer.status(status)

    def _wind_down(self) -> None:
        for live in self.roster.live.values():
            live.stop()
        for live in list(self.roster.live.values()):
            self._shielded(partial(live.retain, flush=True), live)
            if live.stored.has_unsaved_work:
                self._shielded(live.checkpoint, live)
            for runner in live.runners.values():
                runner.join(IDLE_SECONDS)
