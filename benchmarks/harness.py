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
# A child's peak memory starts from its parent's, so a small process stands between.
STOPWATCH = """
import os, sys, time
start, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status != 0)
"""


class Row(NamedTuple):
    """One line of the report. A suite is a module whose `rows()` yields these."""

    work: str
    measured: str
    target: str = ""
    met: bool | None = None


def best_of(runs: int, work: Callable[[], object], clock=time.perf_counter) -> float:
    """The shortest time of several runs, in seconds."""
    times = []
    for _ in range(runs):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def command_seconds(*arguments: object, runs: int = 3) -> float:
    """The wall time of a whole `motifd` process."""
    command = [MOTIFD, *map(str, arguments)]
    return best_of(runs, lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


class Usage(NamedTuple):
    seconds: float
    peak_bytes: float


def usage_of(*command: object) -> Usage:
    """The wall time and the peak memory of a whole process."""
    timed = [sys.executable, "-S", "-c", STOPWATCH, *map(str, command)]
    return Usage(*map(float, subprocess.check_output(timed).split()))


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


def ratio_row(work: str, ratio: float, target: float, detail: str = "") -> Row:
    """A row for a ratio that should be at most `target`."""
    measured = f"{ratio:.3g} times" + (f" ({detail})" if detail else "")
    return Row(work, measured, f"{target} times", ratio <= target)


def rate_row(work: str, rate: float, other: float, name: str, target: float) -> Row:
    """A row for a rate that should be at least `target` times another."""
    measured = f"{rate:,.0f}/s = {rate / other:.2f} times {name} ({other:,.0f}/s)"
    return Row(work, measured, f"at least {target} times", rate >= target * other)


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{size / 1e6:.1f} MB"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def _in_y(ratio: float) -> str:
    return f"{ratio:.2g} Y" if ratio > 0.2 else f"Y / {1 / ratio:,.0f}"
