"""Queries from the command line, start-up included, with ten million tokens stored."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.daemons import feed_seconds, running
from benchmarks.harness import Row, against_yardstick, command_seconds

TOKENS = 10**7


def rows() -> Iterator[Row]:
    stories = inputs.stories(TOKENS // inputs.WORDS_IN_A_STORY)
    queries = {
        "`status`": ("status", "news"),
        "`patterns --top 20`": ("patterns", "news", "--top", 20),
        "`find`, a rare phrase": ("find", "news", " ".join(max(stories, key=len).split()[:6])),
        "`find`, the commonest word": ("find", "news", inputs.word(0)),
    }

    def timed(situation: str, *place: object) -> Iterator[Row]:
        for name, query in queries.items():
            yield against_yardstick(f"{name}, {situation}", command_seconds(*query, *place), 1)

    with running() as daemon:
        file = inputs.written(daemon.folder / "news.txt", stories)
        feed_seconds(daemon, "news", file, "--min-support", 15)
        daemon.kill()
        yield from timed("`--state` after kill -9 at the end of the feed", "--state", daemon.state)
        daemon.start()
        yield from timed("daemon up", "--broker", daemon.url)
        daemon.stop()
        yield from timed("`--state`, daemon stopped", "--state", daemon.state)
