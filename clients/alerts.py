"""A stream's alerts as they happen, each once and in order."""

import asyncio
import contextlib
from collections import deque
from typing import Self

import msgspec

from motifd.clients.feeder import patiently
from motifd.clients.link import Link
from motifd.daemon import requests
from motifd.daemon.alerts.model import Alert
from motifd.daemon.limits import ALERTS
from motifd.daemon.requests import UnknownStreamError
from motifd.daemon.settings import check_name

QUIET_SECONDS = 5.0  # then ask anyway, in case the broker lost a message


class Alerts:
    """The topic serves only as a bell. The alerts come from the daemon's own numbered list, so
    an outage or a restart loses and repeats none.
    """

    def __init__(self, link: Link, stream: str, bias: str | None, recent: int) -> None:
        self._link, self._stream = link, check_name(stream, "stream")
        self._bias, self._recent = bias, recent
        self._topic = link.topics.of(stream, "alerts")
        self._number = 0  # of the last alert fetched
        self._fetched: deque[Alert] = deque()
        self._bell = asyncio.Event()

    async def __aenter__(self) -> Self:
        await self._link.listen(self._topic, self._ring)
        await self._fetch(self._recent)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._link.unlisten(self._topic, self._ring)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Alert:
        while not self._fetched:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS):
                    await self._bell.wait()
            self._bell.clear()
            await patiently(lambda: self._fetch(ALERTS), lambda _: None)
        return self._fetched.popleft()

    def _ring(self, _: bytes) -> None:
        self._bell.set()

    async def _fetch(self, limit: int) -> None:
        request = requests.Alerts(limit, self._number, self._bias)
        try:
            answer = await self._link.ask(self._stream, request)
        except UnknownStreamError:
            return
        self._fetched += msgspec.convert(answer["alerts"], list[Alert])
        self._number = answer["total"]
