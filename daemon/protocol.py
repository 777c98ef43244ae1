"""The topics, and the payloads on them. The daemon and the clients both speak through this."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from motifd.daemon.requests import Answer
from motifd.kernels.arrays import Int64s
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import NO_PATTERNS, Changes, Patterns

Encoding: TypeAlias = Literal["json", "msgpack"]

DAEMON = "_daemon"
"""Stands in a topic for the daemon as a whole. No stream can have this name."""
LEAVES = ("changes", "patterns", "grammars", "alerts", "rejected", "request", "reply")
CHANGE_PART_BYTES = 256 << 10
REPLY_PART_BYTES = 8 << 20
PATTERN_BYTES = 64  # about what a pattern takes in JSON besides its tokens


@dataclass(frozen=True)
class Topics:
    prefix: str = "motifd"

    def __post_init__(self) -> None:
        levels = self.prefix.split("/")
        if not all(levels) or not self.prefix.isprintable() or set(self.prefix) & set("+#$"):
            raise MotifdError(
                f"prefix cannot be {self.prefix!r}: give topic levels without +, # or $"
            )

    @property
    def status(self) -> str:
        return f"{self.prefix}/status"

    def of(self, stream: str, leaf: str, bias: str | None = None) -> str:
        """The leaf is `in`, `changes`, `patterns`, `alerts`, `rejected` and so on."""
        return f"{self.prefix}/{stream}/{f'grammars/{bias}/' if bias else ''}{leaf}"

    def split(self, topic: str) -> tuple[str, str] | None:
        """The stream and the rest of one of our topics."""
        if not topic.startswith(f"{self.prefix}/"):
            return None
        stream, _, rest = topic[len(self.prefix) + 1 :].partition("/")
        return stream, rest

    def is_ours(self, topic: str) -> bool:
        """Whether the daemon or its clients publish there."""
        leaf = (self.split(topic) or ("", ""))[1].partition("/")[0]
        return topic == self.status or leaf in LEAVES


def timestamp(microseconds: int) -> str:
    moment = datetime.fromtimestamp(microseconds / 1e6, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode(message: dict[str, Any], encoding: Encoding) -> bytes:
    """A message as a payload. Any `Patterns` in it becomes an array of objects."""
    results = {name: value for name, value in message.items() if isinstance(value, Patterns)}
    if encoding == "msgpack":
        return msgspec.msgpack.encode(message | {n: list(v) for n, v in results.items()})
    arrays = {name: msgspec.Raw(value.json_array()) for name, value in results.items()}
    return msgspec.json.encode(message | arrays)


def encoding_of(payload: bytes) -> Encoding:
    """A message is always a map, and a MessagePack map starts with a byte that JSON cannot."""
    return "msgpack" if payload[:1] >= b"\x80" else "json"


def decode(payload: bytes, kind: Any = dict[str, Any]) -> Any:
    codec = msgspec.msgpack if encoding_of(payload) == "msgpack" else msgspec.json
    return codec.decode(payload or b"{}", type=kind)


def change_messages(header: dict[str, Any], changes: Changes) -> Iterator[dict[str, Any]]:
    """One revision in numbered parts. No pattern is in two of them, so any order will do."""
    parts = [changes._asdict()]
    if sum(int(_sizes(patterns).sum()) for patterns in changes) > CHANGE_PART_BYTES:
        parts = [
            dict.fromkeys(Changes._fields, NO_PATTERNS) | {kind: piece}
            for kind, patterns in changes._asdict().items()
            if len(patterns)
            for piece in _split(patterns, CHANGE_PART_BYTES)
        ]
    for number, part in enumerate(parts, 1):
        yield header | {"part": number, "parts": len(parts)} | part


def reply_payloads(answer: Answer, encoding: Encoding) -> Iterator[bytes]:
    """In MessagePack the patterns travel as columns, which costs neither side an object each."""
    patterns = answer.get("patterns")
    if not isinstance(patterns, Patterns):
        yield encode(answer, encoding)
        return
    pieces = _split(patterns, REPLY_PART_BYTES)
    for number, piece in enumerate(pieces, 1):
        part = answer | {"part": number, "parts": len(pieces), "patterns": piece}
        if encoding == "msgpack":
            part |= {"patterns": None, "columns": piece.to_columns()}
        yield encode(part, encoding)


def joined_reply(parts: list[Answer]) -> Answer:
    """The inverse of `reply_payloads`, for MessagePack."""
    answer = {name: value for name, value in parts[0].items() if name not in ("part", "parts")}
    if answer.pop("columns", None) is not None:
        pieces = [Patterns.from_columns(part["columns"]) for part in parts]
        answer["patterns"] = Patterns.joined(pieces)
    return answer


def _sizes(patterns: Patterns) -> Int64s:
    """About how many bytes each pattern takes in JSON."""
    if not len(patterns):
        return patterns.ends
    names = np.fromiter(map(len, patterns.names), np.int64, len(patterns.names)) + 3
    so_far = np.concatenate([[0], np.cumsum(names[patterns.tokens])])
    letters = so_far[patterns.ends] - so_far[patterns.ends - patterns.lengths]
    sizes: Int64s = letters * (2 if patterns.style or patterns.texts else 1) + PATTERN_BYTES
    return sizes


def _split(patterns: Patterns, part_bytes: int) -> list[Patterns]:
    sizes = _sizes(patterns)
    if sizes.sum() <= part_bytes:
        return [patterns]
    part_of = np.cumsum(sizes[patterns.ranking]) // part_bytes
    groups = np.split(patterns.ranking, np.flatnonzero(np.diff(part_of)) + 1)
    return [patterns.take(rows).without_unused_names() for rows in groups]
