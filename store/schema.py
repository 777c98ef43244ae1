"""The tables, their keys and their values. docs/stored-format.md tells the same in prose.

A key is its parts end to end: a name with a zero byte after it, a number as eight bytes with the
highest first. So keys sort by their parts. Values are MessagePack, but for the chunks of arrays,
and end with a checksum: LMDB has none, and the kernels trust the arrays that they are given.
"""

import zlib
from typing import Any, Literal, get_args

import msgspec

FORMAT = 1
CHECKSUM_BYTES = 4

Table = Literal[
    "meta",  # "format" -> int, with no checksum; "id" -> str; "filters" -> the subscriptions
    "heads",  # stream -> Head
    "settings",  # stream -> StoredSettings
    "records",  # stream, the number after the batch's last record -> RecordBatch
    "journal",  # stream, channel, revision -> Revision
    "patterns",  # stream, channel -> Revision, holding the whole result
    "checkpoints",  # stream -> Checkpoint
    "chunks",  # stream, generation, array, index -> bytes
    "feeders",  # stream, feeder -> FeederRow
    "sources",  # stream, source -> [its feeder, its cursor]
    "alerts",  # stream, number -> the alert as it was published
    "history",  # stream, channel, part, index -> a chunk of the part's MessagePack
    "receipts",  # number -> the fingerprints of one commit's MQTT messages
]
TABLES: tuple[Table, ...] = get_args(Table)

MSPS = ""
"""The channel of the maximal sequential patterns. Any other channel is a bias's name."""


class Channel(msgspec.Struct):
    """One result of a stream, with its own run of revisions."""

    revision: int = 0
    published: int = 0
    """The broker has taken every revision up to this one."""
    patterns: int = 0
    version: int = 0
    """The stream's version that the result is true of."""
    next: int = 0
    """The result has taken in the records before this number."""
    error: str | None = None


class AlertTally(msgspec.Struct):
    total: int = 0
    """The number of the last alert."""
    published: int = 0
    counts: dict[str, int] = {}
    """By kind."""
    quiet_at: int | None = None
    """The stream's next record when it was last said to have gone quiet."""


class Head(msgspec.Struct):
    """What a stream amounts to, written with every commit that touches it."""

    first: int = 0
    next: int = 0
    """The window holds the records numbered from `first` up to this."""
    sequences: int = 0
    tokens: int = 0
    rejected: int = 0
    threshold: int = 0
    version: int = 0
    """Counts up whenever the window or the settings change."""
    channels: dict[str, Channel] = {}
    alerts: AlertTally = msgspec.field(default_factory=AlertTally)
    dropped: bool = False
    """The head outlives its stream, so that revisions never start again."""


class StoredSettings(msgspec.Struct):
    current: dict[str, Any]
    configured: dict[str, Any]
    """What the config file last said, so that only an edit of it overrides a later `set`."""


class FeederRow(msgspec.Struct):
    confirmed: int = 0
    """The number of its last batch."""
    accepted: int = 0
    rejected: int = 0
    first_reason: str | None = None
    time: int = 0


class RecordBatch(msgspec.Struct, array_like=True):
    first: int
    arrival: int
    records: list[Any]


class Revision(msgspec.Struct, array_like=True):
    number: int
    time: int
    columns: Any


class Checkpoint(msgspec.Struct):
    generation: int
    layout: int
    """Says what the arrays mean. Only the version that has this layout can use them."""
    settings: dict[str, Any]
    arrays: dict[str, tuple[str, int]]
    """Each array's type, with its byte order, and its length."""


class ChecksumError(Exception):
    pass


def sealed(place: bytes, value: bytes | memoryview) -> bytes:
    return b"".join([value, _checksum(place, value)])


def unsealed(place: bytes, stored: bytes | memoryview) -> memoryview:
    value = memoryview(stored)[:-CHECKSUM_BYTES]
    if stored[-CHECKSUM_BYTES:] != _checksum(place, value):
        raise ChecksumError("a checksum is wrong")
    return value


def _checksum(place: bytes, value: bytes | memoryview) -> bytes:
    return zlib.crc32(value, zlib.crc32(place)).to_bytes(CHECKSUM_BYTES)


def key(*parts: str | int) -> bytes:
    return b"".join(
        part.encode() + b"\0" if isinstance(part, str) else part.to_bytes(8) for part in parts
    )
