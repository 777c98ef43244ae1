"""The rows of the matrix: each feature, with generated input that calls for it."""

import gzip
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks import inputs, peers


class Feature(NamedTuple):
    name: str
    content: Callable[[int], list[str] | bytes]
    """The lines or the bytes of a file with this many records."""
    usual: int
    settings: dict[str, Any]
    suffix: str = ".txt"
    peer: peers.Peer | None = None

    def file(self, folder: Path, records: int) -> Path:
        """Features with the same content share it."""
        path = folder / f"{self.content.__name__}-{records}{self.suffix}"
        if not path.exists():
            content = self.content(records)
            path.write_bytes(content if isinstance(content, bytes) else as_bytes(content))
        return path


def as_bytes(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def chinese(records: int) -> list[str]:
    """Each word becomes one character, and nothing parts them."""
    letters: dict[str, str] = {}
    return [
        "".join(letters.setdefault(w, chr(0x4E00 + len(letters) % 20_000)) for w in story.split())
        for story in inputs.stories(records)
    ]


def sentences(records: int) -> list[str]:
    return inputs.stories(records, words=12)


def named_jobs(records: int) -> list[str]:
    """No mask catches a name, so no two lines look alike."""
    lines = enumerate(inputs.job_lines(records), 10**6)
    return [f"{line} for user {inputs.word(number)}" for number, line in lines]


def events(records: int) -> list[str]:
    return [" ".join(map(str, row)) for row in inputs.events(records)]


def small_baskets(records: int) -> list[str]:
    return [" ".join(map(str, row)) for row in inputs.events(records, kinds=10, length=3)]


def spmf(records: int) -> list[str]:
    return [" -1 ".join(map(str, row)) + " -1 -2" for row in inputs.events(records)]


def call_table(records: int) -> list[str]:
    calls = inputs.calls(records)
    return [",".join(calls[0]), *(",".join(map(str, call.values())) for call in calls)]


def shipped(records: int) -> list[dict[str, Any]]:
    """Log lines as a shipper wraps them."""
    return [
        {
            "timestamp": datetime.fromtimestamp(inputs.EPOCH + i / 10, UTC).isoformat(),
            "source": {"host": f"web-{i * i % 50}", "pid": 300 + i % 7},
            "message": line,
        }
        for i, line in enumerate(inputs.job_lines(records))
    ]


def json_lines(records: int) -> bytes:
    return msgspec.json.Encoder().encode_lines(shipped(records))


def json_array(records: int) -> bytes:
    return msgspec.json.format(msgspec.json.encode(shipped(records)))


def packed(records: int) -> bytes:
    return b"".join(map(msgspec.msgpack.encode, shipped(records)))


def zipped(records: int) -> bytes:
    return gzip.compress(as_bytes(inputs.job_lines(records)), 1)


LOG = {"tokens": "log"}
JOBS = {"tokens": "template", "key": r"job-(\d+)"}
CALLERS = {"key": "caller", "symbols": "contact,kind"}
TREES = {"tokens": "brackets"}
FEATURES = [
    Feature("tokens `words`", inputs.stories, 3000, {"min_support": 5}, peer=peers.SCIKIT_LEARN),
    Feature("tokens `words`, Chinese", chinese, 3000, {"min_support": 5}),
    Feature("tokens `words`, stop words", inputs.stories, 3000, {"stop_words": "ba,be,bi,bo"}),
    Feature("tokens `split`", inputs.stories, 3000, {"tokens": "split"}),
    Feature("tokens `chars`", inputs.stories, 500, {"tokens": "chars"}),
    Feature("tokens `brackets`", inputs.trees, 5000, TREES),
    Feature("tokens `log`", inputs.job_lines, 20_000, LOG, peer=peers.DRAIN3),
    Feature("tokens `log`, a mask", inputs.job_lines, 20_000, LOG | {"masks": [r"job=job-\d+"]}),
    Feature(
        "tokens `template`", inputs.job_lines, 20_000, {"tokens": "template"}, peer=peers.DRAIN3
    ),
    Feature(
        "tokens `template`, on prose",
        sentences,
        2000,
        {"tokens": "template", "min_support": 2},
        peer=peers.DRAIN3,
    ),
    Feature(
        "tokens `template`, a new name in every line",
        named_jobs,
        5000,
        {"tokens": "template"},
        peer=peers.DRAIN3,
    ),
    Feature("format JSON lines", json_lines, 20_000, LOG, ".jsonl"),
    Feature("format JSON, an indented array", json_array, 20_000, LOG, ".json"),
    Feature("format MessagePack", packed, 20_000, LOG, ".msgpack"),
    Feature("format CSV, `symbols`", call_table, 20_000, {"symbols": "contact,kind"}, ".csv"),
    Feature("format SPMF", spmf, 20_000, {}, ".spmf"),
    Feature("format gzip", zipped, 20_000, LOG, ".log.gz"),
    Feature("count `occurrences`", inputs.stories, 3000, {"count": "occurrences"}),
    Feature("count `single`", inputs.stories, 3000, {"single": True, "min_support": 5}),
    Feature("count at support 1", sentences, 10_000, {"min_support": 1}),
    Feature("count by `key` expression", inputs.job_lines, 20_000, JOBS),
    Feature("count by `key` field", call_table, 20_000, CALLERS, ".csv"),
    Feature(
        "count by `key`, `occurrences`",
        json_lines,
        20_000,
        LOG | {"key": "source.host", "count": "occurrences"},
        ".jsonl",
    ),
    Feature(
        "count by `key`, `idle`",
        call_table,
        20_000,
        CALLERS | {"time": "time", "idle": "5m"},
        ".csv",
    ),
    Feature("window of records", inputs.stories, 3000, {"window": 1000, "min_support": 5}),
    Feature("window of records, `key`", inputs.job_lines, 20_000, JOBS | {"window": 10_000}),
    Feature(
        "window of ISO times",
        json_lines,
        20_000,
        LOG | {"time": "timestamp", "window": "10m"},
        ".jsonl",
    ),
    Feature(
        "window of leading times",
        inputs.job_lines,
        20_000,
        LOG | {"time": "leading", "window": "15s"},
    ),
    Feature("preset `substrings`", inputs.stories, 3000, {"bias": "substrings", "min_support": 5}),
    Feature("preset `subsequences`", events, 10_000, {"bias": "subsequences"}, peer=peers.PYCSPADE),
    Feature(
        "preset `subsequences`, `max_gap`", events, 10_000, {"bias": "subsequences", "max_gap": 2}
    ),
    Feature(
        "preset `subsequences`, `closed`",
        events,
        10_000,
        {"bias": "subsequences", "report": "closed"},
    ),
    Feature("preset `itemsets`", events, 10_000, {"bias": "itemsets"}, peer=peers.PYFIM),
    Feature(
        "preset `itemsets`, `maximal`", events, 10_000, {"bias": "itemsets", "report": "maximal"}
    ),
    Feature("preset `subtrees`", inputs.trees, 5000, TREES | {"bias": "subtrees"}),
    Feature(
        "preset `embedded-subtrees`", inputs.trees, 5000, TREES | {"bias": "embedded-subtrees"}
    ),
    Feature("preset `supersets`", small_baskets, 10_000, {"bias": "supersets"}),
    Feature("preset `disjunctions`", small_baskets, 10_000, {"bias": "disjunctions"}),
]
