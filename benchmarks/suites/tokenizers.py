"""The tokenizers' speed, and how well `template` groups real logs, beside drain3."""

import csv
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from statistics import mean

from benchmarks.harness import DATA, REUTERS, Row, best_of, duration
from motifd.kernels.text import Tokenizer

DRAIN3_MASKS = {
    "IP": r"\b\d{1,3}(\.\d{1,3}){3}\b",
    "HEX": r"\b0x[0-9a-fA-F]+\b",
    "NUM": r"(?<![A-Za-z0-9])[-+]?\d+(?![A-Za-z0-9])",
}
REPEATS = 50  # of each 2,000-line sample


def drain3_clusters(lines: Sequence[str]) -> list[int]:
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.masking_instructions = [
        MaskingInstruction(pattern, name) for name, pattern in DRAIN3_MASKS.items()
    ]
    miner = TemplateMiner(config=config)
    return [miner.add_log_message(line)["cluster_id"] for line in lines]


def drain3_seconds(lines: Sequence[str]) -> float:
    """The time that drain3 takes over the lines, in memory and with three masks."""
    drain3_clusters([])  # imports it
    return best_of(1, lambda: drain3_clusters(lines))


def grouping_accuracy(found: Sequence[Hashable], truth: Sequence[Hashable]) -> float:
    """The share of lines whose group is exactly the true one."""
    found_sizes, true_sizes = Counter(found), Counter(truth)
    pairs = Counter(zip(found, truth, strict=True))
    exact = (n for (ours, true), n in pairs.items() if n == found_sizes[ours] == true_sizes[true])
    return sum(exact) / len(truth)


def rows() -> Iterator[Row]:
    yield from _text_rows()
    yield from _log_rows()
    yield _accuracy_row()


def _seconds(kind: str, texts: Sequence[str]) -> float:
    return best_of(3, lambda: Tokenizer(kind).encode(texts))


def _text_rows() -> Iterator[Row]:
    stories = REUTERS.read_text().split("\n")
    seconds = _seconds("words", stories)
    yield Row("`words`, Reuters", duration(seconds), "60 ms", seconds <= 0.06)
    accented = [story.replace("e", "é") for story in stories]
    yield Row("the same with é for e", duration(_seconds("words", accented)))
    chinese = (DATA / "text" / "sanguo_yanyi_zh.txt").read_text().split("\n")
    yield Row("`words`, a Chinese novel", duration(_seconds("words", chinese)))


def _log_rows() -> Iterator[Row]:
    logs = [path.read_text().splitlines() for path in sorted(DATA.glob("logs/*.log"))]
    for kind in ("log", "template"):
        rates = [REPEATS * len(lines) / _seconds(kind, lines * REPEATS) for lines in logs]
        work = f"`{kind}`, raw logs, each {REPEATS} times over"
        yield Row(work, _spread(rates), "1,000,000", min(rates) >= 1e6)
    rates = [len(lines) / _seconds("template", lines) for lines in logs]
    yield Row("`template`, each log once, learning from nothing", _spread(rates))
    yield Row("drain3, the same", _spread([len(lines) / drain3_seconds(lines) for lines in logs]))


def _spread(rates: Sequence[float]) -> str:
    return f"{round(min(rates), -3):,.0f} to {round(max(rates), -3):,.0f} lines/s"


def _accuracy_row() -> Row:
    ours, theirs = [], []
    for path in DATA.glob("logs/*_structured.csv"):
        with path.open() as file:
            lines, truth = zip(
                *((row["Content"], row["EventId"]) for row in csv.DictReader(file)), strict=True
            )
        ours.append(grouping_accuracy(Tokenizer("template").encode(lines)[0].tolist(), truth))
        theirs.append(grouping_accuracy(drain3_clusters(lines), truth))
    measured = f"{mean(ours):.3f} (drain3: {mean(theirs):.3f})"
    return Row("`template`, mean grouping accuracy", measured, "0.92", mean(ours) >= 0.92)
