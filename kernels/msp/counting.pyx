"""Keeps the supports of cells and leaves exact as positions come and go.

Inner nodes need no support: they are frequent for as long as a child is. So a position counts
for at most two *holders*, its cell and that cell's node.

Most sequences are counted in one pass from front to end, so the tally's own `pick` is all the
memory needed. A short one that changes is simply taken out and put back. A long one that changes
is *marked*: it keeps a Mark for each holder it occurs in, and only its two ends are looked at.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free

from motifd.kernels.memory cimport allocate_zeroed, push_uint32
from motifd.kernels.msp.layout cimport END, GROWN, NEVER, Cell, Node
from motifd.kernels.msp.tree cimport node_of, note_change
from motifd.kernels.msp.words cimport hash_pair, home_slot, next_slot, sort_words


cdef enum:
    PLAINLY = 16  # the longest pattern whose tokens are looked through to save it a mark


@cython.final
cdef class Counter(Storage):
    def __init__(self, Tree tree, size_t threshold):
        self.tree = tree
        self.occurrences = tree.options.occurrences
        self.threshold = threshold
        self.floor = NEVER
        self.own("marks", &self.marks, sizeof(Mark))
        self.own("near", &self.near, 4)
        self.own("", &self.risen, 4)
        self.keep("mark_count", &self.mark_count)
        self.keep("threshold", &self.threshold)
        self.keep("floor", &self.floor)
        self.keep("tidy_size", &self.tidy_size)

    cdef int count(
        self, uint32_t sequence, const Sequence* state, uint32_t start, uint32_t stop, int64_t gain
    ) except -1 nogil:
        """Add `gain` for each position that counts. A pass may take several calls in a row."""
        cdef uint32_t position, cell, node, depth, room
        for position in range(start, stop):
            cell = self.tree.cell_of.data[position]
            node = self.tree.cells.data[cell].node
            depth, room = self.tree.nodes.data[node].depth, position + 1 - state.front
            if self.tree.cells.data[cell].symbol != END and room > depth:
                if self._picks(cell_holder(cell), depth + 1, position, sequence, state):
                    self._adjust(cell_holder(cell), gain)
            if self.tree.nodes.data[node].leaf and room >= depth:
                if self._picks(leaf_holder(node), depth, position, sequence, state):
                    self._adjust(leaf_holder(node), gain)
        return 0

    cdef inline int _picks(
        self,
        uint32_t holder,
        uint32_t length,
        uint32_t position,
        uint32_t sequence,
        const Sequence* state,
    ) except -1 nogil:
        """Take note of a sequence's next occurrence, and say whether it counts."""
        cdef Tally* tally = self._tally(holder)
        if state.marked:
            return self._always_counts(position, length) or self._note(
                self._mark(holder, sequence), state, position, length
            )
        if state.front + length - 1 <= tally.pick < position:  # any other is from an earlier pass
            if not counts(self.occurrences, tally.pick, position, state.front, length):
                return False
        tally.pick = position
        return True

    cdef int recount(
        self, uint32_t holder, const Occurrence* found, size_t count, uint32_t length
    ) except -1 nogil:
        """Set a holder's support from all of its positions, in rising order."""
        cdef uint32_t sequence, front = 0
        cdef Sequence* state = NULL
        cdef Mark* mark = NULL
        cdef size_t i
        self._tally(holder).support = 0
        self._adjust(holder, support_of(found, count, length, self.occurrences, 0, NEVER))
        for i in range(count if self.tree.options.linked else 0):
            if found[i].position + 1 - found[i].front < length:
                continue
            if found[i].front != front:
                if self._always_counts(found[i].position, length):
                    break
                front, sequence = found[i].front, self.tree.corpus.owners.data[found[i].position]
                state = &self.tree.corpus.sequences.data[sequence]
                if state.marked:
                    mark = self._mark(holder, sequence)
                    mark.pick = mark.skipped = 0
            if state.marked:
                self._note(mark, state, found[i].position, length)
        return 0

    cdef inline Tally* _tally(self, uint32_t holder) noexcept nogil:
        if holder & 1:
            return &self.tree.nodes.data[holder // 2].tally
        return &self.tree.cells.data[holder // 2].tally

    cdef inline int _adjust(self, uint32_t holder, int64_t change) except -1 nogil:
        cdef Tally* tally = self._tally(holder)
        cdef uint32_t before = tally.support
        tally.support += change
        if holder & 1:
            return note_change(self.tree, holder // 2)
        if before < self.threshold <= tally.support:
            push_uint32(&self.risen, holder // 2)
        if before < self.floor <= tally.support:
            push_uint32(&self.near, holder // 2)
        return 0

    # Marked sequences

    cdef inline bint _always_counts(self, uint32_t position, uint32_t length) noexcept nogil:
        """Whether a pattern plainly cannot overlap itself, and so needs no marks."""
        cdef const uint32_t* text = self.tree.corpus.text.data
        cdef uint32_t back
        if not self.occurrences or length > PLAINLY:
            return False
        for back in range(1, length):
            if text[position - back] == text[position]:
                return False
        return True

    cdef Mark* _mark(self, uint32_t holder, uint32_t sequence) except NULL nogil:
        """Find or add a mark. The pointer is good until the next call."""
        if 4 * self.mark_count >= 3 * self.marks.size:
            self.size_marks(2 * self.marks.size + 64)
        cdef Mark* mark = probe(self.marks.data, self.marks.size, holder, sequence)
        if not mark.holder:
            mark.holder, mark.sequence = holder, sequence
            self.mark_count += 1
        return mark

    cdef int size_marks(self, size_t size) except -1 nogil:
        cdef size_t i
        cdef Mark* marks = <Mark*>allocate_zeroed(size, sizeof(Mark))
        cdef Mark* mark
        for i in range(self.marks.size):
            mark = &self.marks.data[i]
            if mark.holder:
                probe(marks, size, mark.holder, mark.sequence)[0] = mark[0]
        free(self.marks.data)
        self.marks = MarkVector(marks, size, size)
        return 0

    cdef inline bint _note(
        self, Mark* mark, const Sequence* state, uint32_t position, uint32_t length
    ) noexcept nogil:
        """Add a sequence's newest occurrence to its mark, and say whether it counts."""
        cdef uint32_t front = state.front - state.shift
        position -= state.shift
        if max(mark.pick, mark.skipped) + 1 < front + length:  # all it knew of has expired
            mark.pick, mark.skipped, mark.resume = position, 0, 0
        elif self.occurrences and counts(True, mark.pick, position, front, length):
            mark.pick = position
        else:
            mark.skipped = position
        return mark.pick == position

    cdef int expire(self, const Touch* touch) except -1 nogil:
        """Take out the occurrences that started in the front that a marked sequence lost."""
        cdef int64_t old_front = touch.before.front, front = old_front + touch.expired, start
        cdef uint32_t position, cell
        cdef Cell* state
        cdef Node* node
        for position in range(touch.before.front, touch.before.end):
            cell = self.tree.cell_of.data[position]
            state = &self.tree.cells.data[cell]
            node = &self.tree.nodes.data[state.node]
            start = <int64_t>position + 1 - node.depth
            if start > front:  # the longest frequent pattern at a later position starts no earlier
                break
            if node.leaf and old_front <= start < front:
                self._expire_for(leaf_holder(state.node), node.depth, position, touch)
            if state.symbol != END and old_front < start:
                self._expire_for(cell_holder(cell), node.depth + 1, position, touch)
        return 0

    cdef int _expire_for(
        self, uint32_t holder, uint32_t length, uint32_t position, const Touch* touch
    ) except -1 nogil:
        if self._always_counts(position, length):
            return self._adjust(holder, -1)
        cdef Mark* mark = self._mark(holder, touch.sequence)
        cdef uint32_t shift = touch.before.shift
        cdef uint32_t first = touch.before.front + touch.expired + length - 1  # that may remain
        cdef int64_t change = -1
        if not self.occurrences:
            if position - shift != max(mark.pick, mark.skipped):
                return 0
        elif position - shift < mark.resume:
            return 0
        else:
            mark.resume = min(position + length, first) - shift
            if position + length > first and mark.skipped >= first - shift:
                change += self._pick_again(mark, &touch.before, position, first, length)
        return self._adjust(holder, change)

    cdef int64_t _pick_again(
        self, Mark* mark, const Sequence* state, uint32_t lost, uint32_t first, uint32_t length
    ) noexcept nogil:
        """The change in support when occurrences that the pick `lost` overlapped are set free.

        Follows the old and the new chain of picks, each in turn, until they would meet.
        """
        cdef uint32_t old_pick = lost, new_pick = 0, new_from = first, pick
        cdef int64_t change = 0
        while True:
            pick = self._next_occurrence(mark.holder, new_from, min(old_pick + length, state.end))
            if not pick:
                break
            new_pick, new_from = pick, pick + length
            change += 1
            pick = self._next_occurrence(mark.holder, old_pick + length, min(new_from, state.end))
            if not pick:
                break
            old_pick = pick
            change -= 1
        mark.skipped = max(mark.skipped, old_pick - state.shift)
        if new_pick and mark.pick == old_pick - state.shift:
            mark.pick = new_pick - state.shift
        return change

    cdef inline uint32_t _next_occurrence(
        self, uint32_t holder, uint32_t start, uint32_t stop
    ) noexcept nogil:
        cdef uint32_t position, found
        for position in range(start, stop):
            self.scanned += 1
            found = node_of(self.tree, position) if holder & 1 else self.tree.cell_of.data[position]
            if found == holder // 2:
                return position
        return 0

    # Cells near the threshold

    cdef int lower_threshold(self) except -1 nogil:
        """Add to `risen` the cells that a lower threshold makes frequent."""
        cdef Cell* cells = self.tree.cells.data
        cdef size_t i
        if self.threshold < self.floor:
            self.floor = floor_under(self.threshold)
            self.near.size = 0
            for i in range(self.tree.cells.size):
                if self.floor <= cells[i].tally.support < GROWN:
                    push_uint32(&self.near, i)
            self.tidy_size = self.near.size
        for i in range(self.near.size):
            if self.threshold <= cells[self.near.data[i]].tally.support < GROWN:
                push_uint32(&self.risen, self.near.data[i])
        return 0

    cdef int tidy(self) except -1 nogil:
        """Clear `near` of stale and repeated entries, whenever it has doubled."""
        cdef size_t kept = 0, i
        cdef uint32_t* near = self.near.data
        if self.near.size <= 2 * self.tidy_size:
            return 0
        self.floor = max(self.floor, floor_under(self.threshold))
        sort_words(near, self.near.size)
        for i in range(self.near.size):
            if self.floor <= self.tree.cells.data[near[i]].tally.support < GROWN:
                if not kept or near[kept - 1] != near[i]:
                    near[kept] = near[i]
                    kept += 1
        self.near.size = self.tidy_size = kept
        return 0


cdef inline size_t floor_under(size_t threshold) noexcept nogil:
    return threshold - threshold // 4


cdef inline Mark* probe(
    Mark* marks, size_t size, uint32_t holder, uint32_t sequence
) noexcept nogil:
    cdef size_t slot = home_slot(hash_pair(holder, sequence), size)
    while marks[slot].holder:
        if marks[slot].holder == holder and marks[slot].sequence == sequence:
            break
        slot = next_slot(slot, size)
    return &marks[slot]
