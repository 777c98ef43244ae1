"""Records from plain publishers, on a connection whose session the broker keeps."""

import asyncio
import logging
import time
import zlib
from functools import lru_cache
from typing import NoReturn

from paho.mqtt.client import topic_matches_sub

from motifd.daemon.config import Config
from motifd.daemon.engine import Engine, Message, Publication
from motifd.daemon.mqtt.connection import Connection, Incoming
from motifd.daemon.mqtt.filters import disjoint
from motifd.daemon.mqtt.outbox import Outbox
from motifd.daemon.protocol import DAEMON, Topics

log = logging.getLogger("motifd")

PROBE_SECONDS = 0.05
WARNING_SECONDS = 60


class Intake:
    """A broker drops silently when its queue for us is full.

    So while records flow we send numbered probes down the same queue. A gap proves a loss.
    """

    def __init__(self, config: Config, engine: Engine, outbox: Outbox, run: str) -> None:
        self.last_heard = 0.0
        self._engine, self._outbox, self._run = engine, outbox, run.encode()
        self._topics = Topics(config.prefix)
        self._probe_topic = self._topics.of(DAEMON, "in")
        self._probes_sent = self._probes_back = 0
        self._next_warning = 0.0
        self._heard = asyncio.Event()
        self._full = asyncio.Event()
        self.apply(config)

    def apply(self, config: Config) -> None:
        self._routes = [
            (topic, name) for name in config.streams for topic in config.topics_of(name)
        ]
        self.filters = disjoint([self._topics.of("+", "in"), *(t for t, _ in self._routes)])
        self._streams_of = lru_cache(4096)(self._route)

    def receive(self, connection: Connection, message: Incoming) -> None:
        topic = message.topic
        if topic == self._probe_topic:
            self._count_probe(message.payload)
        # A retained message comes again with each subscription, and would count each time.
        streams = () if message.retain else self._streams_of(topic)
        if streams:
            self.last_heard = time.monotonic()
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

    async def probe(self) -> NoReturn:
        self._probes_back = self._probes_sent  # what was lost while we were away proves nothing
        while True:
            await self._heard.wait()
            self._heard.clear()
            self._probes_sent += 1
            probe = b"%b %d" % (self._run, self._probes_sent)
            self._outbox.publish([Publication(self._probe_topic, probe)])
            await asyncio.sleep(PROBE_SECONDS)

    def _count_probe(self, payload: bytes) -> None:
        run, _, digits = payload.partition(b" ")
        if run != self._run or not digits[:18].isdigit():
            return
        number = int(digits[:18])
        if number > self._probes_back + 1:
            self._engine.losses += 1
            if time.monotonic() >= self._next_warning:
                self._next_warning = time.monotonic() + WARNING_SECONDS
                log.warning(
                    "the broker dropped messages on their way here: enlarge its queue "
                    "(max_queued_messages, or broker_buffer), or send with `motifd feed`"
                )
        self._probes_back = max(self._probes_back, number)

    def _route(self, topic: str) -> tuple[str, ...]:
        stream, leaf = self._topics.split(topic) or ("", "")
        if leaf == "in":
            return (stream,) if stream != DAEMON else ()
        if self._topics.is_ours(topic):
            return ()  # a wide filter must not feed the daemon its own words
        return tuple({name: None for each, name in self._routes if topic_matches_sub(each, topic)})
