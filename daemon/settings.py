"""A stream's settings. Each has one name: as a flag, as a TOML key and as a Python keyword."""

import difflib
import math
import operator
import re
from collections.abc import Mapping
from datetime import timedelta
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec

from motifd.kernels.errors import MotifdError

T = TypeVar("T", bound=msgspec.Struct)
Positive = Annotated[int, msgspec.Meta(ge=1, lt=1 << 31)]
Format = Literal["text", "json", "csv", "msgpack", "spmf"]
Tokens = Literal["words", "split", "chars", "brackets", "log", "template"]
Count = Literal["documents", "occurrences"]
Report = Literal["all", "closed", "maximal"]
Sensitivity = Literal["off", "low", "normal", "high"]

LIVE_MAX_LENGTH = 256
MICROSECONDS = {"ms": 10**3, "s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6}
MICROSECONDS |= {"d": 24 * MICROSECONDS["h"], "w": 168 * MICROSECONDS["h"]}
DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[smhdw])")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")

CURES = {
    "min_support": "a count of 1 or more, or a percentage such as 1%",
    "window": "a number of records, a duration such as 24h, or none",
    "idle": "a duration such as 30m, or none",
    "max_length": "a number of 1 or more, or none",
    "min_length": "a number of 1 or more",
    "max_gap": "a number of 0 or more, or none",
    "format": "text, json, csv, msgpack or spmf",
    "tokens": "words, split, chars, brackets, log or template",
    "count": "documents or occurrences",
    "report": "all, closed or maximal",
    "sensitivity": "off, low, normal or high",
}

# The stored records were read with these, so a stream that holds records keeps them.
READING = ("text", "symbols", "tokens", "stop_words", "masks", "key", "idle", "single", "time")


class BiasSource(msgspec.Struct, frozen=True):
    """A preset, or the text of a bias file. The daemon never opens a path that it is sent."""

    name: str
    text: str | None = None


class Settings(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    format: Format | None = None
    columns: tuple[str, ...] = ()
    text: str | None = None
    symbols: tuple[str, ...] = ()
    tokens: Tokens = "words"
    stop_words: tuple[str, ...] = ()
    masks: tuple[str, ...] = ()
    key: str | None = None
    idle: str | None = None
    single: bool = False
    time: str | None = None
    window: Positive | str | None = None
    count: Count | None = None
    min_support: Positive | str = "1%"
    min_length: Positive = 1
    max_length: Positive | Literal["none"] | None = None
    bias: tuple[BiasSource, ...] = ()
    max_gap: Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)] | None = None
    report: Report = "all"
    sensitivity: Sensitivity = "normal"

    def changed(self, given: Mapping[str, Any]) -> Self:
        """These settings with the given ones in place, in any of the ways that users write them."""
        values = msgspec.structs.asdict(self)
        values |= {name: _normalised(name, value) for name, value in given.items()}
        settings = convert(values, type(self))
        settings._check()
        return settings

    def to_dict(self) -> dict[str, Any]:
        """Those that differ from the defaults, as plain values that `changed` takes."""
        values: dict[str, Any] = msgspec.to_builtins(self)
        return values

    @property
    def linked(self) -> bool:
        """Whether a sequence can have several records."""
        return self.single or self.key is not None

    @property
    def occurrences(self) -> bool:
        return self.single if self.count is None else self.count == "occurrences"

    @property
    def window_records(self) -> int | None:
        return self.window if isinstance(self.window, int) else None

    @property
    def window_microseconds(self) -> int | None:
        return microseconds(self.window, "window") if isinstance(self.window, str) else None

    @property
    def idle_microseconds(self) -> int | None:
        return None if self.idle is None else microseconds(self.idle, "idle")

    def longest(self, *, live: bool) -> int | None:
        if self.max_length is None:
            return LIVE_MAX_LENGTH if live and self.linked else None
        return None if self.max_length == "none" else self.max_length

    def threshold(self, population: int) -> int:
        """The support that a pattern needs among this many sequences, or records."""
        if isinstance(self.min_support, int):
            return self.min_support
        return max(2, math.ceil(_share(self.min_support) * population))

    def _check(self) -> None:
        self.threshold(0)
        _ = self.window_microseconds, self.idle_microseconds
        for bias in self.bias:
            check_name(bias.name, "bias")
        clashes = {
            "give key or single, not both": self.single and self.key is not None,
            "give text or symbols, not both": self.text is not None and self.symbols,
            "idle ends a key's sequence: give key too": self.idle and not self.linked,
            "masks need tokens log or template": (
                self.masks and self.tokens not in ("log", "template")
            ),
            "two biases have the same name: rename one of the files": (
                len({bias.name for bias in self.bias}) < len(self.bias)
            ),
            "min_length is above max_length, so nothing could be shown: lower it": (
                isinstance(self.max_length, int) and self.min_length > self.max_length
            ),
        }
        for cure, clash in clashes.items():
            if clash:
                raise MotifdError(cure)


