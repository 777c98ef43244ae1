"""What the detector takes and gives. Times are microseconds since 1970."""

from typing import Literal, NamedTuple, TypeAlias

from motifd.kernels.arrays import Int64s, UInt64s

Kind: TypeAlias = Literal["new", "surging", "silent"]


class Standard(NamedTuple):
    """How much evidence a finding needs."""

    chance: float
    """Of a finding at any one record of a steady stream."""
    factor: float
    """A surge multiplies the odds by at least this."""
    repeats: int
    """Something new has come at least this often."""


STANDARDS = {
    "low": Standard(1e-14, 6, 20),
    "normal": Standard(1e-6, 3, 5),
    "high": Standard(1e-4, 2, 3),
}


class Observations(NamedTuple):
    """Records that arrived together."""

    first: int
    """The number of the first."""
    arrival: int
    keys: UInt64s
    """One for each token, from `keys_of`."""
    ends: Int64s
    """Where each record stops in `keys`."""
    stamps: Int64s
    """When each record counts as having come."""
    contexts: UInt64s | None = None
    """The key of the token before each record in its sequence, or 0."""


class Finding(NamedTuple):
    kind: Kind
    record: int
    """The record at which the evidence became enough."""
    time: int
    example: int
    """A record that shows it."""
    span: tuple[int, int] | None
    """Its tokens in that record, where -1 is the context. None means the stream as a whole."""
    before: float
    now: float
    """Occurrences a record, or if `by_time` a second."""
    by_time: bool
    first_seen: int
    last_seen: int
    since: int
    """When the change began."""
    onset: int
    """The record at which it began."""
    surprise: float
    """The log of the likelihood ratio."""
