"""How soon a daemon with ten million tokens is at work again."""

import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, command_seconds, duration, reuters_word_ids
from tests.rig import Daemon

TOKENS = 10_000_000
SUPPORT = ("--min-support", 15)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        file = Path(folder, "stories.txt")
        file.write_text("\n".join(_stories()))
        mining = command_seconds("mine", file, *SUPPORT, "--json", runs=2)
        yield Row("mine ten million tokens", duration(mining))
        target = max(1.0, mining / 3)

        def restart(how: str) -> Row:
            start = time.perf_counter()
            daemon.start()
            seconds = time.perf_counter() - start
            assert daemon.json("status", "news")[0]["tokens"] >= TOKENS
            return Row(f"restart {how}", duration(seconds), duration(target), seconds < target)

        daemon.cli("feed", "news", file, *SUPPORT)
        daemon.kill()
        yield restart("after kill -9 as the feed ends")
        time.sleep(3)
        daemon.kill()
        yield restart("after kill -9 at rest")
        daemon.stop()
        yield restart("after SIGTERM")


def _stories() -> Iterator[str]:
    """Reuters again and again, each time with other words, so that no story is a duplicate."""
    tokens = 0
    for copy in itertools.count():
        for story in reuters_word_ids():
            yield " ".join(f"{word}{chr(97 + copy)}" for word in story)
            if (tokens := tokens + len(story)) >= TOKENS:
                return
