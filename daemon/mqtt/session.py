"""The daemon's life on a broker: two connections, made again whenever either is lost.

Records from plain publishers have their own, because holding those back must not hold up
requests, nor the broker's acknowledgements of what the daemon publishes.
"""

import asyncio
import contextlib
import logging
import zlib
from collections.abc import Callable
from typing import NoReturn

import aiomqtt
import msgspec

from motifd.daemon.config import Config
from motifd.daemon.engine import Engine, Publication
from motifd.daemon.mqtt.access import BrokerAccess
from motifd.daemon.mqtt.connection import Connection, Incoming
from motifd.daemon.mqtt.exchange import Exchange
from motifd.daemon.mqtt.intake import Intake
from motifd.daemon.mqtt.outbox import Outbox
from motifd.daemon.protocol import DAEMON, Topics, decode, encode
from motifd.daemon.streams.clock import now
from motifd.kernels.errors import MotifdError

log = logging.getLogger("motifd")

LONGEST_PAUSE = 2.0
RIVAL_SECONDS = 0.05  # how long to listen for another daemon, unless its status says online


class Session:
    def __init__(
        self, config: Config, access: BrokerAccess, engine: Engine, outbox: Outbox
    ) -> None:
        self.online = asyncio.Event()
        self._access, self._engine, self._outbox = access, engine, outbox
        self._topics = Topics(config.prefix)
        self._offline = encode({"status": "offline"}, config.output)
        self._is_embedded = config.broker is None
        self.intake = Intake(config, engine, outbox)
        self._exchange = Exchange(self._topics, engine, outbox, engine.store_id)
        self._reconfigured = asyncio.Event()
        self._ever_online = self._gone = False

    def apply(self, config: Config) -> None:
        self.intake.apply(config)
        self._reconfigured.set()

    async def run(self, on_online: Callable[[], object]) -> None:
        pause, complaint = 0.01, None
        while not self._gone:  # a cancellation that meets a lost connection is swallowed
            try:
                await self._serve(on_online)
            except* (MotifdError, aiomqtt.MqttError) as errors:
                error = first_of(errors)
                if not self._ever_online and type(error) is MotifdError:
                    raise error from None
                if self.online.is_set():
                    pause, complaint = 0.01, None
                if complaint != str(error):
                    log.warning("%s; trying again", complaint := str(error))
            self.online.clear()
            self._engine.inbox.listening_since = None
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.1 if self._is_embedded else LONGEST_PAUSE)

    async def close_intake(self, seconds: float) -> None:
        """The embedded broker ends with the daemon, so take what it has accepted first."""
        if self._is_embedded and self.online.is_set():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self.intake.catch_up()
        self.intake.is_open = False

    async def say_goodbye(self, seconds: float) -> None:
        """A clean disconnection cancels the last will, so say the same."""
        said = asyncio.Event()
        self._outbox.publish([Publication(self._topics.status, self._offline, True, said.set)])
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(said.wait(), seconds if self.online.is_set() else 0)
        self._gone = True

    async def _serve(self, on_online: Callable[[], object]) -> NoReturn:
        # With the prefix in it, a copy of the store can run beside the original.
        name = f"motifd-{self._engine.store_id}-{zlib.crc32(self._topics.prefix.encode()):08x}"
        will = aiomqtt.Will(self._topics.status, self._offline, qos=1, retain=True)
        if not self._is_embedded and not self._ever_online:
            await self._refuse_if_rival()
        self.intake.detector.start_afresh()
        async with (
            Connection(self._access, self.intake.receive, session=name) as records,
            Connection(
                self._access, self._exchange.receive, identifier=f"{name}-out", will=will
            ) as out,
            asyncio.TaskGroup() as tasks,
        ):
            tasks.create_task(records.until_lost())
            tasks.create_task(out.until_lost())
            tasks.create_task(self.intake.resume_when_there_is_room(records))
            if not records.resumed:
                self._engine.inbox.put(self._engine.forget_receipts)
            await self._subscribe(records, self.intake.filters)
            await out.subscribe_to([self._exchange.filter])
            tasks.create_task(self._outbox.deliver(out))
            tasks.create_task(self.intake.probe())
            self._engine.inbox.put(self._engine.announce_again)
            self._engine.inbox.listening_since = now()
            self._ever_online = True
            self.online.set()
            on_online()
            while True:
                await self._reconfigured.wait()
                self._reconfigured.clear()
                added = [each for each in self.intake.filters if each not in records.filters]
                await self._subscribe(records, added)

    async def _subscribe(self, records: Connection, filters: list[str]) -> None:
        """The broker keeps a session's old filters, and they might overlap with today's."""
        wanted = self.intake.filters
        if filters:
            await records.subscribe_to(filters)
        for stale in set(self._engine.filters) - set(wanted):
            with contextlib.suppress(aiomqtt.MqttError):  # some never answer for a filter they lack
                await records.unsubscribe(stale, timeout=1)
        self._engine.inbox.put(lambda: self._engine.remember_filters(wanted))

    async def _refuse_if_rival(self) -> None:
        """Two daemons under one prefix would both answer for each stream."""
        heard: asyncio.Queue[Incoming] = asyncio.Queue()
        async with Connection(self._access, lambda _, message: heard.put_nowait(message)) as scout:
            await scout.subscribe_to([self._topics.status, self._topics.of(DAEMON, "reply/ping")])
            scout.send(self._topics.of(DAEMON, "request/ping"), b"{}")
            patience = RIVAL_SECONDS
            with contextlib.suppress(TimeoutError, msgspec.DecodeError):
                said = {}
                while "daemon" not in said:
                    said = decode((await asyncio.wait_for(heard.get(), patience)).payload)
                    patience = 1.0 if said.get("status") == "online" else patience
                raise MotifdError(
                    f"another motifd is using the prefix {self._topics.prefix!r} on this broker: "
                    "give this one its own --prefix"
                )


def first_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
