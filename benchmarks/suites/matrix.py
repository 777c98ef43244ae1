"""Every feature and query through every interface, at a small size, a usual one and ten times that.

Python is the CPU time of a call in a new process. The command line is the wall time of a whole
process. MQTT is the wall time for a client of a new daemon,
 and the memory is the daemon's. MATRIX=REGEX picks some of the rows.
"""

import asyncio
import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import motifd
from benchmarks import inputs
from benchmarks.daemons import peak_bytes, running, scratch
from benchmarks.features import FEATURES, Feature
from benchmarks.harness import MOTIFD, Row, Usage, best_of, duration, megabytes, usage_of
from motifd.daemon import requests
from motifd.daemon.settings import Settings
from tests.rig import Daemon

SCALES = (0.1, 1, 10)
GROWTH = 13
WANTED = re.compile(os.environ.get("MATRIX", ""))
USUAL_STORIES = 3000
PHRASE = inputs.word(40)
FRESH = multiprocessing.get_context("forkserver")
FRESH.set_forkserver_preload([__name__, "motifd.clients.mining", "motifd.daemon.streams.grammars"])


class Query(NamedTuple):
    command: tuple[object, ...]
    request: requests.Request
    on_miner: Callable[[Any], object] | None = None


QUERIES = {
    "`status`": Query(("status",), requests.Status()),
    "`patterns --top 20`": Query(
        ("patterns", "--top", 20), requests.Patterns(top=20), lambda m: list(m.patterns(20))
    ),
    "all `patterns`": Query(
        ("patterns", "--json"), requests.Patterns(), lambda m: list(m.patterns())
    ),
    "`patterns --containing`": Query(
        ("patterns", "--containing", PHRASE), requests.Patterns(containing=PHRASE)
    ),
    "at another threshold (in Python, there and back)": Query(
        ("patterns", "--min-support", 3),
        requests.Patterns(min_support=3, top=20),
        lambda m: (m.set(min_support=3), m.set(min_support=5)),
    ),
    "`find`": Query(("find", PHRASE), requests.Find(PHRASE), lambda m: m.find(PHRASE)),
    "`export` (over MQTT, one page)": Query(("export",), requests.Records()),
}


def rows() -> Iterator[Row]:
    with scratch() as folder:
        for feature in FEATURES:
            if WANTED.search(feature.name):
                yield from feature_rows(feature, folder)
        if WANTED.search("query"):
            yield from query_rows(folder)


def feature_rows(feature: Feature, folder: Path) -> Iterator[Row]:
    files = [feature.file(folder, int(feature.usual * scale)) for scale in SCALES]
    outcomes = [in_fresh_process(by_python, file, feature.settings) for file in files]
    usages, outputs = zip(*outcomes, strict=True)
    name, output_growth = (
        f"{feature.name}, {feature.usual:,} records",
        outputs[2] / (outputs[1] or 1),
    )
    yield row(f"{name}: Python", usages, output_growth)
    for interface, measure in (("command line", by_command), ("MQTT", by_mqtt)):
        usages = [measure(file, feature.settings) for file in files]
        yield row(f"{name}: {interface}", usages, output_growth)
    if feature.peer:
        lines = files[1].read_text().splitlines()
        threshold = Settings().changed(feature.settings).threshold(len(lines))
        seconds = feature.peer.seconds(lines, threshold)
        ratio = seconds / outcomes[1][0].seconds
        yield Row(
            f"{name}: {feature.peer.name}", f"{duration(seconds)}, {ratio:.2g} times Python's"
        )


def row(work: str, usages: list[Usage], output_growth: float = 0) -> Row:
    _, usual, large = usages
    slower, larger = large.seconds / usual.seconds, large.peak_bytes / usual.peak_bytes
    times = " / ".join(duration(usage.seconds) for usage in usages)
    peaks = " / ".join(megabytes(usage.peak_bytes) for usage in usages)
    allowed = max(GROWTH, round(output_growth))
    target = f"{allowed} times" + (", as the output" if allowed > GROWTH else "")
    measured = f"{times} ({slower:.1f} times); {peaks} ({larger:.1f} times)"
    return Row(work, measured, target, max(slower, larger) <= allowed)


def in_fresh_process(work: Callable[..., Any], *arguments: object) -> Any:
    with FRESH.Pool(1) as pool:
        return pool.apply(work, arguments)


def own_usage(work: Callable[[], object]) -> Usage:
    return Usage(best_of(2, work, time.process_time), peak_bytes(os.getpid()))


def by_python(file: Path, settings: dict[str, Any]) -> tuple[Usage, int]:
    """Also gives the size of the output, in tokens."""
    sizes = []
    return own_usage(lambda: sizes.append(len(motifd.mine(file, **settings).tokens))), sizes[0]


def by_command(file: Path, settings: dict[str, Any]) -> Usage:
    flags = []
    for name, value in settings.items():
        flag = "--mask" if name == "masks" else f"--{name.replace('_', '-')}"
        values = value if isinstance(value, list) else [value]
        flags += [flag if each is True else f"{flag}={each}" for each in values]
    return usage_of(MOTIFD, "mine", file, "--json", *flags)


def by_mqtt(file: Path, settings: dict[str, Any]) -> Usage:
    async def feed_and_fetch(client: motifd.Client) -> None:
        await client.feed("bench", file, **settings)
        await client.patterns("bench", bias=settings.get("bias"))

    with running() as daemon:
        return client_usage(daemon, feed_and_fetch, runs=1)


def client_usage(daemon: Daemon, work: Callable[[motifd.Client], Any], runs: int) -> Usage:
    async def timed() -> float:
        async with motifd.Client(daemon.url) as client:
            await client.status()  # connects
            start = time.perf_counter()
            await work(client)
            return time.perf_counter() - start

    return Usage(min(asyncio.run(timed()) for _ in range(runs)), peak_bytes(daemon.process.pid))


def query_rows(folder: Path) -> Iterator[Row]:
    """On stories at support 5. The command line reads the store, so it shows the other route."""
    usages: dict[str, list[Usage]] = {}
    for scale in SCALES:
        file = inputs.written(folder / "queried", inputs.stories(int(USUAL_STORIES * scale)))
        on_miner = in_fresh_process(miner_usages, file)
        with running() as daemon:
            daemon.cli("feed", "bench", file, "--min-support", 5)
            for name, ((verb, *rest), request, _) in QUERIES.items():
                measured = {
                    "Python": on_miner.get(name),
                    "`--state`": usage_of(MOTIFD, verb, "bench", *rest, "--state", daemon.state),
                    "MQTT": client_usage(daemon, lambda c, r=request: c.link.ask("bench", r), 3),
                }
                for interface, usage in measured.items():
                    if usage:
                        work = f"query {name}, {USUAL_STORIES:,} records: {interface}"
                        usages.setdefault(work, []).append(usage)
    yield from (row(work, each) for work, each in usages.items())


def miner_usages(file: Path) -> dict[str, Usage]:
    miner = motifd.Miner(min_support=5)
    miner.add(file)
    return {
        name: own_usage(lambda ask=query.on_miner: ask(miner))
        for name, query in QUERIES.items()
        if query.on_miner
    }
