"""Takes from each record what a stream needs: its text or tokens, its key and its time."""

import time
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from motifd.daemon.records.capture import Capture, TooSlowError
from motifd.daemon.records.model import Record, Rejection, UnreadableError, quoted
from motifd.daemon.records.names import (
    ABSENT,
    TEXT_FIELDS,
    default_text,
    look_up,
    no_field,
    spelling,
)
from motifd.daemon.records.storable import admit
from motifd.daemon.records.times import ORDERS, leading_stamp, may_be_ambiguous, parse_time
from motifd.daemon.records.values import as_symbol, as_symbols, as_text
from motifd.daemon.settings import Settings

if TYPE_CHECKING:
    from motifd.kernels.arrays import Int64s

LEADING = "leading"
"""The `time` that means the timestamp at the start of the line."""

Content: TypeAlias = str | list[str]


class Fields(NamedTuple):
    """The accepted records of a batch, and for each its content, key and time."""

    records: list[Record]
    """In storable form. Extracting these again gives the same fields."""
    content: list[Content]
    """Text to tokenise, or ready tokens. Read only: lists are shared between records."""
    keys: list[str | None] | None
    times: "Int64s | None"
    """Microseconds since 1970."""
    rejections: list[Rejection]
    all_text: bool
    """Whether all the content is text."""


class _Source:
    """Where a key or a time comes from: the field of that name, or else a search of the text."""

    def __init__(self, setting: str, name: str) -> None:
        self.setting = setting
        self.name = name
        self.capture = Capture(setting, name) if "(" in name else None
        self.search: Callable[[str], str | None] | None = None
        if self.capture:
            self.search = self.capture.find
        elif (setting, name) == ("time", LEADING):
            self.search = leading_stamp

    def find(self, record: Record, content: Content) -> Any:
        """The value, or ABSENT."""
        if isinstance(record, dict):
            if (value := look_up(record, self.name)) is not ABSENT:
                return value
            if self.search and not isinstance(content, str):
                text = default_text(record)
                content = content if text is ABSENT else as_text(text, "text")
        if self.search is None:
            return ABSENT
        return self.search(content if isinstance(content, str) else " ".join(content)) or ABSENT

    def why_absent(self, record: Record) -> str:
        if self.capture:
            return f"--{self.setting} {quoted(self.name)} matches nothing; check the expression"
        if self.search:
            return "no timestamp leads the line; give --time a regular expression with one group"
        if isinstance(record, dict):
            return no_field(self.name, record)
        cure = "a regular expression with one (group)"
        if self.setting == "time":
            cure += f", or {LEADING!r}"
        return (
            f"text has no field {quoted(self.name)}; set --format, or give --{self.setting} {cure}"
        )


