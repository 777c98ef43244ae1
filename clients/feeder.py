"""Sending records so that each counts exactly once.

A broker may drop a message and still acknowledge it, so only the daemon's word counts. Batches
are numbered; the daemon takes only the next in turn, and stores its number with its records.
Sending a batch again is therefore always safe.
"""

import asyncio
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import msgspec

from motifd.clients.link import Link
from motifd.clients.mining import Tally
from motifd.daemon import requests
from motifd.daemon.limits import MESSAGE_BYTES, MIB
from motifd.daemon.mqtt.connection import UnreachableError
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
    def __init__(self, link: Link, stream: str, on_wait: Callable[[str], object]) -> None:
        self.tally = Tally()
        """What the daemon has confirmed so far."""
        self._link, self._stream, self._on_wait = link, stream, on_wait
        self._name = secrets.token_hex(12)
        self._source: str | None = None
        self._number = 0
        self._in_flight: deque[asyncio.Task[None]] = deque()

    async def open(
        self, settings: dict[str, Any], source: str | None = None
    ) -> tuple[Settings, bytes | None]:
        """Returns the stream's settings, and where the source's last feeder got to."""
        self._source = source
        request = requests.Open(settings=settings, feeder=self._name, source=source)
        answer = await self._link.ask(self._stream, request)
        return Settings().changed(answer["settings"]), answer["cursor"]

    async def send(self, batch: Batch, cursor: bytes | None = None) -> None:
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
            await asyncio.sleep(0)

    def check(self) -> None:
        """Raise if a batch was refused."""
        while self._in_flight and self._in_flight[0].done():
            self._in_flight.popleft().result()

    async def finish(self) -> Tally:
        """Returns once every record is on the daemon's disk."""
        while self._in_flight:
            await self._in_flight.popleft()
        flush = partial(self._link.ask, self._stream, requests.Flush())
        self.tally.warning = (await patiently(flush, self._on_wait))["warning"]
        return self.tally

    async def abandon(self) -> None:
        for task in self._in_flight:
            task.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)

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