def given_settings(given: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """What a local user gave, as plain values, with each `.bias` file's text for its path."""
    plain = {name: _normalised(name, value) for name, value in given.items() if name != "bias"}
    if "bias" in given:
        listed = _listed(given["bias"])
        plain["bias"] = [_read_if_file(bias, folder) for bias in listed if bias != "none"]
    try:
        values: dict[str, Any] = msgspec.to_builtins(plain, enc_hook=operator.index)
    except TypeError as error:
        raise MotifdError(f"a setting must be text, a number or a list: {error}") from None
    return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


def convert(values: Mapping[str, Any], kind: type[T]) -> T:
    """Validate named values, and word any fault for the person who gave them."""
    known = kind.__struct_fields__
    for name in values:
        if name not in known:
            close = difflib.get_close_matches(str(name), known, n=1)
            cure = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise MotifdError(f"there is no setting {name!r}: {cure}")
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).partition(" - at `$.")
        name = re.split(r"\W", place)[0]
        raise _wrong(name, values.get(name), fault) from None


def check_name(name: str, of: str) -> str:
    """Names become topic levels and store keys, so they hold nothing special to either."""
    if not NAME.fullmatch(name):
        raise MotifdError(
            f"{name!r} cannot name a {of}: use up to 64 of A-Z, a-z, 0-9, '_', '.' and '-', "
            "starting with a letter or digit"
        )
    return name


@lru_cache(256)
def microseconds(duration: str, setting: str) -> int:
    """The length of a duration such as `90s` or `1h30m`."""
    text = duration.strip().lower()
    parts = DURATION_PART.findall(text)
    length = round(sum(float(number) * MICROSECONDS[unit] for number, unit in parts))
    if DURATION_PART.sub("", text).strip() or not 0 < length < 1 << 60:
        raise _wrong(setting, duration, "give a duration such as 90s, 30m, 24h or 7d")
    return length


@lru_cache(256)
def _share(percentage: str) -> Fraction:
    if re.fullmatch(r"(\d{1,3}(\.\d{0,20})?|\.\d{1,20}) ?%", percentage):
        share = Fraction(percentage.rstrip(" %")) / 100
        if 0 < share <= 1:
            return share
    raise _wrong("min_support", percentage)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _read_if_file(bias: object, folder: Path) -> object:
    if not isinstance(bias, Path) and not (isinstance(bias, str) and set(bias) & set("./")):
        return bias
    path = folder / Path(bias).expanduser()
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MotifdError(f"cannot read the bias {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise MotifdError(f"the bias {path} is not UTF-8: save it as that") from None
    return {
        "name": re.sub(r"[^A-Za-z0-9_.-]+", "-", path.stem).strip("_.-") or "bias",
        "text": text,
    }


def _wrong(name: str, value: object, fault: str = "") -> MotifdError:
    cure = f"give {CURES[name]}" if name in CURES else fault
    return MotifdError(f"{name} cannot be {repr(value)[:80]}: {cure}")


def _normalised(name: str, value: Any) -> Any:
    """A flag is always text: `"15"`, `"none"`, `"a,b"`."""
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, set | frozenset):
        return sorted(value)
    if name == "bias":
        return [{"name": bias} if isinstance(bias, str) else bias for bias in _listed(value)]
    if not isinstance(value, str):
        return value
    if name in ("columns", "symbols", "stop_words"):
        return [part.strip() for part in value.split(",") if part.strip()]
    if name == "masks":
        return [value]
    if name in ("window", "idle") and re.search(r"\dM$", value.strip()):
        raise MotifdError(
            f"{name} {value} could be minutes, months or millions: write m, d or zeros"
        )
    if name in CURES:
        value = value.strip().lower()
        if re.fullmatch(r"\d{1,3}(,\d{3}){1,5}|[\d_]{0,20}\d", value):
            return int(re.sub("[,_]", "", value))
        if value == "none" and name in ("window", "idle", "max_gap"):
            return None
    return value
