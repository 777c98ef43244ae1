"""Sharing out memory. A stream that would take too much stops taking records, and keeps all."""

import logging
from collections.abc import Collection

from motifd.daemon.config import Config
from motifd.daemon.engine.live import LiveStream
from motifd.daemon.engine.mail import TURN_BYTES
from motifd.daemon.limits import MIB, RECORD_BYTES

log = logging.getLogger("motifd")

GROWTH = 16  # about how many bytes of memory a byte of text takes once it is mined
LEAST_TURN_BYTES = 256 << 10


class Budget:
    def __init__(self, config: Config, streams: Collection[LiveStream]) -> None:
        """`streams` is a live view of those that run."""
        self._streams = streams
        self._paused_at: dict[str, int] = {}  # the records that each held when it was paused
        self.apply(config)

    def apply(self, config: Config) -> None:
        self._limit, self._max_keys = config.memory_bytes, config.max_keys

    @property
    def turn_bytes(self) -> int:
        """How much to take in before looking at the limit again: less, the nearer it is."""
        return min(max(self._room // GROWTH, LEAST_TURN_BYTES), TURN_BYTES)

    def paused(self) -> list[str]:
        room = self._room
        return sorted(live.name for live in self._streams if self._pause_of(live, room))

    def pause_of(self, live: LiveStream, size: int = 0) -> str | None:
        """Why the stream takes no records now, or at least not `size` bytes of them at once."""
        room = self._room
        if (reason := self._pause_of(live, room)) or size <= max(RECORD_BYTES, room // GROWTH):
            return reason
        return (
            f"{size / MIB:,.0f} MB of records at once would pass the memory limit of "
            f"{self._limit / MIB:,.0f} MB: send fewer at a time, or raise memory_limit"
        )

    def can_give_back(self, live: LiveStream) -> bool:
        """Whether a paused stream has lost enough records to be worth mining afresh."""
        if len(live.stream.corpus) >= self._paused_at.get(live.name, 0) * 0.9:
            return False
        self._paused_at[live.name] = len(live.stream.corpus)
        return True

    def forget(self, name: str) -> None:
        self._paused_at.pop(name, None)

    @property
    def _room(self) -> int:
        return self._limit - sum(live.nbytes for live in self._streams)

    def _pause_of(self, live: LiveStream, room: int) -> str | None:
        """Past the limit, the streams that hold more than an even share stop."""
        if room < 0 and live.nbytes > self._limit / len(self._streams):
            limit, setting = f"the memory limit of {self._limit / MIB:,.0f} MB", "memory_limit"
        elif live.stream.corpus.sequences.keys >= self._max_keys:
            limit, setting = f"the limit of {self._max_keys:,} keys", "max_keys"
        else:
            if self._paused_at.pop(live.name, None) is not None:
                log.info("%s: taking records again", live.name)
            return None
        reason = (
            f"the stream {live.name!r} takes no records at {limit}: "
            f"set a window, or raise {setting}"
        )
        if live.name not in self._paused_at:
            self._paused_at[live.name] = len(live.stream.corpus)
            log.warning("%s", reason)
        return reason
