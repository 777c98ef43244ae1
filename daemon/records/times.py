"""Reads times, as microseconds since 1970. A time without a zone is in UTC."""

import functools
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from motifd.daemon.records.model import UnreadableError, quoted

ORDERS = ("dmy", "mdy", "ymd")
AMBIGUOUS = "the date is ambiguous"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LEAD = 100  # how far into a line its timestamp may start
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? +)?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FRACTION = r"(?:[.,:](?P<fraction>\d{1,9}))?"
_ZONE = r"(?: ?(?:z|utc|gmt)\b)?(?: ?(?P<zone>[+-]\d\d:?[0-5]\d(?!\d)|(?<! )[+-]\d\d\b))?"
_CLOCK = (
    rf"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d){_FRACTION})?"
    rf"(?:[ \u202f]?(?P<half>[ap]m)\b)?{_ZONE}"
)
_PACKED_CLOCK = rf"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d){_FRACTION}{_ZONE}"
_DATES = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    rf"{_WEEKDAY}{_DAY}[-/. ]+{_MONTH}[-/, ]+(?P<year>\d{{4}}|\d\d(?![:\d]))",
    rf"{_WEEKDAY}{_MONTH} +{_DAY},? +(?P<year>\d{{4}})",
    r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)[-/.](?P<c>\d{4}|\d\d)",
)
_STAMPS = (
    *(rf"{date}[-t_:, ]+{_CLOCK}" for date in _DATES),
    rf"{_WEEKDAY}{_MONTH} +{_DAY} +{_CLOCK}(?: (?P<year>(?:19|20)\d\d)\b)?",  # syslog, ctime
    rf"(?P<month>\d\d)[-/.](?P<day>\d\d) {_CLOCK}",  # logcat
    rf"[iwef](?P<year>\d{{4}})?(?P<month>\d\d)(?P<day>\d\d) {_CLOCK}",  # glog
    rf"(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d)[-t_ ]{_CLOCK}",
    rf"(?P<year>\d{{4}}|\d\d)(?P<month>\d\d)(?P<day>\d\d)[-t_ ]{_PACKED_CLOCK}",
    rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){_PACKED_CLOCK}",
)


class _Forms(NamedTuple):
    number: re.Pattern[str]
    dates: list[re.Pattern[str]]
    in_line: re.Pattern[str]


@functools.cache
def _forms() -> _Forms:
    """Compiled on first use, to keep start-up short."""
    flags = re.ASCII | re.IGNORECASE
    stamps = re.sub(r"\?P<\w+>", "?:", "|".join(_STAMPS))
    epoch = r"[12]\d{9}(?:\.\d{1,9}|(?:\d{3}){0,3})"
    return _Forms(
        re.compile(r"[-+]?\d{1,30}(?:\.\d{0,30})?(?:e[-+]?\d\d?)?", flags),
        [re.compile(form, flags) for form in _STAMPS + _DATES],
        re.compile(rf"(?<![a-z\d.])(?<!\d[-/])(?:{stamps}|{epoch})(?!\d)", flags),
    )


def leading_stamp(line: str) -> str | None:
    """The first timestamp near the start of a log line."""
    head = line[: 2 * _LEAD].replace("\xa0", " ")
    if "\x1b" in head:
        head = re.sub(r"\x1b\[[\d;]*m", "", head)  # terminal colours
    match = _forms().in_line.search(head)
    return match[0] if match and match.start() < _LEAD else None


def may_be_ambiguous(value: object) -> bool:
    """Whether this is written in a way that leaves the order of day and month open."""
    return isinstance(value, str) and bool(re.match(r"\s*\d\d?[-/.]\d\d?[-/.]\d\d", value))


