"""How the daemon is doing, measured on the event loop so that a busy engine cannot hide it."""

import asyncio
import time
from collections import deque
from typing import NoReturn

from motifd.daemon.engine import Engine
from motifd.store import Store

SAMPLE_SECONDS = 1
SAMPLES = 120
STUCK_SECONDS = 120


class Vitals:
    def __init__(self, engine: Engine, store: Store, online: asyncio.Event) -> None:
        self.rates: dict[str, deque[float]] = {}
        """Each stream's records a second, the newest last."""
        self.engine, self.store, self._online = engine, store, online
        self._accepted: dict[str, int] = {}

    @property
    def is_connected(self) -> bool:
        return self._online.is_set()

    @property
    def trouble(self) -> str | None:
        """Why the daemon takes no records at all. Anyone may read this, so it names nothing."""
        if self.engine.fault:
            return "the store cannot be written"
        if not self.is_connected:
            return "not connected to the broker"
        if not self.engine.has_moved_within(STUCK_SECONDS):
            return f"one piece of work has taken over {STUCK_SECONDS} seconds"
        return None

    async def keep_measuring(self) -> NoReturn:
        self._accepted = self._counts()
        while True:
            start = time.monotonic()
            await asyncio.sleep(SAMPLE_SECONDS)
            self._sample(time.monotonic() - start)

    def _counts(self) -> dict[str, int]:
        heads = self.engine.roster.heads.copy()  # in one step, since the engine adds to it
        return {name: head.next for name, head in heads.items() if not head.dropped}

    def _sample(self, seconds: float) -> None:
        before, self._accepted = self._accepted, self._counts()
        self.rates = {n: self.rates.get(n) or deque(maxlen=SAMPLES) for n in self._accepted}
        for name, count in self._accepted.items():
            self.rates[name].append(round(max(0, count - before.get(name, 0)) / seconds, 1))
