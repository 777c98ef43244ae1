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
from functools import partial
from typing import Any

from motifd.daemon import queries, requests
from motifd.daemon.config import Config
from motifd.daemon.engine.announcer import Announcer
from motifd.daemon.engine.desk import Desk, attempt
from motifd.daemon.engine.ledgers import Receipts
from motifd.daemon.engine.live import LiveStream, Surroundings
from motifd.daemon.engine.mail import Call, Inbox, Message, Outlet, Task
from motifd.daemon.engine.roster import Roster
from motifd.daemon.records import Batch, Rejection, decode_message
from motifd.daemon.requests import Answer, NotNowError, failure
from motifd.daemon.settings import Settings
from motifd.daemon.streams.clock import now
from motifd.kernels.errors import MotifdError
from motifd.store import Store, StoreError, Writes

log = logging.getLogger("motifd")

TICK_SECONDS = 0.1
IDLE_SECONDS = 1.0
READ_ONLY = (requests.Status, requests.Patterns, requests.Find, requests.Records)


class StreamFailedError(MotifdError):
    """A stream's work raised something that is not a user's mistake."""


class Engine:
    def __init__(self, config: Config, store: Store, outlet: Outlet) -> None:
        """Loads the streams, which can take a while."""
        self.inbox = Inbox()
        self.fault: str | None = None
        """Why nothing can be committed just now."""
        self.losses = 0
        """How often the broker was seen to drop messages."""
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
        self._stopping = False
        with store.read() as view:
            self.store_id, self.filters = view.store_id(), view.filters()
            self._receipts = Receipts(view)
        self._load(config)

    def run(self) -> None:
        """Work until `stop`, then leave the store ready for a quick start."""
        while not self._stopping or self.inbox.messages.items:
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
        self._stopping = True
        self.inbox.put(lambda: None)

    def configure(self, config: Config) -> None:
        """Create the config's streams, and apply what has been edited since it was last read."""
        self.roster.apply(config)
        for name in config.streams:
            self._commit()
            given = config.settings_of(name)
            if name not in self.roster:
                self.roster.create(name, Settings().changed(given))
            if live := self.roster.live.get(name):
                try:
                    self._work_on(live, partial(live.configure, given, now()))
                except MotifdError as error:
                    raise MotifdError(f"[streams.{name}]: {error}") from None
        self._commit()

    def announce_again(self) -> None:
        """The broker may have lost what it retained."""
        self._commit()
        for live in self.roster.live.values():
            live.retain_again()
        self._announced = {}
        self._announce_status()

    def remember_filters(self, filters: list[str]) -> None:
        if filters != self.filters:
            self.filters = filters
            self._writes.filters(filters)

    def status(self) -> Answer:
        heads = [head for head in self.roster.heads.values() if not head.dropped]
        return {
            "status": "online",
            "streams": len(heads),
            "records": sum(head.next - head.first for head in heads),
            "accepted": sum(head.next for head in heads),
            "rejected": sum(head.rejected for head in heads),
            "broker_losses": self.losses,
            "fault": self.fault,
        }

    def save_marks(self) -> None:
        """Store which revisions the broker has taken, so that a restart does not repeat them."""
        while self._announcer.delivered:
            name = self._announcer.delivered.pop()
            head = self.roster.heads[name]
            self._writes.head(name, head)
            if head.dropped and all(c.published == c.revision for c in head.channels.values()):
                self._writes.forget_journal(name)
        self._commit()

    def _load(self, config: Config) -> None:
        self._store.forget_dead_readers()
        with self._store.read() as view:
            for name, head in self.roster.heads.items():
                self._announcer.unpublished(view, name, head)
        for name, head in list(self.roster.heads.items()):
            if not head.dropped:
                self._reload(name)
        self.configure(config)

    def _reload(self, name: str) -> None:
        if live := self.roster.load(name):
            self._work_on(live, lambda: None)
            self._commit()

    def _turn(self) -> None:
        for _ in range(len(self.inbox.tasks)):
            self._shielded(self.inbox.tasks.popleft())
        messages = [] if self._outlet.is_full else self.inbox.messages.take()
        self._take_in(self._receipts.unseen(messages, self._writes))
        later = []
        for call, request in self._take_calls():
            if isinstance(request, requests.Feed):
                self._serve(call, request)
            else:
                later.append((call, request))
        self._commit([message.receipt for message in messages])
        for call, request in later:
            self._serve(call, request)
            self._commit()

    def _take_calls(self) -> list[tuple[Call, requests.Request]]:
        readable = []
        for call in self.inbox.calls.take():
            try:
                readable.append((call, call.read()))
            except MotifdError as error:
                call.respond(failure(error))
        return readable

    def _take_in(self, messages: list[Message]) -> None:
        payloads = defaultdict(list)
        for message in messages:
            for name in message.streams:
                payloads[name].append(message.payload)
        for name, group in payloads.items():
            self._if_it_fails = partial(self._turn_away, name, group, "the stream failed")
            try:
                if name not in self.roster:
                    self.roster.check_remote_change()
                    self.roster.create(name, Settings())
                live = self.roster.get(name)
                self._work_on(live, partial(self._add_payloads, live, group))
            except MotifdError as error:
                self._turn_away(name, group, str(error))
        self._if_it_fails = None

    def _add_payloads(self, live: LiveStream, payloads: list[bytes]) -> None:
        batch = Batch([], [])
        for payload in payloads:
            records, rejections = decode_message(payload, live.stream.settings)
            batch.records.extend(records)
            batch.rejections.extend(rejections)
        if reason := self.roster.pause_of(live):
            batch = Batch([], batch.rejections + [Rejection.of(r, reason) for r in batch.records])
        live.add(batch, now())

    def _turn_away(self, name: str, payloads: list[bytes], reason: str) -> None:
        """No stream can take these. Holding them back would hold up every other stream's."""
        texts = (payload[:4096].decode(errors="replace") for payload in payloads)
        self._announcer.rejections(name, [Rejection.of(text, reason) for text in texts], now())
        if name in self.roster.failed:
            self.roster.heads[name].rejected += len(payloads)
            self._writes.head(name, self.roster.heads[name])

    def _serve(self, call: Call, request: requests.Request) -> None:
        failed = MotifdError("the stream failed on this request: see the daemon's log")
        self._if_it_fails = partial(call.respond, failure(failed))
        try:
            if isinstance(request, requests.Feed) and self._outlet.is_full:
                raise NotNowError("the broker is slow to take the daemon's changes")
            if isinstance(request, requests.Status) and call.stream is None:
                call.respond(self.status() | self._desk.status(None))
            else:
                self._desk.serve(call.stream, request, call.respond)
            if isinstance(request, requests.Flush):
                self._announce_status()
        except (MotifdError, StoreError) as error:
            call.respond(failure(error))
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
            raise StreamFailedError(
                f"the stream failed ({error!r}): see the daemon's log"
            ) from None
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
            live.carry_on()

    def _insist(self, writes: Writes) -> None:
        """Commit, waiting as long as it takes for the disk to have room."""
        while True:
            try:
                self._store.commit(writes)
                break
            except StoreError as error:
                if self._stopping or not self._announced:
                    raise
                if self.fault is None:
                    log.error("%s; nothing is confirmed until then", error)
                    self.fault = str(error)
                    self._announcer.status(self._announced | {"fault": self.fault})
                self._store.forget_dead_readers()
                self._serve_from_store_for(IDLE_SECONDS)
        if self.fault:
            log.info("the store can be written again")
            self.fault = None
            self._announcer.status(self._announced)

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
            if corpus.window_start(corpus.settings, now()) > corpus.span.first:
                self._work_on(live, lambda: None)
            elif self.roster.can_give_back_memory(live):
                self._work_on(live, live.stream.renew_msps)
            else:
                idle = time.monotonic() - live.last_active > IDLE_SECONDS
                self._shielded(partial(live.carry_on, idle=idle), live)
                if not live.has_chores:
                    self._with_chores.discard(live)
        self._commit()
        self.save_marks()
        for name in self.roster.due_for_reload():
            self._reload(name)
        if time.monotonic() >= self._next_upkeep:
            self._next_upkeep = time.monotonic() + IDLE_SECONDS
            self._store.forget_dead_readers()
            if self._announced:
                self._announce_status()

    def _announce_status(self) -> None:
        if (status := self.status()) != self._announced:
            self._announced = status
            self._announcer.status(status)

    def _wind_down(self) -> None:
        for live in self.roster.live.values():
            live.stop()
        for live in list(self.roster.live.values()):
            live.retain(flush=True)
            if live.stored.has_unsaved_work:
                self._shielded(live.checkpoint, live)
            for runner in live.runners.values():
                runner.join(IDLE_SECONDS)
