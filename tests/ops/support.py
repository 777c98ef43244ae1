"""Plain MQTT clients, a proxy that cuts connections, and caps on a process."""

import asyncio
import contextlib
import json
import random
import resource
import socket
import subprocess
import sys
import threading
import time

import lmdb
import pytest
from paho.mqtt import client as paho

from tests.rig import MOTIFD, wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")


def sentences(count, seed=0, words=8, vocabulary=50):
    dice, known = random.Random(seed), [f"w{number}" for number in range(vocabulary)]
    return [" ".join(dice.choices(known, k=words)) for _ in range(count)]


async def eventually(condition, seconds=60):
    """Like `wait_until`, but the loop goes on. The condition may be a coroutine function."""
    deadline = time.monotonic() + seconds
    while True:
        outcome = condition()
        if outcome := await outcome if asyncio.iscoroutine(outcome) else outcome:
            return outcome
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        await asyncio.sleep(0.02)


async def until_status(client, stream, **wanted):
    async def status():
        streams = {each["stream"]: each for each in (await client.status())["streams"]}
        return wanted.items() <= streams.get(stream, {}).items() and streams[stream]

    return await eventually(status)


def add_user(passwords, user, password):
    passwords.touch()
    subprocess.run(["mosquitto_passwd", "-b", passwords, user, password], check=True)


def refusal(daemon):
    """What `motifd run` says when it will not start: one line, with no traceback."""
    command = [MOTIFD, "run", *map(str, daemon.arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1, done
    (line,) = [line for line in done.stderr.splitlines() if " INFO " not in line]
    return line


def limit_file_size(daemon, size=resource.RLIM_INFINITY):
    """To the store, this is a full disk."""
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@contextlib.contextmanager
def stalled(daemon):
    """Holds the store's write lock, for which the engine's next commit must wait."""
    with lmdb.open(str(daemon.state), lib_version=0) as store, store.begin(write=True):
        yield


def memory_cap(megabytes):
    """Options for a `Daemon` that can allocate no more than this."""
    cap = megabytes << 20
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))}


class Plain:
    """A publisher and subscriber that knows nothing of motifd."""

    def __init__(self, port, *filters, login=None):
        self.messages = []
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._client.max_inflight_messages_set(500)
        if login:
            self._client.username_pw_set(*login)
        ready = threading.Semaphore(0)
        self._client.on_connect = self._client.on_subscribe = lambda *_: ready.release()
        self._client.on_message = lambda *call: self.messages.append(call[2])
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        assert ready.acquire(timeout=30)
        for each in filters:
            self._client.subscribe(each, 1)
            assert ready.acquire(timeout=30)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payloads):
        """Returns once the broker has acknowledged them all."""
        sent = [self._client.publish(topic, payload, 1) for payload in payloads]
        wait_until(sent[-1].is_published, 60)

    def heard(self, ending):
        payloads = [each.payload for each in self.messages if each.topic.endswith(ending)]
        return [json.loads(payload) if payload else None for payload in payloads]

    def last(self, ending):
        return (self.heard(ending) or [{}])[-1]


class Proxy:
    """Stands before a broker of ours, and takes its place in a `Daemon` or a `Client`."""

    def __init__(self, broker):
        self.is_mute = False
        """While it is, what clients send is swallowed."""
        self._target, self._sockets = ("127.0.0.1", broker.port), []
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._sockets.append(self._server)
        self.cut()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with each, contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.is_mute = False

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._server.accept()[0]:
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, can_be_mute):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if not (can_be_mute and self.is_mute):
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
