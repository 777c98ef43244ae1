"""The daemon's streams: creating and loading them, and setting aside those that fail."""

import copy
import gc
import logging
import time
from typing import Any

from motifd.daemon.config import Config
from motifd.daemon.engine.budget import Budget
from motifd.daemon.engine.live import LiveStream, Surroundings
from motifd.daemon.requests import Answer, NotNowError, UnknownStreamError
from motifd.daemon.settings import Settings, check_name
from motifd.daemon.stored import StoredStream
from motifd.daemon.streams.stream import Stream
from motifd.kernels.errors import MotifdError
from motifd.store import AlertTally, Channel, Head, StoreError, Writes

log = logging.getLogger("motifd")

RELOAD_SECONDS = 30


class Roster:
    def __init__(self, config: Config, surroundings: Surroundings) -> None:
        self.live: dict[str, LiveStream] = {}
        self.failed: dict[str, str] = {}
        """Why each stream that is stored but not running failed."""
        self._reload_at: dict[str, float] = {}
        self._surroundings = surroundings
        self.config = config
        self.budget = Budget(config, self.live.values())
        with surroundings.store.read() as view:
            self.heads = view.heads()

    def apply(self, config: Config) -> None:
        self.config = config
        self.budget.apply(config)

    def get(self, name: str | None) -> LiveStream:
        if name in self.live:
            return self.live[name]
        if name in self.failed:
            raise NotNowError(f"the stream {name!r} has failed ({self.failed[name]}): see the log")
        raise UnknownStreamError.among(name or "", list(self.live))

    def __contains__(self, name: str | None) -> bool:
        return name in self.live or name in self.failed

    def check_remote_change(self) -> None:
        if not self.config.remote_changes:
            raise MotifdError(
                "this daemon's streams are set in its config file only: edit that, and reload"
            )

    def create(self, name: str, given: dict[str, Any]) -> LiveStream:
        """A stream that the config file names has its settings, even after it was dropped."""
        configured = self.config.settings_of(name) if name in self.config.streams else {}
        if given or name not in self.config.streams:
            self.check_remote_change()
        check_name(name, "stream")
        settings = Settings().changed(configured).changed(given)
        if len(self.live) + len(self.failed) >= self.config.max_streams:
            raise MotifdError(
                f"there are {self.config.max_streams:,} streams: drop one, or raise max_streams"
            )
        stream = Stream(settings)
        earlier = self.heads.get(name, Head())
        channels = {
            key: Channel(old.revision, old.published) for key, old in earlier.channels.items()
        }
        alerts = AlertTally(earlier.alerts.total, earlier.alerts.total)
        self.heads[name] = Head(channels=channels, alerts=alerts, version=1)
        live = LiveStream(StoredStream(name, self.heads[name], stream), self._surroundings)
        live.configured = configured
        live.writes.settings(name, settings.to_dict(), configured)
        self.budget.forget(name)
        self.live[name] = live
        log.info("%s: created", name)
        return live

    def load(self, name: str) -> LiveStream | None:
        try:
            with self._surroundings.store.read() as view:
                stored = StoredStream.load(view, name, self.heads[name])
            self.live[name] = LiveStream(stored, self._surroundings)
        except Exception as error:
            self.fail(name, error)
            return None
        self.failed.pop(name, None)
        return self.live[name]

    def fail(self, name: str, error: Exception) -> None:
        """Give up what the stream holds in memory. It is loaded again, but not again and again."""
        foreseen = isinstance(error, MotifdError | StoreError | MemoryError)
        trace = None if foreseen else error
        log.error("%s: failed, and the others go on: %s", name, cause_of(error), exc_info=trace)
        if live := self.live.pop(name, None):
            live.stop()
            live.runners.clear()
        with self._surroundings.store.read() as view:
            head = view.head(name)
        self.heads[name] = head or Head(dropped=True)
        if not self.heads[name].dropped:
            self.failed[name] = cause_of(error)
            self._reload_at.setdefault(name, 0)

    def due_for_reload(self) -> list[str]:
        due = [name for name in self.failed if time.monotonic() >= self._reload_at[name]]
        self._reload_at |= dict.fromkeys(due, time.monotonic() + RELOAD_SECONDS)
        if due:
            gc.collect()  # or it would be in memory twice
        return due

    def drop_failed(self, name: str) -> None:
        """What it told its listeners may be unreadable, so they are left a gap in the revisions."""
        head, writes = copy.deepcopy(self.heads[name]), Writes()
        for channel in head.channels.values():
            channel.revision = channel.published = channel.revision + 1
        head.dropped = True
        writes.drop(name)
        writes.forget_journal(name)
        writes.head(name, head)
        self._surroundings.store.commit(writes)
        self.heads[name] = head
        del self.failed[name]

    def totals(self) -> Answer:
        heads = [head for head in self.heads.values() if not head.dropped]
        return {
            "streams": len(heads),
            "records": sum(head.next - head.first for head in heads),
            "accepted": sum(head.next for head in heads),
            "rejected": sum(head.rejected for head in heads),
            "paused": self.budget.paused(),
            "failed": sorted(self.failed),
        }


def cause_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory: raise min_support, or set a window"
    return str(error) if isinstance(error, MotifdError | StoreError) else repr(error)
