"""What every benchmark shares: the data, the yardstick, timing, and the rows of the report."""

import functools
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
REUTERS = DATA / "text" / "reuters21578.txt"
MOTIFD = str(Path(sys.executable).with_name("motifd"))


class Row(NamedTuple):
    """One line of the report. A suite is a module whose `rows()` yields these."""

    work: str
    measured: str
    target: str = ""
    met: bool | None = None


def best_of(runs: int, work: Callable[[], object]) -> float:
    """The shortest wall time of several runs, in seconds."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command_seconds(*arguments: object, runs: int = 3) -> float:
    """The wall time of a whole `motifd` process."""
    command = [MOTIFD, *map(str, arguments)]
    return best_of(runs, lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


@functools.cache
def reuters_word_ids() -> list[list[int]]:
    """Each story as word ids from 1 up."""
    ids: dict[str, int] = {}
    return [
        [ids.setdefault(word, len(ids) + 1) for word in re.findall(r"\w+", line.lower())]
        for line in REUTERS.read_text().split("\n")
        if line.strip()
    ]


@functools.cache
def yardstick() -> float:
    """Y: the seconds that pydivsufsort takes to build the suffix and LCP arrays of Reuters."""
    from pydivsufsort import divsufsort, kasai

    text = np.array([word for story in reuters_word_ids() for word in (*story, 0)], np.uint32)
    return best_of(3, lambda: kasai(text, divsufsort(text)))


def against_yardstick(work: str, seconds: float, target: float) -> Row:
    """A row for work that should take at most `target` times Y."""
    ratio = seconds / yardstick()
    return Row(work, f"{duration(seconds)} = {_in_y(ratio)}", _in_y(target), ratio <= target)


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def _in_y(ratio: float) -> str:
    return f"{ratio:.2g} Y" if ratio > 0.2 else f"Y / {1 / ratio:,.0f}"