class Extractor:
    """A record's fields depend on that record and the settings, never on its batch.

    Each step is tried on whole columns, which is fast. If any record of the batch is out of the
    ordinary, the records go one by one, and that path is the definition.
    """

    def __init__(self, settings: Settings) -> None:
        """Raises MotifdError if `key` or `time` is not a usable regular expression."""
        self._text = settings.text
        self._symbols = {
            name: f"{name}=" if len(settings.symbols) > 1 else "" for name in settings.symbols
        }
        self._key = _Source("key", settings.key) if settings.key else None
        name, self._order = split_order(settings.time or "")
        self._time = _Source("time", name) if name else None

    def extract(self, records: list[Any], *, now: int | None = None, timed: bool = True) -> Fields:
        """Never raises: whatever cannot be read becomes a rejection.

        To replay stored records, pass `timed=False`, so that a slow moment cannot reject one,
        and as `now` the microsecond of their arrival, which dates times that have no year.
        """
        import numpy as np  # not at the top: a feeder reads files, and starts faster without it

        records, rejections = admit(records)
        now = time.time_ns() // 1000 if now is None else now
        self._start_batch(timed=timed)
        try:
            content, keys, times = self._by_column(records, now)
        except UnreadableError:
            records, content, keys, times = self._by_record(records, now, rejections)
        return Fields(
            records,
            content,
            keys if self._key else None,
            np.array(times, np.int64) if self._time else None,
            rejections,
            all_text=set(map(type, content)) <= {str},
        )

    def misfit(self, records: list[Record]) -> str | None:
        """Why the settings suit none of these records, or None if they suit one.

        A record may lack the key, so this is the only way to notice a misspelt one.
        """
        self._start_batch(timed=True)
        reason = None
        for record in records:
            try:
                content = self._content(record)
                for source in filter(None, (self._key, self._time)):
                    if source.find(record, content) is ABSENT:
                        raise UnreadableError(source.why_absent(record))
            except TooSlowError:  # it might suit; looking further would cost as much again
                return None
            except UnreadableError as error:
                reason = reason or str(error)
            else:
                return None
        return reason

    def infers_date_order(self, records: list[Record]) -> bool:
        """Whether these have dates like 25/03/2024, so that their like may be ambiguous."""
        if self._time is None or self._order:
            return False
        for record in records:
            with suppress(UnreadableError):
                if may_be_ambiguous(self._time.find(record, self._content(record))):
                    return True
        return False

    def _start_batch(self, *, timed: bool) -> None:
        for source in (self._key, self._time):
            if source and source.capture:
                source.capture.start_batch(timed=timed)

    def _by_record(
        self, records: list[Record], now: int, rejections: list[Rejection]
    ) -> tuple[list[Record], list[Content], list[str | None], list[int]]:
        rows = []
        for record in records:
            try:
                content = self._content(record)
                key, moment = self._key_of(record, content), self._time_of(record, content, now)
            except UnreadableError as error:
                rejections.append(Rejection.of(record, error))
            else:
                rows.append((record, content, key, moment))
        accepted, contents, keys, times = ([row[n] for row in rows] for n in range(4))
        return accepted, contents, keys, times  # type: ignore[return-value]

    def _content(self, record: Record) -> Content:
        if isinstance(record, list):
            return record
        if isinstance(record, str):
            if name := next(iter(self._symbols), self._text):
                raise UnreadableError(
                    f"text has no field {quoted(name)}; set --format to csv, json or msgpack"
                )
            return record
        if self._symbols:
            return [
                token
                for name, prefix in self._symbols.items()
                for token in as_symbols(_required(record, name), name, prefix)
            ]
        return as_text(_required(record, self._text), self._text or "message")

    def _key_of(self, record: Record, content: Content) -> str | None:
        if self._key is None or (value := self._key.find(record, content)) is ABSENT:
            return None
        return as_symbol(value, self._key.name) or None

    def _time_of(self, record: Record, content: Content, now: int) -> int:
        if self._time is None:
            return 0
        if (value := self._time.find(record, content)) is ABSENT:
            raise UnreadableError(self._time.why_absent(record))
        return parse_time(value, self._order, now)

    def _by_column(
        self, records: list[Any], now: int
    ) -> tuple[list[Any], list[str | None], list[int]]:
        kinds = set(map(type, records))
        if kinds == {dict} and self._symbols:
            content = self._symbols_column(records)
        elif kinds == {dict}:
            name = self._text or _default_text_field(records)
            content = _text_column(records, name) or list(map(self._content, records))
        elif dict not in kinds and not (self._symbols or self._text):
            content = records
        else:
            content = list(map(self._content, records))
        keys = self._key_column(records, content, kinds) if self._key else []
        if self._time is None:
            return content, keys, []
        return content, keys, list(map(self._time_of, records, content, [now] * len(records)))

    def _symbols_column(self, records: list[dict[str, Any]]) -> list[Any]:
        columns = [_text_column(records, name) for name in self._symbols]
        if not all(columns):
            return list(map(self._content, records))
        rows = list(zip(*columns, strict=True))
        examples = dict(zip(rows, records, strict=True))
        tokens = {row: self._content(record) for row, record in examples.items()}
        return list(map(tokens.__getitem__, rows))

    def _key_column(
        self, records: list[Any], content: list[Any], kinds: set[type]
    ) -> list[str | None]:
        assert self._key
        values: list[Any]
        if kinds == {str} and self._key.search:
            values = list(map(self._key.search, records))
        elif kinds != {dict} or not (values := _text_column(records, self._key.name)):
            return list(map(self._key_of, records, content))
        keys = {value: as_symbol(value, self._key.name) or None for value in set(values)}
        return list(map(keys.__getitem__, values))


def split_order(setting: str) -> tuple[str, str | None]:
    """Parts a `time` such as `date as dmy` into its source and the order of its dates."""
    source, _, order = setting.rpartition(" as ")
    return (source, order.lower()) if source and order.lower() in ORDERS else (setting, None)


def _required(record: dict[str, Any], name: str | None) -> Any:
    value = look_up(record, name) if name else default_text(record)
    if value is ABSENT:
        raise UnreadableError(no_field(name, record))
    return value


def _text_column(records: list[dict[str, Any]], name: str) -> list[str]:
    """One field of every record, if all spell it alike and hold text there; else nothing."""
    actual = spelling(name, records[0])
    if actual is None or (actual != name and not _same_fields(records)):
        return []
    try:
        column = list(map(itemgetter(actual), records))
    except KeyError:
        return []
    return column if set(map(type, column)) == {str} else []


def _default_text_field(records: list[dict[str, Any]]) -> str:
    """The only one that can be every record's `default_text`."""
    fields = set().union(*records)
    return next((name for name in TEXT_FIELDS if name in fields), TEXT_FIELDS[0])


def _same_fields(records: list[dict[str, Any]]) -> bool:
    """Whether no record has a field that the first lacks."""
    return len(set().union(*records)) == len(records[0])
