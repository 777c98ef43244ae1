"""The daemon's own settings, and the TOML file that holds them with the streams'."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from motifd.daemon.limits import MIB
from motifd.daemon.memory import memory_available
from motifd.daemon.mqtt.access import BrokerAccess
from motifd.daemon.mqtt.filters import check_filter
from motifd.daemon.protocol import Encoding, Topics
from motifd.daemon.settings import Positive, Settings, check_name, convert, given_settings
from motifd.kernels.errors import MotifdError

PATHS = ("state", "password_file", "ca_file", "cert_file", "key_file", "web_token_file")
SHARE_OF_MEMORY = 0.3  # the rest is for growing arrays, results in flight and the broker


class Config(BrokerAccess, frozen=True, forbid_unknown_fields=True):
    state: str | None = None
    listen: str | None = None
    """Where the embedded broker listens. It runs unless `broker` is set."""
    broker_buffer: int | str | None = None
    output: Encoding = "json"
    top: Positive = 100
    """How many patterns the retained topics hold."""
    remote_changes: bool = True
    memory_limit: int | str | None = None
    max_streams: Positive = 1000
    max_keys: Positive = 10_000_000
    web: str | None = None
    """Where the live page listens, or off. Unless it is set, a taken port is no error."""
    web_hosts: tuple[str, ...] = ()
    web_token_file: str | None = None
    streams: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return Path(self.state).expanduser() if self.state else default_state()

    @property
    def memory_bytes(self) -> int:
        if self.memory_limit is None:
            return int(memory_available() * SHARE_OF_MEMORY)
        return size_in_bytes(self.memory_limit, "memory_limit")

    @property
    def broker_buffer_bytes(self) -> int:
        if self.broker_buffer is None:
            return min(256 * MIB, memory_available() // 16)
        return size_in_bytes(self.broker_buffer, "broker_buffer")

    def settings_of(self, stream: str) -> dict[str, Any]:
        return {name: value for name, value in self.streams[stream].items() if name != "topics"}

    def topics_of(self, stream: str) -> list[str]:
        topics = self.streams[stream].get("topics", [])
        return [check_filter(topic) for topic in (topics if isinstance(topics, list) else [topics])]


def load_config(path: Path | None, flags: Mapping[str, Any]) -> Config:
    """The file's settings, with the flags that were given in their place."""
    values = _read(path) if path else {}
    given = {name: value for name, value in flags.items() if value is not None}
    if "listen" in given or "broker" in given:
        values = {name: v for name, v in values.items() if name not in ("listen", "broker")}
    config = convert(values | given, Config)
    if config.broker and config.listen:
        raise MotifdError("listen is for the embedded broker: give broker or listen, not both")
    Topics(config.prefix)
    _ = config.memory_bytes, config.broker_buffer_bytes
    return config


def default_state() -> Path:
    if given := os.environ.get("MOTIFD_STATE") or os.environ.get("STATE_DIRECTORY"):
        return Path(given)
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "motifd"


def size_in_bytes(size: int | str, setting: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", str(size).strip().lower())
    if not match or not float(match[1]):
        raise MotifdError(f"{setting} cannot be {size!r}: give a size such as 512MB or 4GB")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def _read(path: Path) -> dict[str, Any]:
    """Paths in the file start from its own folder."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for name in PATHS:
            if isinstance(values.get(name), str):
                values[name] = str(path.parent / Path(values[name]).expanduser())
        config = convert(values, Config)
        values["streams"] = {name: _checked(config, name, path.parent) for name in config.streams}
    except OSError as error:
        raise MotifdError(f"cannot read {path}: {error.strerror}; check --config") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, MotifdError) as error:
        raise MotifdError(f"{path}: {error}") from None
    return values


def _checked(config: Config, stream: str, folder: Path) -> dict[str, Any]:
    try:
        given = given_settings(config.settings_of(check_name(stream, "stream")), folder)
        Settings().changed(given)
        return given | {"topics": config.topics_of(stream)}
    except MotifdError as error:
        raise MotifdError(f"[streams.{stream}]: {error}") from None
