"""A client's connection to the daemon: requests, their replies, and knowing when it is gone."""

import asyncio
import contextlib
import itertools
import secrets
import time
from collections import defaultdict
from collections.abc import Callable

import aiomqtt
import msgspec

from motifd.daemon.mqtt.access import BrokerAccess
from motifd.daemon.mqtt.connection import Connection, Incoming, UnreachableError, either
from motifd.daemon.protocol import DAEMON, Topics, decode, joined_reply
from motifd.daemon.requests import Answer, Ping, Request, raise_if_failure
from motifd.daemon.settings import check_name

FIRST_PATIENCE = 3.0  # seconds, for a daemon that may be starting
PATIENCE = 30.0  # for one that has answered before
PING_SECONDS = 0.5
RESENDS = 5


class Link:
    """Connects when it is first needed, and again after a loss."""

    def __init__(self, access: BrokerAccess) -> None:
        self.topics = Topics(access.prefix)
        self.generation = 0
        """Counts the connections made. Whatever was published between two of them is lost."""
        self.on_fault: Callable[[str], object] = lambda _: None
        self._access = access
        self._connection: Connection | None = None
        self._lost: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()  # first come, first served: requests go out in order
        self._listeners: dict[str, list[Callable[[bytes], object]]] = defaultdict(list)
        self._awaited: dict[str, tuple[asyncio.Future[Answer], dict[int, Answer]]] = {}
        self._ids = (f"{own}-{n}" for own in [secrets.token_hex(8)] for n in itertools.count())
        self._last_heard: float | None = None

    @property
    def has_reached(self) -> bool:
        """Whether a daemon has ever answered."""
        return self._last_heard is not None

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.__aexit__()
        if self._lost:
            await self._lost

    async def listen(self, topic: str, listener: Callable[[bytes], object]) -> None:
        """Call the listener with each payload on the topic, on this connection and later ones."""
        self._listeners[topic].append(listener)
        await self._ready(topic)

    def unlisten(self, topic: str, listener: Callable[[bytes], object]) -> None:
        self._listeners[topic].remove(listener)

    async def ask(self, stream: str | None, request: Request) -> Answer:
        """Waits for as long as the daemon is working on it, and sends it again if it was lost."""
        name = DAEMON if stream is None else check_name(stream, "stream")
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        ids, start = [], time.monotonic()
        try:
            ids.append(await self._send(name, request, answer))
            while not await self._within(PING_SECONDS, answer):
                pong = await self._ping(ids[-1])
                if pong is None:
                    self._check_patience(start)
                elif pong["fault"]:
                    self.on_fault(pong["fault"])
                if pong and not pong["in_hand"] and not await self._within(PING_SECONDS, answer):
                    if len(ids) > RESENDS:
                        raise UnreachableError(
                            f"the daemon answers pings, but {request.name()} requests or their "
                            "replies get lost: check the broker's ACL and its packet size limit"
                        )
                    ids.append(await self._send(name, request, answer))
        finally:
            for sent in ids:
                del self._awaited[sent]
        return raise_if_failure(answer.result())

    async def _ping(self, about: str) -> Answer | None:
        pong: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        sent = await self._send(DAEMON, Ping(about=about), pong)
        try:
            return pong.result() if await self._within(PING_SECONDS, pong) else None
        finally:
            del self._awaited[sent]

    def _check_patience(self, start: float) -> None:
        patience = FIRST_PATIENCE if self._last_heard is None else PATIENCE
        if time.monotonic() > max(start, self._last_heard or 0) + patience:
            raise UnreachableError(
                f"no daemon answers under the prefix {self.topics.prefix!r} on the broker at "
                f"{self._access.address}: start `motifd run`, or check --broker and --prefix"
            )

    async def _within(self, seconds: float, answer: asyncio.Future[Answer]) -> bool:
        lost = self._lost
        assert lost
        await either(answer, lost, seconds=seconds)
        if lost.done() and not answer.done():
            raise UnreachableError(
                f"lost the broker at {self._access.address}: is `motifd run` still up?"
            )
        return answer.done()

    async def _send(self, stream: str, request: Request, answer: asyncio.Future[Answer]) -> str:
        # Clients share a reply topic and tell replies apart by id, because the embedded broker
        # keeps a log for ever for each filter that it has seen.
        connection = await self._ready(self.topics.of(stream, f"reply/{request.name()}"))
        sent = next(self._ids)
        payload = msgspec.msgpack.encode(msgspec.structs.replace(request, id=sent))
        self._awaited[sent] = answer, {}
        connection.send(self.topics.of(stream, f"request/{request.name()}"), payload)
        return sent

    async def _ready(self, topic: str) -> Connection:
        async with self._turn:
            if self._connection is None or (self._lost and self._lost.done()):
                await self.close()
                self._connection = await self._connect()
            if wanted := {topic, *self._listeners} - self._connection.filters:
                await self._connection.subscribe_to(list(wanted))
            return self._connection

    async def _connect(self) -> Connection:
        deadline = time.monotonic() + (0 if self.generation else FIRST_PATIENCE)
        while True:
            connection = Connection(self._access, self._receive, identifier=next(self._ids))
            try:
                await connection.__aenter__()
                break
            except UnreachableError as error:
                if time.monotonic() >= deadline:
                    cure = "start `motifd run`, or check --broker and the login"
                    raise UnreachableError(f"{error}: {cure}") from None
                await asyncio.sleep(0.05)
        self.generation += 1
        self._lost = asyncio.create_task(_until_lost(connection))
        return connection

    def _receive(self, connection: Connection, message: Incoming) -> None:
        if (listeners := self._listeners.get(message.topic)) is not None:
            for listener in listeners:
                listener(message.payload)
            return
        with contextlib.suppress(msgspec.DecodeError, TypeError):
            part = decode(message.payload)
            self._last_heard = time.monotonic()
            answer, parts = self._awaited.get(part.pop("id", None), (None, {}))
            parts[part.get("part", 1)] = part
            if answer and not answer.done() and len(parts) == part.get("parts", 1):
                answer.set_result(joined_reply([parts[number] for number in sorted(parts)]))


async def _until_lost(connection: Connection) -> None:
    with contextlib.suppress(UnreachableError, aiomqtt.MqttError):
        await connection.until_lost()
