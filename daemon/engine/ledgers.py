"""How a batch or a message that comes twice is counted once."""

from collections import Counter

from motifd.daemon import requests
from motifd.daemon.engine.mail import Message
from motifd.daemon.limits import FEEDERS
from motifd.daemon.records import Batch
from motifd.kernels.errors import MotifdError
from motifd.store import FeederRow, View, Writes

# Well below 65,535, the span after which a broker uses a message id again.
REMEMBERED_MESSAGES = 30_000


class Feeders:
    """A stream's feeders, each with its last batch, and the sources that they follow."""

    def __init__(self, view: View, stream: str) -> None:
        self._stream = stream
        self._rows = dict(sorted(view.feeders(stream).items(), key=lambda item: item[1].time))
        self._sources = view.sources(stream)

    def take_over(self, source: str, feeder: str, writes: Writes) -> bytes | None:
        """Return the source's cursor. Batches still on their way from its last feeder are void."""
        if source not in self._sources and len(self._sources) >= FEEDERS:
            raise MotifdError(f"the stream already follows {FEEDERS:,} files: feed a new one")
        _, cursor = self._sources.get(source, (feeder, None))
        self._set_source(source, feeder, cursor, writes)
        return cursor

    def is_next(self, feed: requests.Feed) -> bool:
        if feed.source and self._sources.get(feed.source, ("",))[0] != feed.feeder:
            raise MotifdError("another `motifd feed --follow` has taken over this file: run one")
        return feed.number == self._rows.get(feed.feeder, FeederRow()).confirmed + 1

    def enter(self, feed: requests.Feed, batch: Batch, moment: int, writes: Writes) -> None:
        row = self._rows[feed.feeder] = self._rows.pop(feed.feeder, FeederRow())
        row.confirmed, row.time = feed.number, moment
        row.accepted += len(batch.records)
        row.rejected += len(batch.rejections)
        if batch.rejections and row.first_reason is None:
            row.first_reason = batch.rejections[0].reason
        writes.feeder(self._stream, feed.feeder, row)
        if feed.source and feed.cursor:
            self._set_source(feed.source, feed.feeder, feed.cursor, writes)
        if len(self._rows) > FEEDERS:
            longest_silent = next(iter(self._rows))
            del self._rows[longest_silent]
            writes.forget_feeder(self._stream, longest_silent)

    def report(self, feeder: str) -> requests.Answer:
        row = self._rows.get(feeder, FeederRow())
        fields = ("confirmed", "accepted", "rejected", "first_reason")
        return {name: getattr(row, name) for name in fields}

    def _set_source(self, source: str, feeder: str, cursor: bytes | None, writes: Writes) -> None:
        self._sources[source] = feeder, cursor
        writes.source(self._stream, source, feeder, cursor)


class Receipts:
    """The latest messages that were stored, whose acknowledgements may have been lost."""

    def __init__(self, view: View) -> None:
        self._commits = view.receipts()
        self._seen = Counter(mark for marks in self._commits.values() for mark in marks)
        self._count = self._seen.total()

    def unseen(self, messages: list[Message], writes: Writes) -> list[Message]:
        """Those that are not yet stored. From now on they count as stored."""
        fresh, marks = [], []
        for message in messages:
            if not (message.redelivered and message.fingerprint in self._seen):
                fresh.append(message)
                if message.fingerprint is not None:
                    marks.append(message.fingerprint)
                    self._seen[message.fingerprint] += 1
        if marks:
            number = next(reversed(self._commits), 0) + 1
            self._commits[number] = marks
            self._count += len(marks)
            self._forget_oldest()
            writes.receipts(number, marks, next(iter(self._commits)))
        return fresh

    def forget(self, writes: Writes) -> None:
        """In a new session the broker numbers its messages afresh, and redelivers no old one."""
        if self._commits:
            self._commits, self._seen, self._count = {}, Counter(), 0
            writes.forget_receipts()

    def _forget_oldest(self) -> None:
        while self._count > REMEMBERED_MESSAGES and len(self._commits) > 1:
            for mark in self._commits.pop(next(iter(self._commits))):
                self._count -= 1
                self._seen[mark] -= 1
                if not self._seen[mark]:
                    del self._seen[mark]
