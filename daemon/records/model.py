"""What a record is, and what becomes of one that cannot be read."""

import reprlib
from typing import Any, NamedTuple, TypeAlias

from motifd.daemon.limits import EXCERPT_CHARACTERS, MIB, RECORD_BYTES, RECORD_LINES

Record: TypeAlias = str | dict[str, Any] | list[str]
"""A line of text, an object or row by field name, or ready tokens."""

TOO_LARGE = f"the record is over {RECORD_BYTES // MIB} MiB or {RECORD_LINES:,} lines; split it"


class UnreadableError(Exception):
    """One record is at fault. It becomes a Rejection, and the rest go on."""


class Rejection(NamedTuple):
    record: str
    """The start of the record, as text."""
    reason: str

    @classmethod
    def of(cls, record: object, reason: object, where: str = "") -> "Rejection":
        return cls(excerpt(record), _encodable(f"{where}: {reason}" if where else str(reason)))


class Batch(NamedTuple):
    records: list[Record]
    rejections: list[Rejection]


_BRIEF = reprlib.Repr()
_BRIEF.maxlevel = 3
_BRIEF.maxdict = _BRIEF.maxlist = 12
_BRIEF.maxstring = _BRIEF.maxother = EXCERPT_CHARACTERS


def excerpt(value: object, length: int = EXCERPT_CHARACTERS) -> str:
    """Any value as short text that is safe to encode."""
    try:
        text = value if isinstance(value, str) else _BRIEF.repr(value)
    except ValueError:  # an integer with thousands of digits
        text = type(value).__name__
    text = _encodable(text[: length + 1])
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(value: object) -> str:
    """A value or a name, for use inside a one-line message."""
    return repr(excerpt(value, 60)) if isinstance(value, str) else excerpt(value, 60)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
