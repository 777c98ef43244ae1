"""Feeding a stream from files: once, or for as long as they grow."""

import asyncio
import hashlib
import os
import signal
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing
from itertools import permutations
from pathlib import Path
from typing import Any

from motifd.clients.client import in_thread
from motifd.clients.feeder import Feeder
from motifd.clients.files import read_batches
from motifd.clients.follow import Follower
from motifd.clients.link import Link
from motifd.clients.mining import Tally
from motifd.clients.rotation import is_rotation
from motifd.daemon import requests
from motifd.daemon.mqtt.connection import either
from motifd.daemon.records import Batch, Extractor
from motifd.daemon.records.decoder import format_of
from motifd.daemon.settings import Settings
from motifd.kernels.errors import MotifdError

POLL_SECONDS = 0.05
PARTING_SECONDS = 5
REPORT_SECONDS = 2

Reader = Callable[[list[tuple[Path | None, Settings]], str | None], Iterator[Batch]]


class Shipment:
    def __init__(
        self,
        link: Link,
        stream: str,
        given: dict[str, Any],
        encoding: str | None,
        say: Callable[[str], object],
    ) -> None:
        self._link, self._stream, self._given = link, stream, given
        self._encoding, self._say = encoding, say

    async def send(self, paths: list[Path | None], read: Reader) -> Tally:
        """A fault in any file stops it before the first record, so that a second try is safe."""
        stored = await self._stored_settings()
        sources = [(path, self._settings_for(path, stored)) for path in paths]
        for path, settings in sources:
            if path and not (path.is_fifo() or path.is_char_device()):
                next(read_batches(path, settings, encoding=self._encoding), None)
        feeder = Feeder(self._link, self._stream, self._say)
        await feeder.open(self._given)
        batches = ((batch, None) for batch in read(sources, self._encoding))
        return await self._carry(feeder, in_thread(batches))

    async def follow(self, paths: list[Path]) -> Tally:
        """Until SIGTERM or SIGINT. Each file's place is stored by the daemon, with its records."""
        logs = _distinct_logs(paths)
        stop, stored = asyncio.Event(), await self._stored_settings()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        tasks = [asyncio.create_task(self._tail(log, stored, stop)) for log in logs]
        await either(asyncio.create_task(stop.wait()), *tasks)
        stop.set()
        try:
            tallies = await asyncio.wait_for(asyncio.gather(*tasks), PARTING_SECONDS)
        except TimeoutError:
            raise MotifdError(
                "stopped before the daemon confirmed the last lines: the next --follow sends them"
            ) from None
        return Tally(
            sum(tally.accepted for tally in tallies),
            sum(tally.rejected for tally in tallies),
            next((tally.first_reason for tally in tallies if tally.rejected), None),
        )

    async def _tail(self, path: Path, stored: Settings, stop: asyncio.Event) -> Tally:
        feeder, settings = (
            Feeder(self._link, self._stream, self._say),
            self._settings_for(path, stored),
        )
        place = b"%b:%b" % (socket.gethostname().encode(), os.fsencode(path))
        _, cursor = await feeder.open(self._given, hashlib.sha256(place).hexdigest())
        if not await asyncio.to_thread(path.exists):
            self._say(f"waiting: {path} is not there yet")

        async def batches(file: Follower) -> AsyncIterator[tuple[Batch, bytes]]:
            is_new = cursor is None
            while not stop.is_set():
                if (found := file.poll()) is None:
                    await asyncio.sleep(POLL_SECONDS)
                    continue
                if is_new:
                    _check_some_are_read(path, found[0], settings)
                is_new = False
                yield found

        with closing(Follower(path, settings, encoding=self._encoding, cursor=cursor)) as file:
            return await self._carry(feeder, batches(file))

    async def _carry(
        self, feeder: Feeder, batches: AsyncIterator[tuple[Batch, bytes | None]]
    ) -> Tally:
        """A pipe or a log may never end, so rejections are told of as they happen."""

        async def report() -> None:
            told = 0
            while True:
                await asyncio.sleep(REPORT_SECONDS)
                if feeder.tally.rejected > told:
                    told = feeder.tally.rejected
                    self._say(f"records are being rejected; the first: {feeder.tally.first_reason}")

        reporting = asyncio.create_task(report())
        try:
            return await feeder.carry(batches)
        finally:
            reporting.cancel()

    async def _stored_settings(self) -> Settings:
        try:
            stored = (await self._link.ask(self._stream, requests.Status()))["settings"]
        except requests.UnknownStreamError:
            stored = {}
        return Settings().changed(stored)

    def _settings_for(self, path: Path | None, stored: Settings) -> Settings:
        """The flags come first, then the file's suffix, and last the form of earlier input."""
        by_suffix = format_of(Settings(), path.name) if path else None
        if by_suffix and stored.format not in (None, by_suffix):
            stored = stored.changed({"format": None, "columns": ()})
        return stored.changed(self._given)


def _check_some_are_read(path: Path, batch: Batch, settings: Settings) -> None:
    """Or a wrong setting would use the file up, since its place moves past rejected lines."""
    fields = Extractor(settings).extract(batch.records)
    if not fields.records and (rejections := batch.rejections + fields.rejections):
        raise MotifdError(f"{path}: {rejections[0].reason}")


def _distinct_logs(paths: list[Path]) -> list[Path]:
    logs = list(dict.fromkeys(map(_whole, paths)))
    for log, other in permutations(logs, 2):
        if is_rotation(other, of=log):
            raise MotifdError(
                f"{other.name} is named as an old part of {log.name}, so lines could come twice: "
                "feed it without --follow"
            )
    return logs


def _whole(path: Path) -> Path:
    """Links are not followed, since a rotation may repoint one."""
    return Path(os.path.normpath(path.absolute()))
