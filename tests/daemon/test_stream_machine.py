"""A stored stream equals brute force after every step, and so does a replay of its changes."""

import math
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from motifd.daemon.settings import Settings
from motifd.daemon.stored import StoredStream, stored_result
from motifd.daemon.streams.msps import mine_msps
from motifd.daemon.streams.stream import Stream
from motifd.store import MSPS, Head, Store, Writes
from tests.reference.msp import maximal_patterns
from tests.rig import supports

SECOND = 10**6
IDLE = 4

texts = st.one_of(
    st.text("ab", max_size=6),
    st.text("abcdefgh", max_size=4),
    st.builds(
        lambda unit, times: unit * times, st.text("ab", min_size=1, max_size=3), st.integers(1, 5)
    ),
)
records = st.lists(st.tuples(texts, st.sampled_from([None, "x", "y", "z"])), max_size=6)
movable = {
    "min_support": st.sampled_from([1, 2, 3, 5, "30%", "100%"]),
    "window": st.sampled_from([None, 1, 3, 8, 20, "5s", "12s"]),
    "count": st.sampled_from(["documents", "occurrences"]),
    "max_length": st.sampled_from(["none", 1, 3]),
    "min_length": st.just(1),
}
joinings = [{}, {"key": "k"}, {"key": "k", "idle": f"{IDLE}s"}, {"single": True}]


class StreamMachine(RuleBasedStateMachine):
    @initialize(joining=st.sampled_from(joinings), start=st.fixed_dictionaries(movable))
    def create(self, joining, start):
        self.folder = tempfile.TemporaryDirectory()
        self.store = Store(Path(self.folder.name))
        self.given = joining | start
        self.stored = StoredStream("s", Head(), Stream(Settings().changed(self.given)))
        self.now = 1_700_000_000 * SECOND
        self.window = []  # of (text, key, arrival)
        self.replayed = {}
        self.commit(Writes())

    def teardown(self):
        if hasattr(self, "store"):
            self.store.close()
            self.folder.cleanup()

    @rule(batch=records, pause=st.integers(0, 6))
    def add(self, batch, pause):
        self.now += pause * SECOND
        self.window += [(text, key, self.now) for text, key in batch]
        writes = Writes()
        objects = [{"text": " ".join(text) or "!"} | ({"k": k} if k else {}) for text, k in batch]
        assert not self.stored.add(objects, self.now, writes).rejections
        self.commit(writes)

    @rule(change=st.fixed_dictionaries({}, optional=movable))
    def change_settings(self, change):
        self.given |= change
        self.stored.stream.change(Settings().changed(self.given))
        self.commit(Writes())

    @rule()
    def checkpoint(self):
        channel = self.stored.head.channels[MSPS]
        channel.published = channel.revision
        self.stored.checkpoint(self.store, [])

    @rule()
    def restart(self):
        self.store.close()
        self.store = Store(Path(self.folder.name))
        with self.store.read() as view:
            self.stored = StoredStream.load(view, "s", view.head("s"))
            self.stored.stream.msps.told = stored_result(view, "s", MSPS)
        assert self.commit(Writes()).size == 0

    @invariant()
    def equals_brute_force(self):
        sequences, given, stream = self.sequences(), self.given, self.stored.stream
        threshold = given["min_support"]
        if isinstance(threshold, str):
            population = len(sequences if given["count"] == "documents" else self.window)
            threshold = max(2, math.ceil(population * int(threshold[:-1]) / 100))
        longest = None if given["max_length"] == "none" else given["max_length"]
        expected = maximal_patterns(sequences, threshold, given["count"], longest)
        current = stream.msps.patterns()
        assert supports(current) == expected
        assert self.replayed == {pattern.id: pattern for pattern in current}
        assert mine_msps(stream.corpus, stream.settings, live=True) == current
        assert len(stream.corpus.tokenizer.vocabulary) == len({t for s in sequences for t in s})
        with self.store.read() as view:
            assert stored_result(view, "s", MSPS) == current
            assert view.head("s").sequences == len(sequences)

    def sequences(self):
        sequences, latest = [], {}
        for text, key, arrival in self.window:
            key = "all" if "single" in self.given else key if "key" in self.given else None
            sequence, last = latest.get(key, (None, 0))
            if (
                key is None
                or sequence is None
                or ("idle" in self.given and arrival - last > IDLE * SECOND)
            ):
                sequences.append(sequence := [])
            sequence.extend(text)
            latest[key] = sequence, arrival
        return sequences

    def commit(self, writes):
        if isinstance(window := self.given["window"], int):
            del self.window[:-window]
        elif window:
            self.window = [r for r in self.window if r[2] > self.now - int(window[:-1]) * SECOND]
        changes = self.stored.advance(self.now)
        if changes.size:
            self.stored.journal(MSPS, changes, self.now, writes)
        self.stored.write_head(writes)
        writes.settings("s", self.stored.stream.settings.to_dict(), {})
        self.store.commit(writes)
        assert all(pattern.id not in self.replayed for pattern in changes.added)
        assert all(pattern.id in self.replayed for pattern in changes.updated)
        for pattern in changes.removed:
            assert self.replayed.pop(pattern.id).pattern == pattern.pattern
        self.replayed |= {pattern.id: pattern for pattern in [*changes.added, *changes.updated]}
        return changes


TestStream = StreamMachine.TestCase
TestStream.settings = settings(stateful_step_count=30)
