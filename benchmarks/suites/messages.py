"""One record a message: how soon its change comes back, and how many the daemon can take."""

import asyncio
import socket
import time
from collections.abc import Iterator

import aiomqtt
import msgspec
import numpy as np

import motifd
from benchmarks import inputs
from benchmarks.daemons import BROKERS, EMBEDDED, STOCK_MOSQUITTO, intake_rate, running
from benchmarks.harness import Row, duration, rate_row
from benchmarks.publisher import start_publishing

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
            rate = intake_rate(daemon, [("counted", [line]) for line in inputs.job_lines(MESSAGES)])
        work = f"one record a message, QoS 1, stored, on {broker}"
        yield rate_row(work, rate, bare, "a bare aiomqtt subscriber", 0.7)


def connect(port: int) -> aiomqtt.Client:
    no_delay = socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    return aiomqtt.Client("127.0.0.1", port, socket_options=[no_delay])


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
        start = start_publishing(port, [("motifd/timed/in", line) for line in lines], RATE)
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
        start = start_publishing(port, [("bare", line) for line in inputs.job_lines(MESSAGES)])
        for _ in range(MESSAGES):
            await anext(subscriber.messages)
        return MESSAGES / (time.monotonic() - start)
