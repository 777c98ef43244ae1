"""What passes between the engine and the other threads."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

from motifd.daemon.limits import MESSAGE_BYTES, MIB
from motifd.daemon.records.decoder import GZIP
from motifd.daemon.requests import Answer, Request

TURN_BYTES = 8 * MIB  # of messages, and again of calls
INBOX_BYTES = 64 * MIB
DEFLATE_EXPANSION = 1032  # the most that there can be
ENVELOPE_BYTES = 1024  # what a waiting item takes in memory besides its payload

Task: TypeAlias = Callable[[], object]


class Message(NamedTuple):
    """Records from a plain publisher."""

    streams: tuple[str, ...]
    payload: bytes
    fingerprint: int | None
    """The same if the broker delivers this message again. None if it never would."""
    redelivered: bool
    receipt: Any
    """Goes to `Outlet.acknowledge` once the records are on disk."""


class Call(NamedTuple):
    """A request. Both functions run on the engine's thread."""

    stream: str | None
    read: Callable[[], Request]
    respond: Callable[[Answer], None]
    payload: bytes = b""


class Publication(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False
    on_taken: Task | None = None
    """Runs, on any thread, once the broker has this and all before it."""


class Outlet(Protocol):
    """Safe to call from the engine's thread. Nothing waits, and order is kept."""

    def acknowledge(self, receipts: list[Any]) -> None: ...
    def publish(self, publications: list[Publication]) -> None: ...
    @property
    def is_full(self) -> bool: ...


class Lane:
    """A queue that knows its size in bytes."""

    def __init__(self) -> None:
        self.items: deque[Any] = deque()
        self._put_bytes = self._taken_bytes = 0  # each has one writer

    @property
    def is_full(self) -> bool:
        return self._put_bytes - self._taken_bytes > INBOX_BYTES

    def put(self, item: Message | Call) -> None:
        self._put_bytes += len(item.payload) + ENVELOPE_BYTES
        self.items.append(item)

    def take(self, budget: int = TURN_BYTES) -> list[Any]:
        """Items until they hold `budget` bytes. A zipped one counts as the most it could hold."""
        taken = []
        while self.items and budget > 0:
            taken.append(item := self.items.popleft())
            size = len(item.payload)
            self._taken_bytes += size + ENVELOPE_BYTES
            if item.payload.startswith(GZIP):
                size = min(size * DEFLATE_EXPANSION, MESSAGE_BYTES)
            budget -= size + ENVELOPE_BYTES
        return taken


class Inbox:
    """Messages and calls come from the event loop, tasks from any thread."""

    def __init__(self) -> None:
        self.messages = Lane()
        self.calls = Lane()
        self.tasks: deque[Task] = deque()
        self.listening_since: int | None = None
        """The wall time at which the daemon last joined the broker. None while it is off it."""
        self._bell = threading.Event()

    def put(self, item: Message | Call | Task) -> None:
        if isinstance(item, Message):
            self.messages.put(item)
        elif isinstance(item, Call):
            self.calls.put(item)
        else:
            self.tasks.append(item)
        if not self._bell.is_set():
            self._bell.set()

    def wait(self, seconds: float, *, for_messages: bool = True, for_tasks: bool = True) -> None:
        self._bell.clear()
        wanted = (for_messages and self.messages.items) or (for_tasks and self.tasks)
        if not (wanted or self.calls.items):
            self._bell.wait(seconds)
