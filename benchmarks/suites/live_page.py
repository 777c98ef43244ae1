"""The live page on a large result, and what a reader costs intake."""

import asyncio
import itertools
import time

import motifd
from benchmarks.daemons import feed_seconds, scratch
from benchmarks.harness import REUTERS, Row, best_of, duration
from tests.web.support import Site

STREAM = "news"
PAUSE = 0.3  # between a reader's actions
ROUNDS, ROUND_SECONDS = 3, 3


def rows():
    lines = [line for line in REUTERS.read_text().split("\n") if line.strip()]
    with scratch() as folder, Site(folder) as site:
        feed_seconds(site, STREAM, REUTERS, "--min-support", 2, "--window", len(lines))
        site.get("/healthz")

        def timed(work, name="patterns", **query):
            time.sleep(PAUSE)
            return Row(work, duration(best_of(1, lambda: site.api(name, stream=STREAM, **query))))

        (status,) = site.json("status", STREAM)
        yield timed(f"the first page of {status['patterns']:,} patterns")
        yield timed("a page from the middle", offset=status["patterns"] // 2)
        yield timed("a search", search="oil pri")
        yield timed("sorted by length", order="length")
        yield timed("sorted by pattern", order="pattern")
        top = site.api("patterns", stream=STREAM)["rows"][0]
        yield timed("one pattern's records", "pattern", id=top["id"])
        yield timed("a preview at support 15", min_support=15)

        readers = {
            "nobody looks": lambda: None,
            "the table and a pattern are open": lambda: _read(site, top["id"]),
            "the threshold keeps moving": lambda: _read(site, None, next(supports)),
        }
        supports = itertools.cycle(range(3, 40))
        stories = itertools.cycle(lines)
        rates = {work: [] for work in readers}
        for work in [*readers] * ROUNDS:
            rates[work].append(asyncio.run(_intake(site, stories, readers[work])))
        for work, each in rates.items():
            share = sum(each) / sum(rates["nobody looks"])
            yield Row(f"intake while {work}", f"{sum(each) / ROUNDS:,.0f}/s = {share:.2f} times")


def _read(site, opened, support=None):
    """What the page asks each second."""
    site.api("streams")
    site.api("alerts", stream=STREAM)
    site.api("patterns", stream=STREAM, min_support=support)
    if opened:
        site.api("pattern", stream=STREAM, id=opened)


async def _intake(site, stories, read):
    """Records a second, from a feeder that never rests."""

    async def keep_reading():
        while True:
            await asyncio.gather(asyncio.to_thread(read), asyncio.sleep(1))

    async with motifd.Client(site.url) as client:
        reader, start, fed = asyncio.create_task(keep_reading()), time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < ROUND_SECONDS:
            fed += (await client.feed(STREAM, list(itertools.islice(stories, 200)))).accepted
        reader.cancel()
    return fed / seconds
