"""Admits only records that come back unchanged from both MessagePack and JSON.

Records are sent, stored, exported and mined again, and must give the same tokens each time.
So they hold only valid text, 64-bit integers, finite floats, booleans, None, lists, and dicts
with text keys.
"""

import math
from collections.abc import Mapping
from datetime import date
from itertools import chain, filterfalse
from typing import Any

import msgspec

from motifd.daemon.limits import NESTING, RECORD_BYTES
from motifd.daemon.records.model import TOO_LARGE, Batch, Record, Rejection, UnreadableError

TOO_DEEP = f"the record is nested more than {NESTING} levels deep; flatten it"
_LEAVES = frozenset({str, int, bool, type(None)})
_PLAIN = _LEAVES | {float, dict, list}


def admit(values: list[Any]) -> Batch:
    """Whatever a caller passed, as records and rejections. Blank records are left out."""
    if all_admissible(values):
        return Batch(values, [])
    batch = Batch([], [])
    for value in values:
        admit_one(value, batch)
    return batch


def admit_one(value: object, batch: Batch, where: str = "") -> None:
    """Add a value to a batch, as a record or as a rejection, unless it is blank."""
    try:
        record = _record(value)
    except UnreadableError as error:
        batch.rejections.append(Rejection.of(value, error, where))
    else:
        if record and not (isinstance(record, str) and record.isspace()):
            batch.records.append(record)


def all_admissible(values: list[Any]) -> bool:
    """Whether all are surely records as they stand, judged without a Python step for each."""
    kinds = set(map(type, values))
    try:
        if kinds == {str}:
            return _lines_admissible(values)
        if kinds == {dict}:
            return all(values) and _small(values) and _plain_throughout(values)
        if kinds == {list}:
            tokens = set(map(type, chain.from_iterable(values)))
            return tokens == {str} and all(values) and _small(values)
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError):
        pass
    return False


def _lines_admissible(lines: list[str]) -> bool:
    for line in filterfalse(str.isascii, lines):
        line.encode()
    longest = max(map(len, lines))
    return all(lines) and not any(map(str.isspace, lines)) and 4 * longest <= RECORD_BYTES


def _small(values: list[Any]) -> bool:
    """Raises on what MessagePack cannot hold."""
    pack = msgspec.msgpack.encode
    return len(pack(values)) <= RECORD_BYTES or max(map(len, map(pack, values))) <= RECORD_BYTES


def _plain_throughout(objects: list[dict[Any, Any]]) -> bool:
    """Checks the types of all records together, one level of nesting at a time."""
    arrays: list[list[Any]] = []
    for _ in range(NESTING):
        if set(map(type, set().union(*objects))) - {str}:
            return False
        level = list(chain.from_iterable(chain(map(dict.values, objects), arrays)))
        kinds = set(map(type, level))
        if kinds <= _LEAVES:
            return True
        if kinds - _PLAIN or not all(map(math.isfinite, filter(float.__instancecheck__, level))):
            return False
        objects = list(filter(dict.__instancecheck__, level))
        arrays = list(filter(list.__instancecheck__, level))
    return False


def _record(value: object) -> Record:
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    elif isinstance(value, set | frozenset):  # a basket
        value = sorted(value, key=str)
    record: Record = _plain(value, NESTING)
    if isinstance(record, list):
        if set(map(type, record)) - {str, int}:
            raise UnreadableError("a list is one record's tokens, so it must hold only text")
        record = list(map(str, record))
    elif not isinstance(record, str | dict):
        raise UnreadableError("not a record; send text, an object, or a list of tokens")
    try:
        packed = record.encode() if isinstance(record, str) else msgspec.msgpack.encode(record)
    except UnicodeEncodeError:
        raise UnreadableError(
            "the record holds invalid UTF-8 or half a surrogate pair; send valid Unicode"
        ) from None
    if len(packed) > RECORD_BYTES:
        raise UnreadableError(TOO_LARGE)
    return record


def _plain(value: object, levels: int) -> Any:
    """The nearest storable value."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return _integer(int(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return list(value)  # as journald writes binary fields
    if isinstance(value, date):
        return value.isoformat()
    if not levels:
        raise UnreadableError(TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(_plain(k, levels - 1)): _plain(v, levels - 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, levels - 1) for item in value]
    if hasattr(value, "tolist") and not isinstance(value, type):  # numpy's arrays and numbers
        return _plain(value.tolist(), levels - 1)
    raise UnreadableError(f"a {type(value).__name__} cannot be stored; turn it into text")


def _integer(value: int) -> int | str:
    if -(2**63) <= value < 2**64:
        return value
    try:
        return str(value)
    except ValueError:
        raise UnreadableError("a number has thousands of digits; send it as text") from None
