"""Finds the field that a user named."""

import functools
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from motifd.daemon.records.model import UnreadableError, excerpt, quoted

TEXT_FIELDS = ("message", "MESSAGE", "msg", "log", "text", "fields.message")
"""Where the text is unless the user says. The last is Telegraf's."""

ABSENT: Any = object()
_LISTED = 30


def fold(name: str) -> str:
    """What spellings of one name share: `Case ID`, `case_id` and `caseId` are all `caseid`."""
    return _remembered_fold(name) if len(name) <= 100 else name


@functools.lru_cache(maxsize=4096)
def _remembered_fold(name: str) -> str:
    folded = unicodedata.normalize("NFC", name).casefold()
    return "".join(folded.replace("_", " ").replace("-", " ").split())


def spelling(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that is meant by `name`."""
    if name in names:
        return name
    folded = fold(name)
    matches = [other for other in names if fold(other) == folded]
    if len(matches) > 1:
        raise UnreadableError(f"{quoted(name)} could be any of {listing(matches)}; name it exactly")
    return matches[0] if matches else None


def look_up(record: dict[str, Any], path: str) -> Any:
    """The value at a dotted path, or ABSENT. A name may have dots of its own."""
    if path in record:
        return record[path]
    dot = -1
    while (dot := path.find(".", dot + 1)) >= 0:
        outer = spelling(path[:dot], record)
        if outer is not None and isinstance(record[outer], dict):
            value = look_up(record[outer], path[dot + 1 :])
            if value is not ABSENT:
                return value
    name = spelling(path, record)
    return ABSENT if name is None else record[name]


def default_text(record: dict[str, Any]) -> Any:
    """The value of the first of TEXT_FIELDS that is there, or ABSENT."""
    for name in TEXT_FIELDS:
        if name in record:
            return record[name]
    for name in TEXT_FIELDS:
        if (value := look_up(record, name)) is not ABSENT:
            return value
    return ABSENT


def no_field(name: str | None, record: dict[str, Any]) -> str:
    """The message for a missing field. None stands for the default text field."""
    fields = listing(_paths(record))
    if name is None:
        return f"no field holds the text; choose one with --text or --symbols from: {fields}"
    return f"there is no field {quoted(name)}; choose from: {fields}"


def listing(names: Iterable[str]) -> str:
    shown = [excerpt(name, 60) for name in islice(names, _LISTED + 1)]
    shown[_LISTED:] = ["…"] * (len(shown) > _LISTED)
    return ", ".join(name if name.isprintable() else repr(name) for name in shown)


def _paths(record: dict[str, Any], prefix: str = "") -> Iterable[str]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from _paths(value, f"{prefix}{name}.")
        else:
            yield prefix + name