def parse_time(value: object, order: str | None, now: int) -> int:
    """`order` says how to read 03/04/05. `now` supplies the year to a time that has none."""
    try:
        if isinstance(value, str) and len(value) < _LEAD:
            return _from_text(value.strip(), order, now)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_text(repr(value), order, now)
    except (ValueError, OverflowError):
        pass
    raise UnreadableError(
        f"{quoted(value)} is not a time; use ISO 8601, or an epoch in s, ms, µs or ns"
    )


def _from_text(text: str, order: str | None, now: int) -> int:
    packed_date = len(text) == 14 and text.startswith(("19", "20")) and text.isdecimal()
    if len(text) == 8 and re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])", text):
        with suppress(ValueError):  # as an epoch it would lie in August 1970
            return _microseconds(datetime.fromisoformat(text))
    if text.isdecimal() and not packed_date:
        return _from_epoch(int(text))
    if text[4:5] == "-" == text[7:8]:
        try:
            return _microseconds(datetime.fromisoformat(text))
        except ValueError:
            pass
    if not packed_date and _forms().number.fullmatch(text):
        return _from_epoch(Decimal(text))
    if re.fullmatch(r"\d{1,3}(?:[,.'\s]\d{3}){2,}", text):  # a spreadsheet's thousands
        return _from_epoch(int(re.sub(r"\D", "", text)))
    text = text.replace("\xa0", " ")
    text = re.sub(r"(?<=[+-]\d{4}) [A-Z]{2,5}$", "", text)  # Go names the zone after its offset
    for form in _forms().dates:
        if match := form.fullmatch(text):
            return _from_parts(match, order, now)
    return _microseconds(datetime.fromisoformat(text))


def _from_epoch(number: int | Decimal) -> int:
    """The size gives the unit: each is right from 1973 to the year 5138."""
    size = abs(int(number))
    if size < 10**11:
        return int(number * 1_000_000)
    if size < 10**14:
        return int(number * 1000)
    if size < 10**17:
        return int(number)
    if size < 10**20:
        return int(number // 1000)
    raise OverflowError


def _from_parts(match: re.Match[str], order: str | None, now: int) -> int:
    parts = {name: value for name, value in match.groupdict().items() if value}
    if "a" in parts:
        letters = dict(zip(order or _evident_order(match), match.group("a", "b", "c"), strict=True))
        parts.update(year=letters["y"], month=letters["m"], day=letters["d"])
    month = parts["month"].lower()
    hour = int(parts.get("hour", 0))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    rest = (
        f"-{int(month) if month.isdigit() else _MONTHS.index(month) + 1:02}-{parts['day']:0>2}"
        f"T{hour:02}:{parts.get('minute', '00')}:{parts.get('second', '00')}"
        f".{parts.get('fraction', 0)}{parts.get('zone', 'Z')}"
    )
    if "year" not in parts:
        return _latest(rest, now)
    year = parts["year"]
    if len(year) <= 2:
        year = f"{19 if int(year) >= 69 else 20}{year:0>2}"
    return _microseconds(datetime.fromisoformat(year + rest))


def _evident_order(match: re.Match[str]) -> str:
    first, second = int(match["a"]), int(match["b"])
    if len(match["c"]) == 4:
        if match["mark"] == "." or first > 12 or first == second:
            return "dmy"
        if second > 12:
            return "mdy"
    raise UnreadableError(
        f"{AMBIGUOUS}: {quoted(match[0])}; add its order to --time, "
        "as in --time 'date as dmy' (or mdy, or ymd)"
    )


def _latest(day_and_time: str, now: int) -> int:
    """The last time that this day came round, allowing for clocks and zones that run ahead."""
    horizon = _EPOCH + timedelta(days=2, microseconds=now)
    for year in range(horizon.year, horizon.year - 9, -1):
        try:
            moment = datetime.fromisoformat(f"{year}{day_and_time}")
        except ValueError:  # 29 February
            continue
        if moment <= horizon:
            return _microseconds(moment)
    raise ValueError(day_and_time)


def _microseconds(moment: datetime) -> int:
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
