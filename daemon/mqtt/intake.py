"""Records from plain publishers, on a connection whose session the broker keeps."""

import asyncio
import logging
import zlib
from functools import lru_cache
from typing import NoReturn

from paho.mqtt.client import topic_matches_sub

from motifd.daemon.config import Config
from motifd.daemon.engine import Engine, Message, Publication
from motifd.daemon.mqtt.connection import Connection, Incoming
from motifd.daemon.mqtt.filters import disjoint, is_answerable
from motifd.daemon.mqtt.losses import LossDetector
from motifd.daemon.mqtt.outbox import Outbox
from motifd.daemon.protocol import DAEMON, Topics

log = logging.getLogger("motifd")

PROBE_SECONDS = 0.05
BACKLOG = 50  # messages; the embedded broker has up to 100 on their way


class Intake:
    def __init__(self, config: Config, engine: Engine, outbox: Outbox) -> None:
        self.is_open = True
        """Once it is not, messages are left unacknowledged, so the broker keeps them."""
        self.detector = LossDetector(self._count_loss)
        self._engine, self._outbox = engine, outbox
        self._is_embedded = config.broker is None
        self._topics = Topics(config.prefix)
        self._probe_topic = self._topics.of(DAEMON, "in")
        self._received = 0
        self._heard = asyncio.Event()
        self._full = asyncio.Event()
        self.filters: list[str] = []
        self.apply(config)

    def apply(self, config: Config) -> None:
        self._routes = [
            (topic, name) for name in config.streams for topic in config.topics_of(name)
        ]
        # Replacing a filter would lose what waits behind it, and two that overlap would double
        # messages. So while the daemon runs, filters are only added, and only if they stand apart.
        for wanted in disjoint([self._topics.of("+", "in"), *(t for t, _ in self._routes)]):
            together = disjoint([*self.filters, wanted])
            if set(self.filters) <= set(together):
                self.filters = together
            else:
                log.warning("%s overlaps the topics in force, so it needs a restart", wanted)
        self._streams_of = lru_cache(4096)(self._route)

    def receive(self, connection: Connection, message: Incoming) -> None:
        if not self.is_open:
            return
        topic = message.topic
        if message.qos:
            self.detector.see_id(message.mid)
        if topic == self._probe_topic:
            self.detector.see_probe(message.payload)
        # A retained message comes again with each subscription, and would count each time.
        streams = () if message.retain else self._streams_of(topic)
        if streams:
            self._received += 1
            self._heard.set()
        fingerprint = None
        if streams and message.qos:
            fingerprint = message.mid << 32 | zlib.crc32(
                message.payload, zlib.crc32(topic.encode())
            )
        inbox = self._engine.inbox
        receipt = connection, message
        inbox.put(Message(streams, message.payload, fingerprint, message.dup, receipt))
        if inbox.messages.is_full:
            connection.pause()
            self._full.set()

    async def resume_when_there_is_room(self, connection: Connection) -> NoReturn:
        while True:
            await self._full.wait()
            await asyncio.sleep(0.005)
            if not self._engine.inbox.messages.is_full:
                self._full.clear()
                connection.resume()

    async def catch_up(self) -> None:
        """Returns once the broker holds no backlog: a probe comes back with little before it."""
        while not self._engine.fault:
            self._outbox.publish([Publication(self._probe_topic, self.detector.next_probe())])
            awaited, before = self.detector.probes_sent, self._received
            while self.detector.probes_back < awaited and not self._engine.fault:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            if self._received - before < BACKLOG and not self._engine.inbox.messages.items:
                break

    async def probe(self) -> NoReturn:
        while True:
            await self._heard.wait()
            self._heard.clear()
            self._outbox.publish([Publication(self._probe_topic, self.detector.next_probe())])
            await asyncio.sleep(PROBE_SECONDS)
            # The embedded broker overwrites the oldest, so probes must lie all along a backlog.
            # In another broker's queue they would take the place of records.
            if self._is_embedded and self._engine.inbox.messages.items:
                self._heard.set()

    def _count_loss(self) -> None:
        self._engine.losses += 1

    def _route(self, topic: str) -> tuple[str, ...]:
        stream, leaf = self._topics.split(topic) or ("", "")
        if leaf == "in":
            return (stream,) if stream != DAEMON and is_answerable(topic) else ()
        if self._topics.is_ours(topic):
            return ()  # a wide filter must not feed the daemon its own words
        return tuple({name: None for each, name in self._routes if topic_matches_sub(each, topic)})
