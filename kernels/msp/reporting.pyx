"""Turns what happened to the tree into the net change of the maximal patterns."""

cimport cython
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcmp, memcpy

from motifd.kernels.memory cimport data_of, to_array
from motifd.kernels.msp.layout cimport Node, Reported, extend
from motifd.kernels.msp.words cimport hash_words, home_slot, next_slot

import numpy as np

from motifd.kernels.errors import MotifdError
from motifd.kernels.msp.runs import RunChanges, Runs


cdef enum:
    MOST_TOKENS = 1 << 30  # long patterns overlap, so they can add up to the square of the input


cdef object empty = np.empty, uint32 = np.dtype(np.uint32), int64 = np.dtype(np.int64)
cdef object NO_RUNS = Runs(empty(0, uint32), empty(0, int64), empty(0, int64))


@cython.final
cdef class Reporter(Storage):
    def __init__(self):
        self.own("reported", &self.reported, sizeof(Reported))
        self.own("", &self.added, sizeof(Pattern))
        self.own("", &self.removed, sizeof(Pattern))
        self.own("", &self.updated, sizeof(Pattern))
        self.own("", &self.slots, 4)

    cdef int review(self, Tree tree) except -1 nogil:
        """Bring the report of each changed node up to date."""
        cdef uint32_t node, support
        cdef Node* state
        cdef size_t i
        for i in range(tree.changed.size):
            node = tree.changed.data[i]
            state = &tree.nodes.data[node]
            state.changed = False
            support = state.tally.support
            if not state.leaf or state.covers or state.depth < tree.options.min_length:
                if state.report:
                    self._withdraw(tree, node)
            elif not state.report:
                state.report = extend(&self.reported, 1) + 1
                self.reported.data[state.report - 1] = Reported(node, support)
                push_pattern(&self.added, tree, Reported(node, support))
            elif self.reported.data[state.report - 1].support != support:
                self.reported.data[state.report - 1].support = support
                push_pattern(&self.updated, tree, Reported(node, support))
        tree.changed.size = 0
        return self._cancel_returns()

    cdef int withdraw_all(self, Tree tree) except -1 nogil:
        """Call this before replacing the tree, and keep its text until `take_changes`."""
        while self.reported.size:
            self._withdraw(tree, self.reported.data[self.reported.size - 1].node)
        return 0

    cdef int _withdraw(self, Tree tree, uint32_t node) except -1 nogil:
        cdef uint32_t report = tree.nodes.data[node].report
        cdef Reported last = self.reported.data[self.reported.size - 1]
        push_pattern(&self.removed, tree, self.reported.data[report - 1])
        self.reported.data[report - 1] = last
        self.reported.size -= 1
        tree.nodes.data[last.node].report = report
        tree.nodes.data[node].report = 0
        return 0

    cdef int _cancel_returns(self) except -1 nogil:
        """A pattern that left with one node and came back with another is at most updated."""
        cdef Pattern* pattern
        cdef Pattern* former
        cdef size_t i, index
        if not self.added.size or not self.removed.size:
            return 0
        extend(&self.slots, 2 * self.removed.size)
        for i in range(self.removed.size):
            self._slot_of(&self.removed.data[i])[0] = i + 1
        for i in range(self.added.size):
            pattern = &self.added.data[i]
            index = self._slot_of(pattern)[0]
            if index:
                former = &self.removed.data[index - 1]
                if former.support != pattern.support:
                    index = extend(&self.updated, 1)
                    self.updated.data[index] = pattern[0]
                former.support = pattern.support = 0
        self.slots.size = 0
        drop_cancelled(&self.added)
        drop_cancelled(&self.removed)
        return 0

    cdef uint32_t* _slot_of(self, const Pattern* pattern) noexcept nogil:
        """The slot for the removed pattern that has the same tokens."""
        cdef size_t slot = home_slot(hash_words(pattern.tokens, pattern.length), self.slots.size)
        cdef Pattern* other
        while self.slots.data[slot]:
            other = &self.removed.data[self.slots.data[slot] - 1]
            if other.length == pattern.length:
                if memcmp(other.tokens, pattern.tokens, 4 * <size_t>pattern.length) == 0:
                    break
            slot = next_slot(slot, self.slots.size)
        return &self.slots.data[slot]

    cdef object take_changes(self):
        return RunChanges(
            take_runs(&self.added), take_runs(&self.removed), take_runs(&self.updated)
        )

    cdef object patterns(self, Tree tree, top):
        """All patterns, or those whose support is no lower than that of the `top`th."""
        cdef uint32_t least = 0
        cdef size_t i
        if top is not None and top < self.reported.size:
            if top <= 0:
                return NO_RUNS
            supports = to_array(self.reported.data, 2 * self.reported.size, uint32)[1::2]
            least = np.partition(supports, -top)[len(supports) - top]
        self.added.size = 0
        for i in range(self.reported.size):
            if self.reported.data[i].support >= least:
                push_pattern(&self.added, tree, self.reported.data[i])
        return take_runs(&self.added)


cdef inline int push_pattern(PatternVector* patterns, Tree tree, Reported report) except -1 nogil:
    cdef Node* node = &tree.nodes.data[report.node]
    cdef size_t index = extend(patterns, 1)
    patterns.data[index] = Pattern(
        tree.corpus.text.data + node.label + 1 - node.depth, node.depth, report.support
    )
    return 0


cdef void drop_cancelled(PatternVector* patterns) noexcept nogil:
    cdef size_t kept = 0, i
    for i in range(patterns.size):
        if patterns.data[i].support:
            patterns.data[kept] = patterns.data[i]
            kept += 1
    patterns.size = kept


cdef object take_runs(PatternVector* patterns):
    """Copy the patterns out of the text, and empty the vector."""
    cdef size_t count = patterns.size, total = 0, i
    if not count:
        return NO_RUNS
    patterns.size = 0
    for i in range(count):
        total += patterns.data[i].length
    if total > MOST_TOKENS:
        raise MotifdError(
            f"the patterns have {total:,} tokens in all, and the limit is {MOST_TOKENS:,}: "
            "set max_length, or raise min_support"
        )
    runs = Runs(empty(total, uint32), empty(count, int64), empty(count, int64))
    cdef uint32_t* tokens = <uint32_t*>data_of(runs[0], 4)
    cdef int64_t* ends = <int64_t*>data_of(runs[1], 8)
    cdef int64_t* supports = <int64_t*>data_of(runs[2], 8)
    total = 0
    with nogil:
        for i in range(count):
            memcpy(tokens + total, patterns.data[i].tokens, 4 * <size_t>patterns.data[i].length)
            total += patterns.data[i].length
            ends[i], supports[i] = total, patterns.data[i].support
    return runs
