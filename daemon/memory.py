"""How much memory the daemon may have, and a last defence against being killed for more."""

import ctypes
import gc
import os
import resource
from pathlib import Path

from motifd.daemon.limits import MIB

SHARE_FOR_THE_PROCESS = 0.8  # the rest is for the embedded broker and the system
YOUNG_OBJECTS = 50_000  # between two collections; more than a batch of records makes
UNTOUCHED_BYTES = 192 * MIB  # stacks and buffers that count as allocated, but take no memory


def memory_available() -> int:
    """The machine's memory, or the least that this process's cgroups and rlimits allow."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits()]
    return min(limits + _RLIMITS)


def cap_allocations() -> None:
    """Make an allocation fail before the kernel would kill the process for it.

    A MemoryError costs one stream one step. The store's map is not counted.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        cap = int(memory_available() * SHARE_FOR_THE_PROCESS) + UNTOUCHED_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))


def calm_the_collector() -> None:
    """Records hold no cycles, and a pass over all the imported modules would be a long pause."""
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


def give_back_memory() -> None:
    """After a burst of work. Left alone, glibc keeps what its busiest moment needed."""
    if _TRIM:
        _TRIM(ctypes.c_size_t(0))


def _cgroup_limits() -> list[int]:
    root, membership = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
    files = [root / "memory/memory.limit_in_bytes"]
    for line in membership.read_text().splitlines() if membership.exists() else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        files += [root / folder / "memory.max" for folder in (group, *group.parents)]
    texts = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(text) for text in texts if text.isdigit()]


_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)

# Read at the start, before `cap_allocations` sets one of them.
_RLIMITS = [
    soft
    for soft, _ in map(resource.getrlimit, (resource.RLIMIT_DATA, resource.RLIMIT_AS))
    if soft != resource.RLIM_INFINITY
]
