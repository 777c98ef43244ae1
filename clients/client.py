"""The async client of a running daemon."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from motifd.clients.alerts import Alerts
from motifd.clients.feeder import Feeder
from motifd.clients.link import Link
from motifd.clients.mining import Records, Tally, batches_of
from motifd.clients.subscription import Subscription
from motifd.daemon import requests
from motifd.daemon.mqtt.access import BrokerAccess
from motifd.daemon.records import Batch, admit
from motifd.daemon.requests import Answer
from motifd.daemon.settings import convert, given_settings
from motifd.kernels.patterns import Patterns

log = logging.getLogger("motifd")
T = TypeVar("T")


class Client:
    """Use it in `async with`. A mistake, or an absent daemon, raises `MotifdError`.

    Besides `broker` it takes `prefix`, `username`, `password_file`, `ca_file`, `cert_file` and
    `key_file`.
    """

    def __init__(self, broker: str | None = None, **access: Any) -> None:
        named = {name: os.fspath(value) for name, value in access.items() if value is not None}
        broker = broker or os.environ.get("MOTIFD_BROKER")
        self.link = Link(convert(named | {"broker": broker}, BrokerAccess))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.link.close()

    async def feed(
        self, stream: str, records: Records | str | Mapping[str, Any], **settings: Any
    ) -> Tally:
        """Create the stream if need be, and return once every record is on the daemon's disk.

        Once it has reached the daemon it rides out any outage, and each record counts once.
        """
        feeder, given = Feeder(self.link, stream, log.info), given_settings(settings)
        stored, _ = await feeder.open(given)

        def admitted() -> Iterator[tuple[Batch, None]]:
            for batch in batches_of(records, stored.changed(given)):
                yield batch if isinstance(records, Path) else admit(batch.records), None

        return await feeder.carry(in_thread(admitted()))

    async def patterns(
        self,
        stream: str,
        *,
        bias: str | None = None,
        min_support: int | str | None = None,
        containing: str | None = None,
        top: int | None = None,
        productions: bool = False,
    ) -> Patterns:
        """The current result. Another `min_support` is mined for this query alone."""
        request = requests.Patterns(bias, min_support, containing, top, productions)
        found: Patterns = (await self.link.ask(stream, request))["patterns"]
        return found

    async def find(
        self, stream: str, text: str, *, bias: str | None = None, limit: int = 10
    ) -> Answer:
        """Any phrase's `support` and `occurrences`, and the newest `records` that hold it."""
        return await self.link.ask(stream, requests.Find(text, bias, limit))

    async def set(
        self, stream: str, *, discard: bool = False, drop_bias: str | None = None, **settings: Any
    ) -> Answer:
        """Change settings, and return the status.

        A `bias` joins the stream's others. A window that loses records needs `discard`.
        """
        request = requests.Set(given_settings(settings), discard, [drop_bias] if drop_bias else [])
        return await self.link.ask(stream, request)

    async def status(self, stream: str | None = None) -> Answer:
        return await self.link.ask(stream, requests.Status())

    async def drop(self, stream: str) -> None:
        """Delete the stream with its records, and clear its retained topics."""
        await self.link.ask(stream, requests.Drop())

    def subscribe(self, stream: str, *, bias: str | None = None) -> Subscription:
        """Use it in `async with`, then `async for`. The stream need not exist yet."""
        return Subscription(self.link, stream, bias)

    def alerts(self, stream: str, *, bias: str | None = None, recent: int = 0) -> Alerts:
        """Use it in `async with`, then `async for`. It starts with the last `recent` alerts."""
        return Alerts(self.link, stream, bias, recent)

    async def history(self, stream: str, ids: Iterable[str], *, bias: str | None = None) -> Answer:
        """The `times`, and in `history` each pattern's supports then, with when it was seen."""
        return await self.link.ask(stream, requests.History(list(ids), bias))

    async def diff(
        self, stream: str, since: str = "1h", *, bias: str | None = None, top: int | None = None
    ) -> Answer:
        """The patterns that `came`, `went` and `moved`, the largest moves first."""
        return await self.link.ask(stream, requests.Diff(since, bias, top))


async def in_thread(items: Iterator[T]) -> AsyncIterator[T]:
    """Draw from an iterator that may block, one item ahead. The thread never holds up an exit."""
    loop, room = asyncio.get_running_loop(), threading.Semaphore()
    drawn: asyncio.Queue[tuple[T] | BaseException | None] = asyncio.Queue()
    wanted = True

    def draw() -> None:
        end: BaseException | None = None
        try:
            for item in items:
                loop.call_soon_threadsafe(drawn.put_nowait, (item,))
                if not (room.acquire() and wanted):
                    return
        except BaseException as error:
            end = error
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(drawn.put_nowait, end)

    threading.Thread(target=draw, daemon=True).start()
    try:
        while isinstance(outcome := await drawn.get(), tuple):
            yield outcome[0]
            room.release()
        if outcome:
            raise outcome
    finally:
        wanted = False
        room.release()
