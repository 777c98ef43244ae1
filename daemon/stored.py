"""A stream together with its place in the store.

The records are the truth, and the journal is what listeners were told. A checkpoint only saves
time: loading restores it, adds the records that came later, and lets each miner report how its
result differs from the journal's. Usually it does not. So a checkpoint that is damaged, or of
another layout, is passed over, and the stream is built again from its records.
"""

import logging
import math
import time
from typing import Any, Self

from motifd.daemon.alerts.lookout import Lookout, Sighting
from motifd.daemon.limits import JOURNAL_REVISIONS
from motifd.daemon.records import Batch
from motifd.daemon.settings import Settings
from motifd.daemon.streams.corpus import nested, part
from motifd.daemon.streams.stream import Stream
from motifd.kernels.arrays import LAYOUT, Snapshot
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Changes, Patterns
from motifd.store import MSPS, Channel, Head, RecordBatch, Revision, Store, View, Writes

log = logging.getLogger("motifd")

CHECKPOINT_BYTES_A_SECOND = 400e6
PAUSE_SHARE = 1 / 300  # of the time, so that checkpoints stay out of the 99th percentile
LEAST_GARBAGE_BYTES = 1 << 18
LONG_FEED_SECONDS = 1.5
TURN_SHARE = 0.1  # of a window, in one commit
UNSAVED_SHARE = 0.7  # of a window, between two checkpoints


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
        self.lookout: Lookout | None = None
        self._sightings: list[Sighting] = []
        head.channels.setdefault(MSPS, Channel())
        self._unsaved_seconds = 0.0  # of the work that a restart would do again
        self._journal_revisions = self._journal_bytes = 0  # since it was last folded
        self._result_bytes = 0  # of what it was folded into
        self._unsaved_bytes = 0  # of the records since the last checkpoint was tried
        self._saved_at = time.monotonic()
        self._saved_next = 0  # a restart needs the records from this one on, in the window or not

    @classmethod
    def load(cls, view: View, name: str, head: Head, parts: tuple[str, ...] = ("",)) -> Self:
        """The stream as it was at its last commit, but that its miners have yet to catch up.

        Only the checkpoint's arrays whose names start with one of `parts` are read.
        """
        settings, oldest = stored_settings(view, name), view.first_record(name)
        oldest = head.first if oldest is None else min(oldest, head.first)
        restored, arrays = _restored(view, name, settings, parts)
        stream, skipped = (restored, 0) if restored else (Stream(settings), oldest)
        stored, corpus, start = cls(name, head, stream), stream.corpus, time.perf_counter()
        stored._saved_next = corpus.span.next
        if saved := part("alerts", arrays):
            stored.lookout = Lookout(saved)
        for batch in view.batches(name, corpus.span.next + skipped):
            corpus.add(batch.records, batch.arrival, replay=True)
            if "" in parts and not skipped:
                stored._look_out(batch.records, batch.arrival)  # what it finds has been told
        if skipped:
            corpus.renumber(skipped)
        if corpus.span.next != head.next:
            raise MotifdError(f"records of {name!r} are missing from the store: restore a backup")
        corpus.drop_before(head.first)
        passed_over = not restored and view.checkpoint(name)
        stored._unsaved_seconds = math.inf if passed_over else time.perf_counter() - start
        stored._journal_revisions, stored._journal_bytes = view.journal_size(name)
        return stored

    def add(self, records: list[Any], arrival: int, writes: Writes) -> Batch:
        start, first = time.perf_counter(), self.stream.corpus.span.next
        batch = self.stream.corpus.add(records, arrival)
        if batch.records:
            stored = RecordBatch(first, arrival, batch.records)
            self._unsaved_bytes += writes.records(self.name, stored)
            self._sightings += self._look_out(batch.records, arrival)
        self._unsaved_seconds += time.perf_counter() - start
        return batch

    def take_sightings(self) -> list[Sighting]:
        sightings, self._sightings = self._sightings, []
        return sightings

    def advance(self, wall_time: int) -> Changes:
        start, head, corpus = time.perf_counter(), self.head, self.stream.corpus
        changes = self.stream.advance(wall_time)
        if corpus.settings.sensitivity == "off":
            self.lookout = None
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
        self._journal_revisions += 1
        self._journal_bytes += writes.changes(self.name, channel, revision)
        return state.revision

    def write_head(self, writes: Writes) -> None:
        """With it goes each record that neither the window nor a restart needs any more."""
        writes.head(self.name, self.head)
        if self.head.first:
            writes.forget_records(self.name, min(self.head.first, self._saved_next))

    @property
    def nbytes(self) -> int:
        """Without the biases."""
        parts = (self.stream.corpus, self.stream.msps, self.lookout)
        return sum(each.nbytes for each in parts if each is not None)

    @property
    def has_unsaved_work(self) -> bool:
        """Enough to be worth a checkpoint when the daemon stops."""
        worth_it = self._unsaved_seconds > max(0.01, self._checkpoint_seconds / 8)
        return worth_it or self.head.first > self._saved_next

    @property
    def has_had_its_fill(self) -> bool:
        """Whether to commit now, since the store grows by the most that one commit ever adds."""
        corpus = self.stream.corpus
        window = corpus.settings.window_records
        if window is None and self.head.first:  # a time window, which has filled
            window = self.head.next - self.head.first
        return window is not None and corpus.span.next - self.head.next >= window * TURN_SHARE

    def checkpoint_is_due(self, silence: float) -> bool:
        """A checkpoint must pay for itself, in a shorter restart or in room on disk.

        It holds everything up, so the longer it takes, the more seconds of silence count as idle.
        """
        cost = self._checkpoint_seconds
        if self._is_turning_over:
            return True
        if silence > max(1.0, cost * 4):
            return self._unsaved_seconds > max(0.05, cost / 2)
        # A stream that keeps up with its records has latency to lose, so it pauses seldom.
        elapsed = time.monotonic() - self._saved_at
        can_pause = self._unsaved_seconds > elapsed / 2 or cost < elapsed * PAUSE_SHARE
        return can_pause and self._unsaved_seconds > max(2.0, cost * 10)

    @property
    def _checkpoint_seconds(self) -> float:
        return self.nbytes / CHECKPOINT_BYTES_A_SECOND

    @property
    def has_much_unsaved_work(self) -> bool:
        """Whether the end of a feed should wait for a checkpoint, to spare a restart that work."""
        cost = self._checkpoint_seconds
        times = 1.5 if cost < LONG_FEED_SECONDS else 3  # or a huge stream's intake would halve
        return self._unsaved_seconds > max(LONG_FEED_SECONDS, times * cost)

    @property
    def _is_turning_over(self) -> bool:
        """Whether records will soon leave the window that cannot be erased without a checkpoint."""
        head = self.head
        mostly_new = head.next - self._saved_next > (head.next - head.first) * UNSAVED_SHARE
        return head.first > 0 and mostly_new and self._unsaved_bytes > LEAST_GARBAGE_BYTES

    def checkpoint(self, store: Store, biases_at_rest: list[str]) -> None:
        """All that the stream has done must be committed."""
        self._unsaved_seconds, self._unsaved_bytes = 0.0, 0
        settings, arrays = self.stream.settings.to_dict(), self.stream.save(biases_at_rest)
        if self.lookout:
            arrays |= nested("alerts", self.lookout.save())
        store.write_checkpoint(self.name, LAYOUT, settings, arrays, self.head.first)
        self._saved_at, self._saved_next = time.monotonic(), self.head.next
        store.forget_mapped_pages()
        self.fold_journal(store, biases_at_rest)

    @property
    def journal_is_long(self) -> bool:
        too_large = self._journal_bytes > max(LEAST_GARBAGE_BYTES, 4 * self._result_bytes)
        return too_large or self._journal_revisions >= JOURNAL_REVISIONS

    def fold_journal(self, store: Store, biases_at_rest: list[str]) -> None:
        """Store each whole result in place of its published revisions. All must be committed."""
        self._journal_revisions = self._journal_bytes = self._result_bytes = 0
        writes = Writes()
        with store.read() as view:
            for name, channel in self.head.channels.items():
                if name == MSPS:
                    result = self.stream.msps.patterns()
                elif name in biases_at_rest:
                    result = self.stream.biases[name].patterns()
                else:
                    result = stored_result(view, self.name, name)
                whole = Revision(channel.revision, 0, result.to_columns())
                self._result_bytes += writes.patterns(self.name, name, whole, channel.published)
        writes.head(self.name, self.head)
        store.commit(writes)

    def _look_out(self, records: list[Any], arrival: int) -> list[Sighting]:
        if self.stream.settings.sensitivity == "off":
            return []
        self.lookout = self.lookout or Lookout()
        return self.lookout.observe(self.stream.corpus, records, arrival)


def _restored(
    view: View, name: str, settings: Settings, parts: tuple[str, ...]
) -> tuple[Stream | None, Snapshot]:
    """The stream as of its checkpoint, if it has one that can be used, and all the arrays."""
    if (checkpoint := view.checkpoint(name)) is None:
        return None, {}
    if checkpoint.layout != LAYOUT:
        log.info("%s: another version wrote its checkpoint; reading its records again", name)
        return None, {}
    if (arrays := view.arrays(name, checkpoint, parts)) is None:
        log.warning("%s: its checkpoint is damaged; reading its records again", name)
        return None, {}
    stream = Stream(Settings().changed(checkpoint.settings), arrays)
    stream.change(settings)
    return stream, arrays
