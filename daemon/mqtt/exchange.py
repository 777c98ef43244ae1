"""Requests and replies over MQTT: `STREAM/request/NAME` is answered on `STREAM/reply/NAME`."""

import contextlib

import msgspec

from motifd.daemon.engine import Call, Engine, Publication
from motifd.daemon.limits import MESSAGE_BYTES, MIB
from motifd.daemon.mqtt.connection import Connection, Incoming
from motifd.daemon.mqtt.filters import is_answerable
from motifd.daemon.mqtt.outbox import Outbox
from motifd.daemon.protocol import DAEMON, Topics, decode, encoding_of, reply_payloads
from motifd.daemon.requests import REQUESTS, Answer, NotNowError, Ping, Request, failure
from motifd.kernels.errors import MotifdError

CALLS_IN_HAND = 10_000


class _Envelope(msgspec.Struct):
    id: str | int | None = None


class Exchange:
    def __init__(self, topics: Topics, engine: Engine, outbox: Outbox, daemon: str) -> None:
        self.filter = topics.of("+", "request/#")
        self._topics, self._engine, self._outbox, self._daemon = topics, engine, outbox, daemon
        self._in_hand: dict[object, str | int | None] = {}  # the id of each call being served

    def receive(self, connection: Connection, message: Incoming) -> None:
        stream, rest = self._topics.split(message.topic) or ("", "")
        verb, _, tail = rest.partition("/")
        # A retained request would be obeyed at each start.
        if verb != "request" or message.retain or not is_answerable(message.topic):
            return
        payload, name, ticket = message.payload, tail.partition("/")[0], object()
        topic, request_id = self._topics.of(stream, f"reply/{tail}"), _id_in(payload)

        def respond(answer: Answer) -> None:
            payloads = reply_payloads({"id": request_id} | answer, encoding_of(payload))
            self._outbox.publish([Publication(topic, each) for each in payloads])
            self._in_hand.pop(ticket, None)

        if name == Ping.name():
            respond(self._pong(payload))
        elif self._engine.inbox.calls.is_full or len(self._in_hand) >= CALLS_IN_HAND:
            respond(failure(NotNowError(self._engine.fault or "the daemon is busy")))
        else:
            self._in_hand[ticket] = request_id
            about = None if stream == DAEMON else stream
            self._engine.inbox.put(Call(about, lambda: _read(name, payload), respond, payload))

    def _pong(self, payload: bytes) -> Answer:
        """Answered here, so that a busy engine is not taken for a dead one."""
        try:
            about = getattr(_read(Ping.name(), payload), "about", None)
        except MotifdError as error:
            return failure(error)
        in_hand = about is not None and about in list(self._in_hand.values())
        return {"daemon": self._daemon, "in_hand": in_hand, "fault": self._engine.fault}


def _id_in(payload: bytes) -> str | int | None:
    with contextlib.suppress(ValueError, RecursionError, msgspec.DecodeError):
        envelope: _Envelope = decode(payload, _Envelope)
        return envelope.id if len(str(envelope.id)) <= 128 else None
    return None


def _read(name: str, payload: bytes) -> Request:
    if name not in REQUESTS:
        raise MotifdError(f"there is no request {name[:40]!r}: there are {', '.join(REQUESTS)}")
    if len(payload) > MESSAGE_BYTES:
        raise MotifdError(f"the request is larger than {MESSAGE_BYTES // MIB} MiB: split it")
    try:
        request: Request = decode(payload, REQUESTS[name])
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        fields = ", ".join(REQUESTS[name].__struct_fields__)
        raise MotifdError(f"{str(error)[:200]}: send a JSON object with any of {fields}") from None
    return request
