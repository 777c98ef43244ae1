"""The web's socket. The HTTP libraries are slow to import, so they wait for the first visitor."""

import asyncio
import importlib
import logging
import socket
from typing import Self

from motifd.daemon.config import Config
from motifd.daemon.engine import Engine
from motifd.daemon.mqtt.access import Address, read_secret
from motifd.daemon.mqtt.embedded import free_address
from motifd.daemon.web.vitals import Vitals
from motifd.kernels.errors import MotifdError
from motifd.store import Store

log = logging.getLogger("motifd")

DEFAULT = Address("127.0.0.1", 8383)
SHORTEST_TOKEN = 16


class Listener:
    def __init__(self, config: Config) -> None:
        """Takes the port at once, so that a mistake shows before the streams are loaded."""
        wanted = DEFAULT if config.web is None else _parse(config.web)
        self._token = _token_for(wanted, config)
        self._hosts = [wanted.host, *config.web_hosts]
        try:
            self._socket = _listen(wanted)
        except MotifdError:
            if config.web is not None:
                raise
            log.warning("%s is taken, so the live page takes a free port: see --web", DEFAULT)
            self._socket = _listen(DEFAULT._replace(port=0))
        self.address = Address(*self._socket.getsockname()[:2])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._socket.close()

    async def serve(self, engine: Engine, store: Store, online: asyncio.Event) -> None:
        """Until cancelled. If the web fails, the daemon goes on without it."""
        log.info("the live page is at http://%s/", self.address)
        vitals = Vitals(engine, store, online)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(vitals.keep_measuring())
                await self._first_visitor()
                await asyncio.to_thread(importlib.import_module, f"{__package__}.server")
                from motifd.daemon.web import guard, server

                rules = guard.Guard(self.address, self._hosts, self._token)
                await server.serve(self._socket, rules, vitals)
        except Exception:
            log.exception("the live page failed; the streams go on")
            self._socket.close()

    async def _first_visitor(self) -> None:
        loop, waiting = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._socket, waiting.set)
        try:
            await waiting.wait()
        finally:
            loop.remove_reader(self._socket)


def _parse(text: str) -> Address:
    try:
        return Address.parse(text, "web", 0 if text.endswith(":0") else None)
    except MotifdError:
        raise MotifdError(f"web needs HOST:PORT, such as {DEFAULT}, or off") from None


def _token_for(address: Address, config: Config) -> str | None:
    token = read_secret(config.web_token_file, "web-token")
    cure = "`openssl rand -hex 16` makes one"
    if token is None and not address.is_loopback:
        raise MotifdError(
            f"anyone could read the records on {address}: use 127.0.0.1, "
            f"or name a file with a token in web_token_file ({cure})"
        )
    if token is not None and len(token := token.strip()) < SHORTEST_TOKEN:
        raise MotifdError(f"the web token needs {SHORTEST_TOKEN} characters or more: {cure}")
    return token


def _listen(wanted: Address) -> socket.socket:
    address = free_address(wanted, "give another --web, or --web off")
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server((address.host, wanted.port), family=family)
    except OSError:
        raise MotifdError(f"{wanted} has just been taken: give another --web") from None
