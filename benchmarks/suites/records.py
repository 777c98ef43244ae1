"""Reading files and taking fields from their records."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import DATA, REUTERS, Row, best_of, duration
from motifd.clients.files import read_batches
from motifd.daemon.records import Extractor, Record
from motifd.daemon.settings import Settings


def read(path: Path, settings: Settings) -> list[Record]:
    return [record for batch in read_batches(path, settings) for record in batch.records]


def row(work: str, seconds: float, target: float) -> Row:
    return Row(work, duration(seconds), duration(target), seconds <= target)


def rows() -> Iterator[Row]:
    plain = Settings()
    yield Row("Reuters: checked and read", duration(best_of(5, lambda: read(REUTERS, plain))))
    stories = read(REUTERS, plain)[:20_000]
    seconds = best_of(5, lambda: Extractor(plain).extract(stories))
    yield row("20,000 Reuters stories: fields taken", seconds, 0.005)

    lines = read(DATA / "logs/HDFS_2k.log", plain) * 4
    by_block = Extractor(Settings(key=r"blk_-?(\d+)"))
    nanoseconds = best_of(20, lambda: by_block.extract(lines)) / len(lines) * 1e9
    yield Row(
        "a log line's key by expression", f"{nanoseconds:.0f} ns", "1 µs", nanoseconds <= 1000
    )

    calls = Settings(key="user", symbols=("contact", "type", "direction"))
    seconds = best_of(5, lambda: Extractor(calls).extract(read(DATA / "events/calls.csv", calls)))
    yield row("calls.csv: read, with key and symbols", seconds, 0.2)
