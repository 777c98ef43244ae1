"""The engine's outlet: what it says waits here, in order, until the broker has taken it."""

import asyncio
import math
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
        self._queue: deque[Publication] = deque()
        self._bytes = 0
        self._filled = asyncio.Event()
        self.emptied = asyncio.Event()
        self.emptied.set()

    @property
    def is_full(self) -> bool:
        return self._bytes > OUTBOX_BYTES

    def acknowledge(self, receipts: list[tuple[Connection, Incoming]]) -> None:
        def send() -> None:
            for connection, message in receipts:
                connection.acknowledge(message)

        self._loop.call_soon_threadsafe(send)

    def publish(self, publications: list[Publication]) -> None:
        self._loop.call_soon_threadsafe(self._enqueue, publications)

    async def deliver(self, connection: Connection) -> NoReturn:
        """What is in flight when the connection goes is sent again on the next."""
        while True:
            await self._filled.wait()
            group = list(islice(self._queue, IN_FLIGHT))
            async with asyncio.TaskGroup() as sending:
                for topic, payload, retain, _ in group:
                    sending.create_task(
                        connection.publish(topic, payload, 1, retain, timeout=math.inf)
                    )
            for publication in group:
                self._queue.popleft()
                self._bytes -= len(publication.payload) + ENVELOPE_BYTES
                if publication.on_taken:
                    publication.on_taken()
            if not self._queue:
                self._filled.clear()
                self.emptied.set()

    def _enqueue(self, publications: list[Publication]) -> None:
        self._queue += publications
        self._bytes += sum(len(each.payload) + ENVELOPE_BYTES for each in publications)
        self._filled.set()
        self.emptied.clear()
