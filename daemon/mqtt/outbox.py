"""The engine's outlet: what it says waits here, in order, until the broker has taken it."""

import asyncio
from collections import deque
from itertools import islice
from typing import NoReturn

from motifd.daemon.engine import Publication
from motifd.daemon.limits import MIB
from motifd.daemon.mqtt.connection import Connection, Incoming

OUTBOX_BYTES = 256 * MIB
ENVELOPE_BYTES = 256
IN_FLIGHT = 16


class Outbox:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._handed_over: deque[Publication] = deque()  # by any thread
        self._is_called = False
        self._queue: deque[Publication] = deque()
        self._bytes = 0
        self._filled = asyncio.Event()

    @property
    def is_full(self) -> bool:
        return self._bytes > OUTBOX_BYTES

    def acknowledge(self, receipts: list[tuple[Connection, Incoming]]) -> None:
        def send() -> None:
            for connection, message in receipts:
                connection.acknowledge(message)

        self._loop.call_soon_threadsafe(send)

    def publish(self, publications: list[Publication]) -> None:
        """Waking the loop is dear, so one call takes in all that has been handed over by then."""
        self._handed_over.extend(publications)
        if not self._is_called:
            self._is_called = True
            self._loop.call_soon_threadsafe(self._enqueue)

    async def deliver(self, connection: Connection) -> NoReturn:
        """What is in flight when the connection goes is sent again on the next."""
        while True:
            await self._filled.wait()
            group = list(islice(self._queue, IN_FLIGHT))
            await connection.send_all([publication[:3] for publication in group])
            for publication in group:
                self._queue.popleft()
                self._bytes -= len(publication.payload) + ENVELOPE_BYTES
                if publication.on_taken:
                    publication.on_taken()
            if not self._queue:
                self._filled.clear()

    def _enqueue(self) -> None:
        self._is_called = False  # first, so that whatever comes from here on calls again
        while self._handed_over:
            self._queue.append(publication := self._handed_over.popleft())
            self._bytes += len(publication.payload) + ENVELOPE_BYTES
            self._filled.set()
