"""Asking the engine from the event loop, and never so often that intake would notice."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from motifd.daemon.engine import Call, Engine
from motifd.daemon.requests import Answer, Request, raise_if_failure

T = TypeVar("T")

FRESH_SECONDS = 0.5
FRESH_COSTS = 10  # a result is reused for this many times as long as it took
LONGEST_REST = 1.0
KEPT_SECONDS = 60


async def ask(
    engine: Engine, stream: str | None, request: Request, then: Callable[[Answer], T]
) -> T:
    """`then` gets the answer on the engine's thread, the only one that may read the store."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[T] = loop.create_future()

    def settle(how: Callable[[Any], None], what: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: None if outcome.done() else how(what))

    def respond(answer: Answer) -> None:
        try:
            settle(outcome.set_result, then(raise_if_failure(answer)))
        except Exception as error:  # the engine would take it for the stream's fault
            settle(outcome.set_exception, error)

    engine.inbox.put(Call(stream, lambda: request, respond))
    return await outcome


class _Kept(NamedTuple, Generic[T]):
    job: asyncio.Task[T]
    fresh_until: float


class Ration(Generic[T]):
    """Runs one job at a time, with a rest after each, and shares the outcome among its askers.

    An asker who leaves before their job has started takes it with them. So however many come and
    go, the work in hand is one job.
    """

    def __init__(self, *, keep: int, stale_after: float) -> None:
        self._keep, self._stale_after = keep, stale_after
        self._kept: dict[Hashable, _Kept[T]] = {}
        self._queue = asyncio.Lock()
        self._job: asyncio.Task[T] | None = None
        self._rested_at = 0.0

    def last(self, key: Hashable) -> T | None:
        """The latest result, however old."""
        kept = self._kept.get(key)
        return kept.job.result() if kept and not kept.job.exception() else None

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        if not self._is_fresh(key):
            async with self._queue:
                if self._job:
                    await asyncio.wait([self._job])
                if not self._is_fresh(key):
                    await asyncio.sleep(self._rested_at - time.monotonic())
                    await asyncio.wait([self._start(key, work)])
        return self._kept[key].job.result()

    def _is_fresh(self, key: Hashable) -> bool:
        return key in self._kept and time.monotonic() < self._kept[key].fresh_until

    def _start(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> asyncio.Task[T]:
        start = time.monotonic()

        def keep(job: asyncio.Task[T]) -> None:
            self._job = None
            if job.cancelled():
                return
            job.exception()  # or asyncio would complain of one that nobody waited for
            cost = (end := time.monotonic()) - start
            fresh = min(max(FRESH_SECONDS, FRESH_COSTS * cost), self._stale_after)
            self._rested_at = end + min(cost, LONGEST_REST)
            self._kept.pop(key, None)
            self._kept[key] = _Kept(job, end + fresh)
            if len(self._kept) > self._keep:
                del self._kept[next(iter(self._kept))]
            job.get_loop().call_later(fresh + KEPT_SECONDS, self._forget, key, end + fresh)

        self._job = asyncio.ensure_future(work())
        self._job.add_done_callback(keep)
        return self._job

    def _forget(self, key: Hashable, fresh_until: float) -> None:
        if key in self._kept and self._kept[key].fresh_until == fresh_until:
            del self._kept[key]
