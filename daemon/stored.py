"""A stream together with its place in the store.

The records are the truth, and the journal is what listeners were told. A checkpoint only saves
time: loading restores it, adds the records that came later, and lets each miner report how its
result differs from the journal's. Usually it does not.
"""

import time
from typing import Any, Self

from motifd.daemon.records import Batch
from motifd.daemon.settings import Settings
from motifd.daemon.streams.stream import Stream
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Changes, Patterns
from motifd.store import MSPS, Channel, Head, RecordBatch, Revision, Store, View, Writes

CHECKPOINT_BYTES_A_SECOND = 400e6
LEAST_GARBAGE_BYTES = 1 << 20


def stored_settings(view: View, name: str) -> Settings:
    return Settings().changed(view.settings(name).current)


def stored_result(view: View, name: str, channel: str) -> Patterns:
    """A channel's patterns at its last revision."""
    whole = view.patterns(name, channel)
    later = view.journal(name, channel, whole.number)
    return Patterns.from_columns(whole.columns).after(
        [Changes.from_columns(revision.columns) for revision in later]
    )


class StoredStream:
    def __init__(self, name: str, head: Head, stream: Stream) -> None:
        self.name = name
        self.head = head
        self.stream = stream
        head.channels.setdefault(MSPS, Channel())
        self._unsaved_seconds = 0.0  # of the work that a restart would do again
        self._journal_bytes = 0  # since the checkpoint
        self._record_bytes = 0.0  # of a recent record
        self._first_kept = head.first

    @classmethod
    def load(cls, view: View, name: str, head: Head, parts: tuple[str, ...] = ("",)) -> Self:
        """The stream as it was at its last commit, but that its miners have yet to catch up.

        Only the checkpoint's arrays whose names start with one of `parts` are read.
        """
        settings = stored_settings(view, name)
        if checkpoint := view.checkpoint(name):
            snapshot = view.arrays(name, checkpoint, parts)
            stream = Stream(Settings().changed(checkpoint.settings), snapshot)
            stream.change(settings)
        else:
            stream = Stream(settings)
        stored, corpus, start = cls(name, head, stream), stream.corpus, time.perf_counter()
        for batch in view.batches(name, corpus.span.next):
            corpus.add(batch.records, batch.arrival, replay=True)
        if corpus.span.next != head.next:
            raise MotifdError(f"records of {name!r} are missing from the store: restore a backup")
        corpus.drop_before(head.first)
        stored._unsaved_seconds = time.perf_counter() - start
        return stored

    def add(self, records: list[Any], arrival: int, writes: Writes) -> Batch:
        start, first = time.perf_counter(), self.stream.corpus.span.next
        batch = self.stream.corpus.add(records, arrival)
        if batch.records:
            size = writes.records(self.name, RecordBatch(first, arrival, batch.records))
            self._record_bytes = size / len(batch.records)
        self._unsaved_seconds += time.perf_counter() - start
        return batch

    def advance(self, wall_time: int) -> Changes:
        start, head, corpus = time.perf_counter(), self.head, self.stream.corpus
        changes = self.stream.advance(wall_time)
        head.version += corpus.span != (head.first, head.next)
        head.first, head.next = corpus.span
        head.sequences, head.tokens = corpus.sequences.count, len(corpus.tokens)
        head.threshold = self.stream.msps.threshold
        channel = head.channels[MSPS]
        channel.version, channel.next = head.version, head.next
        channel.patterns = len(self.stream.msps)
        self._unsaved_seconds += time.perf_counter() - start
        return changes

    def journal(self, channel: str, changes: Changes, moment: int, writes: Writes) -> int:
        """Make the changes the channel's next revision, and return its number."""
        state = self.head.channels[channel]
        state.revision += 1
        revision = Revision(state.revision, moment, changes.to_columns())
        self._journal_bytes += writes.changes(self.name, channel, revision)
        return state.revision

    @property
    def has_unsaved_work(self) -> bool:
        return self._unsaved_seconds > 0.01 or self.head.first > self._first_kept

    def checkpoint_is_due(self, *, idle: bool) -> bool:
        """A checkpoint must pay for itself, in a shorter restart or in room on disk."""
        size = self.stream.corpus.nbytes + self.stream.msps.nbytes
        cost = size / CHECKPOINT_BYTES_A_SECOND
        garbage = self._journal_bytes + (self.head.first - self._first_kept) * self._record_bytes
        patience = max(0.05, cost / 8) if idle else max(2.0, cost * 10)
        return self._unsaved_seconds > patience or garbage > max(LEAST_GARBAGE_BYTES, size)

    def checkpoint(self, store: Store, biases_at_rest: list[str]) -> None:
        """All that the stream has done must be committed."""
        head, stream = self.head, self.stream
        self._unsaved_seconds, self._journal_bytes, self._first_kept = 0.0, 0, head.first
        arrays = stream.save(biases_at_rest)
        checkpoint, writes = store.stage_checkpoint(self.name, stream.settings.to_dict(), arrays)
        writes.checkpoint(self.name, checkpoint, head.first)
        with store.read() as view:
            for name, channel in head.channels.items():
                if name == MSPS:
                    result = stream.msps.patterns()
                elif name in biases_at_rest:
                    result = stream.biases[name].patterns()
                else:
                    result = stored_result(view, self.name, name)
                whole = Revision(channel.revision, 0, result.to_columns())
                writes.patterns(self.name, name, whole, channel.published)
        writes.head(self.name, head)
        store.commit(writes)
