"""Feeding a stream from files: once, or for as long as they grow."""

import asyncio
import hashlib
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from motifd.clients.client import in_thread
from motifd.clients.feeder import Feeder, patiently
from motifd.clients.files import read_batches
from motifd.clients.follow import Follower
from motifd.clients.link import Link
from motifd.clients.mining import Tally
from motifd.daemon import requests
from motifd.daemon.records import Batch
from motifd.daemon.settings import Settings

POLL_SECONDS = 0.05
PARTING_SECONDS = 5

Reader = Callable[[list[Path | None], Settings, str | None], Iterator[Batch]]


class Shipment:
    def __init__(
        self,
        link: Link,
        stream: str,
        given: dict[str, Any],
        encoding: str | None,
        on_wait: Callable[[str], object],
    ) -> None:
        self._link, self._stream, self._given = link, stream, given
        self._encoding, self._on_wait = encoding, on_wait

    async def send(self, paths: list[Path | None], read: Reader) -> Tally:
        """A fault in any file stops it before the first record, so that a second try is safe."""
        settings = await self._settings()
        for path in paths:
            if path and not (path.is_fifo() or path.is_char_device()):
                next(read_batches(path, settings, encoding=self._encoding), None)
        feeder = Feeder(self._link, self._stream, self._on_wait)
        await patiently(lambda: feeder.open(self._given), self._on_wait)
        try:
            async for batch in in_thread(read(paths, settings, self._encoding)):
                await feeder.send(batch)
            return await feeder.finish()
        finally:
            await feeder.abandon()

    async def follow(self, paths: list[Path]) -> Tally:
        """Until SIGTERM or SIGINT. Each file's place is stored by the daemon, with its records."""
        stop, settings, total = asyncio.Event(), await self._settings(), Tally()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        feeders = {
            path: Feeder(self._link, self._stream, self._on_wait) for path in map(_whole, paths)
        }
        tasks = [asyncio.create_task(self._tail(*each, settings, stop)) for each in feeders.items()]
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([stopping, *tasks], return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        with suppress(TimeoutError):  # what is not confirmed by then is read again next time
            await asyncio.wait_for(asyncio.gather(*tasks), PARTING_SECONDS)
        for feeder in feeders.values():
            total.accepted += feeder.tally.accepted
            total.rejected += feeder.tally.rejected
            total.first_reason = total.first_reason or feeder.tally.first_reason
        return total

    async def _tail(
        self, path: Path, feeder: Feeder, settings: Settings, stop: asyncio.Event
    ) -> None:
        place = b"%b:%b" % (socket.gethostname().encode(), os.fsencode(path))
        source = hashlib.sha256(place).hexdigest()
        _, cursor = await patiently(lambda: feeder.open(self._given, source), self._on_wait)
        if not await asyncio.to_thread(path.exists):
            self._on_wait(f"{path} is not there yet")
        try:
            with closing(Follower(path, settings, encoding=self._encoding, cursor=cursor)) as file:
                while not stop.is_set():
                    if found := file.poll():
                        await feeder.send(*found)
                    else:
                        feeder.check()
                        await asyncio.sleep(POLL_SECONDS)
            await feeder.finish()
        finally:
            await feeder.abandon()

    async def _settings(self) -> Settings:
        """What the stream's settings will be, which says how the files are to be read."""
        try:
            stored = (await self._link.ask(self._stream, requests.Status()))["settings"]
        except requests.UnknownStreamError:
            stored = {}
        return Settings().changed(stored).changed(self._given)


def _whole(path: Path) -> Path:
    """Links are not followed, since a rotation may repoint one."""
    return Path(os.path.normpath(path.absolute()))
