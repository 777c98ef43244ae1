"""Names for the flat arrays that the kernels exchange."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

# Spelt out, because importing numpy.typing would slow down every command's start.
Bytes: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
UInt32s: TypeAlias = np.ndarray[Any, np.dtype[np.uint32]]
UInt64s: TypeAlias = np.ndarray[Any, np.dtype[np.uint64]]
Int64s: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]

# A kernel's whole state, as named one-dimensional contiguous arrays of plain numbers.
# `save()` may return views, good until the kernel next changes. `restore()` gets fresh
# writable arrays, and may keep them or take them out.
Snapshot: TypeAlias = dict[str, np.ndarray[Any, Any]]

LAYOUT = 1
"""Count this up whenever any snapshot's arrays change in meaning. `restore()` checks nothing."""


class Delta(NamedTuple):
    """How a window moved: its oldest records left, then new ones came.

    Records leave in the order they came, so this is all that a miner is ever told.
    """

    expired: int
    """How many of the miner's oldest records left. Never more than it holds."""
    links: UInt32s
    """For each new record, how many records back the previous one of its sequence is.

    0 starts a sequence. A link always reaches a record that is still in the window, and no
    record is reached twice. A record without tokens is a link in its chain like any other.
    """
    lengths: UInt32s
    """For each new record, its number of tokens."""
    tokens: UInt32s
    """The tokens of the new records, end to end."""
