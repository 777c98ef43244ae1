"""The daemon's streams: loading, creating and dropping them, and sharing out memory."""

import logging
import time

from motifd.daemon.config import Config
from motifd.daemon.engine.live import LiveStream, Surroundings
from motifd.daemon.limits import MIB
from motifd.daemon.requests import NotNowError, UnknownStreamError
from motifd.daemon.settings import Settings, check_name
from motifd.daemon.stored import StoredStream
from motifd.daemon.streams.stream import Stream
from motifd.kernels.errors import MotifdError
from motifd.store import Channel, Head, StoreError

log = logging.getLogger("motifd")

RELOAD_SECONDS = 30


class Roster:
    def __init__(self, config: Config, surroundings: Surroundings) -> None:
        self.live: dict[str, LiveStream] = {}
        self.failed: dict[str, str] = {}
        """Why each stream that is stored but not running failed."""
        self._reload_at: dict[str, float] = {}
        self._paused_at: dict[str, int] = {}  # the records that each held when it was paused
        self._surroundings = surroundings
        self.apply(config)
        with surroundings.store.read() as view:
            self.heads = view.heads()

    def apply(self, config: Config) -> None:
        self.config = config
        self._memory_limit = config.memory_bytes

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

    def create(self, name: str, settings: Settings) -> LiveStream:
        check_name(name, "stream")
        if len(self.live) + len(self.failed) >= self.config.max_streams:
            raise MotifdError(
                f"there are {self.config.max_streams:,} streams: drop one, or raise max_streams"
            )
        stream = Stream(settings)
        earlier = self.heads[name].channels if name in self.heads else {}
        channels = {key: Channel(old.revision, old.published) for key, old in earlier.items()}
        self.heads[name] = Head(channels=channels, version=1)
        live = LiveStream(StoredStream(name, self.heads[name], stream), self._surroundings)
        live.writes.settings(name, settings.to_dict(), {})
        self.live[name] = live
        log.info("%s: created", name)
        return live

    def load(self, name: str) -> LiveStream | None:
        try:
            with self._surroundings.store.read() as view:
                stored = StoredStream.load(view, name, self.heads[name])
            self.live[name] = LiveStream(stored, self._surroundings)
        except StoreError:
            raise
        except Exception as error:
            self.fail(name, error)
            return None
        self.failed.pop(name, None)
        return self.live[name]

    def fail(self, name: str, error: Exception) -> None:
        """Give up what the stream holds in memory. It is loaded again, but not again and again."""
        log.error("%s: failed; the other streams go on", name, exc_info=error)
        if live := self.live.pop(name, None):
            live.stop()
            live.runners.clear()
        with self._surroundings.store.read() as view:
            head = view.head(name)
        self.heads[name] = head or Head(dropped=True)
        if not self.heads[name].dropped:
            self.failed[name] = repr(error)
            self._reload_at.setdefault(name, 0)

    def due_for_reload(self) -> list[str]:
        due = [name for name in self.failed if time.monotonic() >= self._reload_at[name]]
        self._reload_at |= dict.fromkeys(due, time.monotonic() + RELOAD_SECONDS)
        return due

    def pause_of(self, live: LiveStream) -> str | None:
        """Why the stream takes no records. Past the limit, those above an even share stop."""
        share = self._memory_limit / len(self.live)
        if live.nbytes <= share or sum(s.nbytes for s in self.live.values()) <= self._memory_limit:
            if self._paused_at.pop(live.name, None) is not None:
                log.info("%s: taking records again", live.name)
            return None
        reason = (
            f"the stream {live.name!r} takes no records at the memory limit of "
            f"{self._memory_limit / MIB:,.0f} MB: set a window, or raise memory_limit"
        )
        if live.name not in self._paused_at:
            self._paused_at[live.name] = len(live.stream.corpus)
            log.warning("%s", reason)
        return reason

    def can_give_back_memory(self, live: LiveStream) -> bool:
        """Whether a paused stream has lost enough records to be worth mining afresh."""
        if len(live.stream.corpus) >= self._paused_at.get(live.name, 0) * 0.9:
            return False
        self._paused_at[live.name] = len(live.stream.corpus)
        return True
