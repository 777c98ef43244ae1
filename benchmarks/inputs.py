"""Generated records of any number, the same on every run."""

import functools
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import count, islice, pairwise
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
EPOCH = 1_700_000_000
WORDS_IN_A_STORY = 100  # on average
ACTIONS = "opened checked queued sent stored closed retried dropped locked released".split()  # noqa: SIM905
OBJECTS = "connection request snapshot segment lease index".split()  # noqa: SIM905
DETAILS = ("from {ip}", "in {n} ms", "size={n} peer={ip}:{n}", "at /var/data/{n}.tmp", "by {hex}")


def written(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def zipf(random: np.random.Generator, kinds: int, size: int) -> np.ndarray:
    """Ranks below `kinds`, each about as frequent as one over its rank."""
    return ((kinds + 1) ** random.random(size)).astype(np.int64) - 1


def word(rank: int) -> str:
    rest, last = divmod(rank, len(SYLLABLES))
    return (word(rest - 1) if rest else "") + SYLLABLES[last]


@functools.cache
def _phrases() -> np.ndarray:
    random, words = np.random.default_rng(1), [word(rank) for rank in range(100_000)]
    ends = np.cumsum(random.integers(1, 5, 300_000)).tolist()
    drawn = [words[rank] for rank in zipf(random, len(words), ends[-1]).tolist()]
    return np.array([" ".join(drawn[start:end]) for start, end in pairwise([0, *ends])], object)


def stories(number: int, seed: int = 0, words: int = WORDS_IN_A_STORY) -> list[str]:
    """Prose made of stock phrases. Both the words and the phrases follow Zipf's law."""
    random = np.random.default_rng(seed)
    ends = np.cumsum(random.integers(1, words * 4 // 5, number)).tolist()
    drawn = _phrases()[zipf(random, len(_phrases()), ends[-1])].tolist()
    return [" ".join(drawn[start:end]) for start, end in pairwise([0, *ends])]


def job_log(seed: int = 0) -> Iterator[str]:
    """An endless log of jobs with ever-new ids. 200 are open at a time, each in a workflow."""
    random = np.random.default_rng(seed)
    messages = [
        f"{'WARN' if step % 7 == 0 else 'INFO'} {thing}-service: job-{{job}} {action} {thing} "
        + DETAILS[step % len(DETAILS)]
        for step, (action, thing) in enumerate((a, o) for a in ACTIONS for o in OBJECTS)
    ]
    workflows = [zipf(random, len(messages), random.integers(4, 20)).tolist() for _ in range(40)]
    ids = count(10**6)
    jobs = [(0, iter(()))] * 200
    for second in count(EPOCH):
        stamp = datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%d %H:%M:%S")
        draws = random.integers(1 << 40, size=1000).tolist()
        for milli, (draw, flow) in enumerate(zip(draws, zipf(random, 40, 1000), strict=True)):
            slot = draw % len(jobs)
            while (step := next(jobs[slot][1], None)) is None:
                jobs[slot] = next(ids), iter(workflows[flow])
            address = f"10.{draw >> 8 & 255}.{draw >> 16 & 255}.{draw >> 24 & 255}"
            message = messages[step].format(
                job=jobs[slot][0], ip=address, n=draw >> 24, hex=f"0x{draw:010x}"
            )
            yield f"{stamp}.{milli:03} {message}"


def job_lines(number: int) -> list[str]:
    return list(islice(job_log(), number))


def real_log(name: str, number: int) -> list[str]:
    """A sample of a real system's log, over and over, with new block ids each time round."""
    sample = (DATA / "logs" / f"{name}_2k.log").read_text()
    rounds = range(-(-number // 2000))
    lines = (re.sub(r"(?<=blk_)-?\d{4}", f"1{r:04}", sample).splitlines() for r in rounds)
    return [line for each in lines for line in each][:number]


def calls(number: int) -> list[dict[str, str | int]]:
    """Call records, ten a second. A caller has about 50, mostly with a few contacts."""
    random = np.random.default_rng(0)
    callers = random.integers(number // 50 + 1, size=number)
    columns = callers, zipf(random, 30, number), zipf(random, 4, number)
    kinds = ("text", "call", "missed", "voicemail")
    return [
        {"time": EPOCH + i // 10, "caller": f"u{who}", "contact": f"c{whom}", "kind": kinds[kind]}
        for i, (who, whom, kind) in enumerate(zip(*(c.tolist() for c in columns), strict=True))
    ]


def events(number: int, kinds: int = 200, length: int = 12) -> list[list[int]]:
    """Short sequences of numbered events, which also serve as baskets."""
    random = np.random.default_rng(0)
    ends = np.cumsum(random.integers(1, 2 * length, number)).tolist()
    drawn = (zipf(random, kinds, ends[-1]) + 1).tolist()
    return [drawn[start:end] for start, end in pairwise([0, *ends])]


def trees(number: int) -> list[str]:
    """Bracketed trees of about a dozen nodes, in which a label depends on its parent's."""
    draws = iter(np.random.default_rng(0).random(80 * number).tolist())

    def tree(parent: int, depth: int) -> str:
        label = (3 * parent + int(9 ** next(draws))) % 40
        children = [tree(label, depth + 1) for _ in range(int(next(draws) * (5 - depth)))]
        return f"({word(label)}{''.join(children)})"

    return [tree(0, 0) for _ in range(number)]
