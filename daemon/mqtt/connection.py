"""The one place that reaches under aiomqtt, for what it does not offer.

That is: acknowledging a message only once it is stored, the flag that marks a redelivery, and
ceasing to read while there is no room.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import aiomqtt
from paho.mqtt.client import MQTTMessage

from motifd.daemon.mqtt.access import BrokerAccess
from motifd.kernels.errors import MotifdError

MESSAGES_AT_A_TIME = 256

# aiomqtt warns of things that are ordinary here, and its errors reach us as exceptions.
SILENT = logging.Logger("aiomqtt", logging.CRITICAL)


class UnreachableError(MotifdError):
    """The broker or the daemon is not there now. Trying again may help."""


async def either(*futures: asyncio.Future[Any], seconds: float | None = None) -> None:
    await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


class Incoming(NamedTuple):
    topic: str
    payload: bytes
    mid: int
    qos: int
    dup: bool
    retain: bool


class Connection(aiomqtt.Client):
    """Hands each message to `receive` as it is read. Good for one `async with`."""

    def __init__(
        self,
        access: BrokerAccess,
        receive: Callable[["Connection", Incoming], None],
        *,
        session: str | None = None,
        **options: Any,
    ) -> None:
        """With a `session` the broker keeps our messages, until each is passed to `acknowledge`."""
        username, password = access.login()
        self._address = access.address
        options.setdefault("identifier", session)
        super().__init__(
            *self._address,
            username=username,
            password=password,
            tls_context=access.tls(),
            clean_session=session is None,
            logger=SILENT,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            **options,
        )
        self._client.disable_logger()
        self._client.manual_ack_set(session is not None)
        self._receive = receive
        self.filters: set[str] = set()
        self._received = 0
        self._paused = False
        self._untaken: set[int] = set()  # the ids of the messages of `send_all`
        self._all_taken = asyncio.Event()
        self.resumed = False
        """Whether the broker still had the session."""

    async def __aenter__(self) -> "Connection":
        try:
            await super().__aenter__()
        except aiomqtt.MqttError as error:
            self._hang_up()
            raise self._explained(error) from None
        except asyncio.CancelledError:
            self._hang_up()
            raise
        self._socket()  # it may be lost already
        return self

    async def __aexit__(self, *exception: Any) -> None:
        try:
            async with asyncio.timeout(1):
                await super().__aexit__(None, None, None)
        except (aiomqtt.MqttError, OSError):
            pass  # it is closed either way
        finally:
            self._hang_up()

    async def until_lost(self) -> NoReturn:
        await asyncio.wait([self._disconnected])
        self._disconnected.exception()
        raise self._lost()

    async def subscribe_to(self, filters: list[str]) -> None:
        asking = asyncio.ensure_future(self.subscribe([(topic, 1) for topic in filters]))
        try:
            await either(asking, self._disconnected)
            granted = asking.result()
        except (aiomqtt.MqttError, asyncio.InvalidStateError):
            raise self._lost() from None
        finally:
            asking.cancel()
        for topic, code in zip(filters, granted, strict=False):
            if getattr(code, "is_failure", False):
                raise MotifdError(f"the broker refuses a subscription to {topic}: check its ACL")
        self.filters.update(filters)

    def send(self, topic: str, payload: bytes) -> None:
        """Publish without waiting to hear that the broker has it."""
        self._client.publish(topic, payload, qos=1)

    async def send_all(self, messages: list[tuple[str, bytes, bool]]) -> None:
        """Publish topics, payloads and retain flags, and wait until the broker has them all.

        It never returns if the connection is lost. A task for each message would be slow.
        """
        self._all_taken.clear()
        self._untaken = {self._client.publish(t, p, 1, retain).mid for t, p, retain in messages}
        await self._all_taken.wait()

    def acknowledge(self, message: Incoming) -> None:
        if not self._disconnected.done():
            self._client.ack(message.mid, message.qos)

    def pause(self) -> None:
        if not self._paused and not self._disconnected.done():
            self._paused = True
            self._loop.remove_reader(self._socket())

    def resume(self) -> None:
        if self._paused and not self._disconnected.done():
            self._paused = False
            self._loop.add_reader(self._socket(), self._read)
            self._loop.call_soon(self._read)  # TLS may hold bytes that the socket no longer shows

    def _on_message(self, client: Any, userdata: Any, message: MQTTMessage) -> None:
        self._received += 1
        flags = message.mid, message.qos, bool(message.dup), bool(message.retain)
        self._receive(self, Incoming(message.topic, bytes(message.payload), *flags))

    def _on_publish(self, client: Any, userdata: Any, mid: int, *more: Any, **named: Any) -> None:
        self._untaken.discard(mid)
        if not self._untaken:
            self._all_taken.set()
        super()._on_publish(client, userdata, mid, *more, **named)

    def _read(self) -> None:
        """Take what has come in one go: a turn of the event loop for each message is slow."""
        stop = self._received + MESSAGES_AT_A_TIME
        try:
            while not self._paused:
                before = self._received
                self._client.loop_read()
                stream = self._client.socket()
                buffered = isinstance(stream, ssl.SSLSocket) and stream.pending()
                if not buffered and not before < self._received < stop:
                    break
            # Mosquitto by default holds a small packet until TCP has acknowledged the last one,
            # which Linux puts off for 40 ms unless it is told otherwise after each read.
            stream = self._client.socket()
            if hasattr(socket, "TCP_QUICKACK") and isinstance(stream, socket.socket):
                stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        except Exception as error:
            self._break(error)

    def _write(self) -> None:
        try:
            self._client.loop_write()
        except Exception as error:
            self._break(error)

    def _break(self, error: Exception) -> None:
        if not self._disconnected.done():
            self._disconnected.set_exception(error)

    # These two may be called on the thread that connects. aiomqtt passes the loop a descriptor,
    # which can be closed, or someone else's, by the time that the loop watches it.

    def _on_socket_open(self, client: Any, userdata: Any, stream: Any) -> None:
        def watch() -> None:
            if stream.fileno() >= 0:
                self._loop.add_reader(stream.fileno(), self._read)
                self._misc_task = self._loop.create_task(self._misc_loop())

        self._loop.call_soon_threadsafe(watch)

    def _on_socket_register_write(self, client: Any, userdata: Any, stream: Any) -> None:
        def watch() -> None:
            if stream.fileno() >= 0:
                self._loop.add_writer(stream.fileno(), self._write)

        self._loop.call_soon_threadsafe(watch)

    def _socket(self) -> int:
        stream = self._client.socket()
        if stream is None:
            raise self._lost()
        return stream.fileno()

    def _hang_up(self) -> None:
        self._client._sock_close()
        if not self._disconnected.done():
            self._disconnected.set_result(None)
        self._disconnected.exception()

    def _on_connect(self, client: Any, userdata: Any, flags: Any, *more: Any, **named: Any) -> None:
        self.resumed = flags.session_present
        super()._on_connect(client, userdata, flags, *more, **named)

    def _on_disconnect(self, *arguments: Any, **keywords: Any) -> None:
        if not self._connected.done():  # aiomqtt would wait out its timeout
            self._connected.set_exception(aiomqtt.MqttError("it hung up; a wrong password?"))
            self._connected.exception()  # nobody may be waiting any more
        super()._on_disconnect(*arguments, **keywords)

    def _lost(self) -> UnreachableError:
        return UnreachableError(f"lost the connection to the broker at {self._address}")

    def _explained(self, error: aiomqtt.MqttError) -> MotifdError:
        broker = f"the broker at {self._address}"
        if isinstance(error, aiomqtt.MqttCodeError) and error.rc in (134, 135):
            return MotifdError(f"{broker} refused the login: check username and password_file")
        if "CERTIFICATE" in str(error):
            return MotifdError(f"TLS with {broker} failed ({error}): check ca_file and cert_file")
        return UnreachableError(f"cannot reach {broker} ({str(error).rpartition('] ')[2]})")
