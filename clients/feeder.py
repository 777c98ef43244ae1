"""Sending records so that each counts exactly once.

A broker may drop a message and still acknowledge it, so only the daemon's word counts. Batches
are numbered; the daemon takes only the next in turn, and stores its number with its records.
Sending a batch again is therefore always safe.
"""

import asyncio
import secrets
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import msgspec

from motifd.clients.link import Link
from motifd.clients.mining import Tally
from motifd.daemon import requests
from motifd.daemon.limits import MESSAGE_BYTES, MIB
from motifd.daemon.mqtt.connection import UnreachableError, either
from motifd.daemon.records import Batch
from motifd.daemon.requests import NotNowError
from motifd.daemon.settings import Settings
from motifd.kernels.errors import MotifdError

T = TypeVar("T")

BATCH_BYTES = 2 * MIB
BATCHES_IN_FLIGHT = 12
LONGEST_PAUSE = 1.0


async def patiently(attempt: Callable[[], Awaitable[T]], on_wait: Callable[[str], object]) -> T:
    """Ride out any outage."""
    pause = 0.1
    while True:
        try:
            return await attempt()
        except (UnreachableError, NotNowError) as error:
            on_wait(str(error))
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)


class Feeder:
    def __init__(self, link: Link, stream: str, say: Callable[[str], object]) -> None:
        """`say` hears what it is waiting for."""
        self.tally = Tally()
        """What the daemon has confirmed so far."""
        self._link, self._stream, self._say = link, stream, say
        self._name = secrets.token_hex(12)
        self._source: str | None = None
        self._number = 0
        self._in_flight: deque[asyncio.Task[None]] = deque()
        self._refused = asyncio.get_running_loop().create_future()  # with the task that failed

    async def open(
        self, settings: dict[str, Any], source: str | None = None
    ) -> tuple[Settings, bytes | None]:
        """Returns the stream's settings, and where the source's last feeder got to.

        It gives up only on a daemon that the link has never reached.
        """
        self._source = source
        request = requests.Open(settings=settings, feeder=self._name, source=source)
        ask = partial(self._link.ask, self._stream, request)
        answer = await (patiently(ask, self._on_wait) if self._link.has_reached else ask())
        return Settings().changed(answer["settings"]), answer["cursor"]

    async def carry(self, batches: AsyncIterator[tuple[Batch, bytes | None]]) -> Tally:
        """Send batches with their cursors, and return once all are on the daemon's disk."""

        async def send_all() -> None:
            async for batch, cursor in batches:
                await self._send(batch, cursor)
            await self._finish()

        sending = asyncio.create_task(send_all())
        try:
            await either(sending, self._refused)
            (sending if sending.done() else self._refused.result()).result()
            return self.tally
        finally:
            for task in (sending, *self._in_flight):
                task.cancel()
            await asyncio.gather(sending, *self._in_flight, return_exceptions=True)

    async def _send(self, batch: Batch, cursor: bytes | None) -> None:
        """Returns once there is room for more. The records must be fit for MessagePack."""
        # A cursor is true only of the whole batch, so that stays in one piece if it can.
        pieces = list(_pieces(batch, MESSAGE_BYTES // 2 if cursor else BATCH_BYTES))
        for piece in pieces:
            while self._in_flight and (
                self._in_flight[0].done() or len(self._in_flight) >= BATCHES_IN_FLIGHT
            ):
                await self._in_flight.popleft()
            self._number += 1
            request = requests.Feed(
                feeder=self._name,
                number=self._number,
                records=piece.records,
                rejections=list(piece.rejections),
                source=self._source,
                cursor=cursor if piece is pieces[-1] else None,
            )
            before = self._in_flight[-1] if self._in_flight else None
            self._in_flight.append(asyncio.create_task(self._deliver(request, before)))
            self._in_flight[-1].add_done_callback(self._note_refusal)
            await asyncio.sleep(0)

    async def _finish(self) -> None:
        while self._in_flight:
            await self._in_flight.popleft()
        flush = partial(self._link.ask, self._stream, requests.Flush())
        self.tally.warning = (await patiently(flush, self._on_wait))["warning"]

    def _note_refusal(self, delivery: asyncio.Task[None]) -> None:
        if not delivery.cancelled() and delivery.exception() and not self._refused.done():
            self._refused.set_result(delivery)

    def _on_wait(self, reason: str) -> None:
        self._say(f"waiting: {reason}")

    async def _deliver(self, request: requests.Feed, before: asyncio.Task[None] | None) -> None:
        if before and not before.done():
            try:
                if await self._is_confirmed(request):
                    return
            except (UnreachableError, NotNowError):
                pass
        if before:
            await asyncio.shield(before)
        if not await patiently(lambda: self._is_confirmed(request), self._on_wait):
            raise MotifdError(
                "the daemon no longer has the records that it confirmed: was the stream dropped, "
                "or its state replaced? Feed them again"
            )

    async def _is_confirmed(self, request: requests.Feed) -> bool:
        answer = await self._link.ask(self._stream, request)
        if answer["accepted"] + answer["rejected"] > self.tally.accepted + self.tally.rejected:
            self.tally = Tally(answer["accepted"], answer["rejected"], answer["first_reason"])
        return bool(answer["confirmed"] >= request.number)


def _pieces(batch: Batch, limit: int) -> Iterator[Batch]:
    records, rejections = batch
    if len(records) + len(rejections) <= 2 or len(msgspec.msgpack.encode(batch)) <= limit:
        yield batch
        return
    some, few = len(records) // 2, len(rejections) // 2
    yield from _pieces(Batch(records[:some], rejections[:few]), limit)
    yield from _pieces(Batch(records[some:], rejections[few:]), limit)
