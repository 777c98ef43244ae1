"""The flat form in which the kernel hands out patterns."""

from typing import NamedTuple

from motifd.kernels.arrays import Int64s, UInt32s


class Runs(NamedTuple):
    """Patterns laid end to end, in no particular order."""

    tokens: UInt32s
    ends: Int64s
    """Where each pattern ends in `tokens`."""
    supports: Int64s


class RunChanges(NamedTuple):
    """The net change that one update made to the maximal patterns."""

    added: Runs
    removed: Runs
    """With the support last reported."""
    updated: Runs
    """The same tokens with a new support."""
