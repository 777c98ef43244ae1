"""Alerts on real records with planted incidents, and what alerts and history cost."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from unittest import mock

from benchmarks import inputs
from benchmarks.daemons import fresh_feed_seconds, running, scratch
from benchmarks.harness import DATA, REUTERS, Row
from motifd import Client
from motifd.daemon.config import Config
from motifd.daemon.engine import Engine
from motifd.daemon.engine.mail import Message
from motifd.daemon.engine.sentry import Sentry
from motifd.store import Store
from tests.alerts import stories

LEAST_FOUND, MOST_FALSE, MOST_COST = 0.9, 1, 0.15
LINES, WINDOW = 300_000, 100_000
MESSAGE_LINES = 1000


def rows() -> Iterator[Row]:
    yield from planted_incidents()
    by_block = {"tokens": "template", "key": r"blk_-?(\d+)", "window": WINDOW}
    yield cost("HDFS lines, `template --key`", inputs.real_log("HDFS", LINES), by_block)
    by_words = {"tokens": "log", "window": WINDOW}
    yield cost("OpenSSH lines, `log`", inputs.real_log("OpenSSH", LINES), by_words)
    yield cost("Reuters at 15", REUTERS.read_text().split("\n"), {"min_support": 15})


def planted_incidents() -> Iterator[Row]:
    """Each source is replayed at full speed through a daemon with default alert settings."""
    files = records = planted = missed = false = 0
    with running() as daemon:
        for files, source in enumerate(stories.sources(DATA), 1):
            story, stream = stories.story(source, seed=files), f"story-{files}"
            asyncio.run(_feed(daemon.url, stream, story.records, source.settings))
            misses, wrong = stories.judge(story, daemon.json("alerts", stream, "--limit", 1000))
            records, planted = records + len(story.records), planted + len(story.incidents)
            missed, false = missed + len(misses), false + len(wrong)
    found, rate = 1 - missed / planted, false / records * 100_000
    yield Row(
        f"Alerts: planted incidents reported, in {files} shuffled real files",
        f"{found:.0%} ({planted - missed} of {planted})",
        f"{LEAST_FOUND:.0%}",
        found >= LEAST_FOUND,
    )
    yield Row(
        "Alerts: false or repeated, in 100,000 records",
        f"{rate:.2f} ({false} in {records:,})",
        f"{MOST_FALSE}",
        rate <= MOST_FALSE,
    )


def cost(name: str, lines: list[str], settings: dict[str, object]) -> Row:
    """The engine's extra CPU time, as a share of the time that a whole `motifd feed` takes.

    That takes all of it to be on the critical path, and is steadier than comparing two feeds.
    """
    payloads = [
        "\n".join(lines[start : start + MESSAGE_LINES]).encode()
        for start in range(0, len(lines), MESSAGE_LINES)
    ]
    pairs = [[_intake_seconds(payloads, settings, on) for on in (True, False)] for _ in range(5)]
    with_both, without = map(min, zip(*pairs, strict=True))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    with scratch() as folder:
        feed = fresh_feed_seconds(inputs.written(folder / "input.txt", lines), *flags)
    extra = with_both - without
    return Row(
        f"Intake speed lost to alerts and history: {name}",
        f"{extra / feed:.0%} of `feed` ({extra / with_both:.0%} of the engine's own time)",
        f"{MOST_COST:.0%}",
        extra / feed <= MOST_COST,
    )


async def _feed(broker: str, stream: str, records: list[object], settings: dict) -> None:
    async with Client(broker) as client:
        await client.feed(stream, records, **settings)


def _intake_seconds(payloads: list[bytes], settings: dict[str, object], watched: bool) -> float:
    """History has no switch, so for the comparison the sentry is made to do nothing."""
    given = settings | {"format": "text", "sensitivity": "normal" if watched else "off"}
    idle = mock.patch.multiple(Sentry, settle=lambda *_: None, is_due=lambda *_: False)
    with scratch() as folder, Store(folder) as store, contextlib.nullcontext() if watched else idle:
        engine = Engine(Config(streams={"bench": given}), store, mock.Mock(is_full=False))
        for payload in payloads:
            engine.inbox.put(Message(("bench",), payload, None, False, None))
        engine.stop()
        start = time.process_time()
        engine.run()
        return time.process_time() - start
