"""Input that makes simple miners quadratic, at one size and ten times that."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.daemons import fresh_feed_seconds, scratch
from benchmarks.harness import Row, command_seconds, duration, ratio_row

SIZE = 100_000  # records, or for the document words


def heartbeats(size: int) -> list[str]:
    return ["service started", *["ping pong"] * size]


def duplicated(size: int) -> list[str]:
    body = " ".join(inputs.stories(size // inputs.WORDS_IN_A_STORY))
    return [f"original {body}", f"copy {body}"]


def hot_key(size: int) -> list[str]:
    calls = enumerate(inputs.calls(size))
    rows = (f"{call['caller'] if i % 2 else 'hot'},{call['contact']}" for i, call in calls)
    return ["caller,contact", *rows]


BY_CALLER = ("--format", "csv", "--key", "caller", "--symbols", "contact")
CASES = {
    "heartbeats": (heartbeats, ("--single", "--min-support", 2)),
    "a huge duplicated document": (duplicated, ("--min-support", 2)),
    "one key with half the records": (hot_key, (*BY_CALLER, "--min-support", 20)),
}


def rows() -> Iterator[Row]:
    with scratch() as folder:
        for name, (lines, settings) in CASES.items():
            files = [inputs.written(folder / str(size), lines(size)) for size in (SIZE, 10 * SIZE)]
            mined = [command_seconds("mine", file, *settings, "--json", runs=1) for file in files]
            fed = [fresh_feed_seconds(file, *settings, runs=1) for file in files]
            for command, (small, large) in (("mine", mined), ("feed", fed)):
                times = f"{duration(small)}, then {duration(large)}"
                yield ratio_row(
                    f"`{command}`, {name}: ten times the input", large / small, 15, times
                )
