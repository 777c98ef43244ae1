"""One record a message: how soon its change comes back, and how many the daemon can take."""

import asyncio
import multiprocessing
import socket
import time
from collections.abc import Iterator

import aiomqtt
import msgspec
import numpy as np

import motifd
from benchmarks import inputs
from benchmarks.daemons import BROKERS, EMBEDDED, STOCK_MOSQUITTO, running
from benchmarks.harness import Row, duration, rate_row

RATE = 1000  # records a second
SECONDS = 5
MESSAGES = 40_000
BEACON = "beacon"
SUPPORT = 15
HELD = 20_000  # records, before the timing starts
LOADS = {
    "log lines": (inputs.job_lines, {"tokens": "log", "window": 100_000}),
    "stories": (inputs.stories, {}),
}


def rows() -> Iterator[Row]:
    cases = [("log lines", broker) for broker in (*BROKERS, STOCK_MOSQUITTO)]
    for load, broker in (*cases, ("stories", EMBEDDED)):
        with running(broker) as daemon:
            median, worst = np.percentile(asyncio.run(latencies(daemon.port, load)), [50, 99])
        work = f"record to change, 99th percentile, {RATE:,} {load} a second, on {broker}"
        measured = f"{duration(worst)} (median {duration(median)})"
        yield Row(work, measured, "25 ms", worst <= 0.025)
    for broker in BROKERS:
        with running(broker, '[streams.counted]\ntokens = "log"') as daemon:
            bare = asyncio.run(bare_rate(daemon.port))
            rate = asyncio.run(daemon_rate(daemon.port))
        work = f"one record a message, QoS 1, stored, on {broker}"
        yield rate_row(work, rate, bare, "a bare aiomqtt subscriber", 0.7)


def connect(port: int) -> aiomqtt.Client:
    no_delay = socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    return aiomqtt.Client("127.0.0.1", port, socket_options=[no_delay])


def publisher(port: int, topic: str, lines: list[str], rate: float | None = None):
    """Starts a process that publishes at QoS 1, and returns the time of its first message.

    It writes ready packets to a socket, since any Python client would be the slowest party.
    """

    def packet(kind: int, body: bytes) -> bytes:
        high, low = divmod(len(body), 128)
        return bytes([kind, low | 128, high] if high else [kind, low]) + body

    def publish() -> None:
        with socket.create_connection(("127.0.0.1", port)) as broker:
            broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            broker.sendall(packet(0x10, b"\0\4MQTT\4\2\0\xff\0\5bench"))  # CONNECT
            replies = broker.makefile("rb")
            replies.read(4)
            step = 1 if rate else 1000
            for first in range(0, len(packets), step):
                time.sleep(max(0, start + (first / rate if rate else 0) - time.monotonic()))
                broker.sendall(b"".join(packets[first : first + step]))
                replies.read(0 if rate else 4 * step)
            replies.read(4 * len(packets) if rate else 0)

    name = len(topic).to_bytes(2) + topic.encode()
    packets = [packet(0x32, name + n.to_bytes(2) + s.encode()) for n, s in enumerate(lines, 1)]
    start = time.monotonic() + 0.1
    multiprocessing.get_context("fork").Process(target=publish, daemon=True).start()
    return start


async def latencies(port: int, load: str) -> np.ndarray:
    """Every tenth record is a beacon, whose support tells which of them a change covers.

    A latency counts from when the record was due, so a stalled publisher hides nothing.
    """
    records, settings = LOADS[load]
    lines, heard = records(HELD + RATE * SECONDS), []
    held, lines = lines[:HELD] + [BEACON] * SUPPORT, lines[HELD:]
    lines[::10] = beacons = [BEACON] * len(lines[::10])
    async with motifd.Client(f"mqtt://127.0.0.1:{port}") as client:
        await client.feed("timed", held, min_support=SUPPORT, **settings)
    async with connect(port) as subscriber, asyncio.timeout(10 * SECONDS):
        await subscriber.subscribe("motifd/timed/changes", qos=1)
        start = publisher(port, "motifd/timed/in", lines, RATE)
        async for message in subscriber.messages:
            for pattern in msgspec.json.decode(message.payload)["updated"]:
                if pattern["pattern"] == [BEACON]:
                    heard += [time.monotonic()] * (pattern["support"] - SUPPORT - len(heard))
            if len(heard) == len(beacons):
                break
    return np.array(heard) - start - np.arange(len(heard)) * 10 / RATE


async def bare_rate(port: int) -> float:
    async with connect(port) as subscriber, asyncio.timeout(60):
        await subscriber.subscribe("bare", qos=1)
        start = publisher(port, "bare", inputs.job_lines(MESSAGES))
        for _ in range(MESSAGES):
            await anext(subscriber.messages)
        return MESSAGES / (time.monotonic() - start)


async def daemon_rate(port: int) -> float:
    async with motifd.Client(f"mqtt://127.0.0.1:{port}") as client, asyncio.timeout(60):
        start = publisher(port, "motifd/counted/in", inputs.job_lines(MESSAGES))
        while (await client.status("counted"))["accepted"] < MESSAGES:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return MESSAGES / (time.monotonic() - start)
