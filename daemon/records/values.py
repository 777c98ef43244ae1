"""Turns a field's value into text or into tokens."""

import unicodedata
from typing import Any

from motifd.daemon.records.model import UnreadableError, quoted
from motifd.daemon.records.names import listing


def as_text(value: Any, field: str) -> str:
    """Lists are journald's: the bytes of one value, or the values of a repeated field."""
    if not isinstance(value, list):
        return _scalar(value, field)
    if set(map(type, value)) != {int}:
        return "\n".join(as_text(item, field) for item in value)
    try:
        return bytes(value).decode()
    except ValueError:
        raise UnreadableError(f"{quoted(field)} holds binary data, not UTF-8 text") from None


def as_symbol(value: Any, field: str) -> str:
    """A whole value, without differences that nobody can see. Empty if there is no value."""
    return unicodedata.normalize("NFC", _scalar(value, field).strip().replace("\xa0", " "))


def as_symbols(value: Any, field: str, prefix: str) -> list[str]:
    """One token for a value, one for each member of a list, and none for an empty value."""
    symbols = (as_symbol(item, field) for item in (value if isinstance(value, list) else [value]))
    return [prefix + symbol for symbol in symbols if symbol]


def _scalar(value: Any, field: str) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, dict):
        inside = listing(f"{field}.{name}" for name in value) or "none"
        raise UnreadableError(f"{quoted(field)} is an object; name a field inside it: {inside}")
    if isinstance(value, list):
        raise UnreadableError(f"{quoted(field)} holds a list; name a field with a single value")
    # JSON has one kind of number, and writers differ on whether 12 is 12.0.
    return repr(value).lower().removesuffix(".0")
