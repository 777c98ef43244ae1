"""An exact copy of a live result."""

import asyncio
import contextlib
from collections import deque
from typing import Self

import msgspec

from motifd.clients.feeder import patiently
from motifd.clients.link import Link
from motifd.daemon import requests
from motifd.daemon.limits import MIB
from motifd.daemon.protocol import decode, timestamp
from motifd.daemon.requests import UnknownStreamError
from motifd.daemon.settings import check_name
from motifd.daemon.streams.clock import now
from motifd.kernels.patterns import Pattern

QUIET_SECONDS = 1.0  # then ask for the revision, in case the last change was lost
BACKLOG_BYTES = 256 * MIB  # past this, fetching the result afresh is the cheaper way


class Update(msgspec.Struct):
    """One revision's changes, or after a gap the net changes of several."""

    stream: str
    revision: int
    time: str
    added: list[Pattern]
    removed: list[Pattern]
    updated: list[Pattern]


class _Part(Update):
    part: int
    parts: int


class Subscription:
    """Iterate over it to get each `Update`. `patterns` is then exact as of that revision.

    A lost message, a lost connection or a restart is noticed by its gap in the revisions, and
    mended by fetching the whole result.
    """

    def __init__(self, link: Link, stream: str, bias: str | None) -> None:
        self.patterns: dict[str, Pattern] = {}
        """By id."""
        self.revision = 0
        self._link, self._stream, self._bias = link, check_name(stream, "stream"), bias
        self._topic = link.topics.of(stream, "changes", bias and check_name(bias, "bias"))
        self._payloads: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._arrived = asyncio.Event()
        self._parts: dict[int, _Part] = {}  # of the next revision
        self._time: str | None = None  # of this revision, if it came as a change

    async def __aenter__(self) -> Self:
        await self._link.listen(self._topic, self._receive)
        await self._resynchronise()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._link.unlisten(self._topic, self._receive)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update:
        while (update := await patiently(self._step, lambda _: None)) is None:
            pass
        return update

    async def catch_up(self) -> None:
        """Apply changes until the copy has all that the daemon has confirmed."""
        request = requests.Patterns(bias=self._bias, top=0)
        target = await patiently(lambda: self._link.ask(self._stream, request), lambda _: None)
        while self.revision < target["revision"]:
            await anext(self)

    def _receive(self, payload: bytes) -> None:
        if self._backlog_bytes > BACKLOG_BYTES:
            self._payloads.clear()
            self._backlog_bytes = 0
        self._payloads.append(payload)
        self._backlog_bytes += len(payload)
        self._arrived.set()

    async def _step(self) -> Update | None:
        if not self._payloads:
            self._arrived.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS):
                    await self._arrived.wait()
        if not self._payloads:
            missed = await self._daemon_revision() not in (None, self.revision)
            return await self._resynchronise() if missed and not self._payloads else None
        payload = self._payloads.popleft()
        self._backlog_bytes -= len(payload)
        try:
            part: _Part = decode(payload, _Part)
        except msgspec.DecodeError:
            return None  # not the daemon's
        # A repeat bears its first time. An old number with a new time is from a restored backup.
        rewound = part.revision <= self.revision and self._time and part.time > self._time
        if rewound or part.revision > self.revision + 1:
            return await self._resynchronise()
        if part.revision == self.revision + 1:
            self._parts[part.part] = part
            if len(self._parts) == part.parts:
                return self._apply(part.time)
        return None

    def _apply(self, time: str) -> Update:
        parts, self._parts = self._parts.values(), {}
        self.revision, self._time = self.revision + 1, time
        update = Update(self._stream, self.revision, time, [], [], [])
        for part in parts:
            update.added += part.added
            update.removed += part.removed
            update.updated += part.updated
        for pattern in update.removed:
            self.patterns.pop(pattern.id, None)
        self.patterns.update((pattern.id, pattern) for pattern in update.added + update.updated)
        return update

    async def _daemon_revision(self) -> int | None:
        try:
            status = await self._link.ask(self._stream, requests.Status())
        except UnknownStreamError:
            return -1 if self.patterns else None
        revision: int | None = (status["biases"].get(self._bias, {}) if self._bias else status).get(
            "revision", -1 if self.patterns else None
        )
        return revision

    async def _resynchronise(self) -> Update:
        try:
            answer = await self._link.ask(self._stream, requests.Patterns(bias=self._bias))
        except UnknownStreamError:
            answer = {"revision": 0, "patterns": []}
        old, new = self.patterns, {pattern.id: pattern for pattern in answer["patterns"]}
        self.patterns, self.revision, self._parts = new, answer["revision"], {}
        self._time = None
        return Update(
            self._stream,
            self.revision,
            timestamp(now()),
            added=[pattern for id_, pattern in new.items() if id_ not in old],
            removed=[pattern for id_, pattern in old.items() if id_ not in new],
            updated=[pattern for id_, pattern in new.items() if old.get(id_, pattern) != pattern],
        )
