"""Brings the tree up to date with what the corpus has just been through.

First the supports follow the window, while the set of frequent patterns stands still. Then the
tree settles: cells that have reached the threshold grow, and leaves that fell below it fold back
into their cells. A new threshold needs only the second half.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from motifd.kernels.memory cimport UInt32Vector
from motifd.kernels.msp.layout cimport (
    END, GROWN, ROOT, Cell, Node, Sequence, extend, prefetch
)
from motifd.kernels.msp.matching cimport BLOCK, match_near
from motifd.kernels.msp.tree cimport add_cell, find_cell, note_change, put
from motifd.kernels.msp.words cimport hash_pair, home_slot, sort_words


cdef enum:  # Costs in steps, of which following one edge takes about one.
    INSERT_COST = 20  # for each new position, with the growth that it brings on average
    REVISE_COST = 2  # for each position of a sequence that expires or gains a copy
    REGROW_COST = 6  # for each position under a cell that is grown again

cdef enum:  # How many cells' lists are fetched side by side, and how far.
    LISTS = 16
    WARM_POSITIONS = 64


@cython.final
cdef class Updater(Storage):
    def __init__(self, Counter counter):
        self.tree = counter.tree
        self.counter = counter
        self.matcher = Matcher(self.tree.corpus)
        self.grower = Grower(counter, self.matcher, True)
        self.own("", &self.positions, 4)

    cdef int update(self, size_t threshold, double budget) except -1 nogil:
        """Return false on running out of budget. The tree is then good only for its labels."""
        cdef Touch* touches = self.tree.corpus.touches.data
        cdef size_t previous = self.counter.threshold, first_new, first_folded, i
        self.budget = budget - self._least_cost()
        if not self._affordable(0):
            return False
        self.counter.threshold = threshold
        extend(&self.tree.cell_of, self.tree.corpus.text.size - self.tree.cell_of.size)
        extend(&self.tree.next_of, self.tree.corpus.text.size - self.tree.next_of.size)
        for i in range(self.tree.corpus.touches.size):
            if not self._revise(&touches[i]):
                return False
        for i in range(self.tree.corpus.touches.size):  # apart, so that passes never interleave
            if not self._append(&touches[i]):
                return False
        self._insert_waiting()

        if threshold < previous:
            self.counter.lower_threshold()
        elif threshold > previous:
            self._review_leaves()
        first_new = self.tree.leaves.size
        if not self._promote():
            return False
        first_folded = self.tree.leaves.size
        if not self._demote():
            return False
        self.tree.link_leaves(first_new)
        for i in range(first_folded, self.tree.leaves.size):  # only these can have older covers
            self.tree.link_to(self.tree.leaves.data[i])
        self.tree.index_cells()
        self.counter.tidy()
        return True

    cdef double _least_cost(self) noexcept nogil:
        cdef size_t steps = 0, i
        cdef Touch* touch
        for i in range(self.tree.corpus.touches.size):
            touch = &self.tree.corpus.touches.data[i]
            steps += <size_t>INSERT_COST * touch.appended + <size_t>REVISE_COST * (
                touch.expired if touch.before.marked else touch.before.end - touch.before.front
            )
        return steps

    cdef inline bint _affordable(self, size_t steps) noexcept nogil:
        """Pay for these steps, and for those that the counter and the matcher have taken."""
        self.budget -= steps + self.counter.scanned // 4 + self.matcher.blocks
        self.counter.scanned = self.matcher.blocks = 0
        return self.budget > 0

    # The supports follow the window

    cdef int _revise(self, const Touch* touch) except -1 nogil:
        """Account for what happened to the tokens that a sequence already had."""
        cdef Sequence* now = &self.tree.corpus.sequences.data[touch.sequence]
        cdef const Sequence* before = &touch.before
        cdef int64_t gain = <int64_t>now.weight - before.weight
        cdef uint32_t front = before.front + touch.expired, position
        if now.front != front:
            for position in range(front, before.end):
                put(self.tree, position - front + now.front, self.tree.cell_of.data[position])
        if before.marked:
            if touch.expired:
                self.counter.expire(touch)
        elif touch.expired or touch.appended:  # take it out; if it grows, `_append` puts it back
            self.counter.count(touch.sequence, before, before.front, before.end, -1)
            if not touch.appended:
                self.counter.count(touch.sequence, now, now.front, now.end, 1)
        elif gain:
            self.counter.count(touch.sequence, now, now.front, now.end, gain)
        return self._affordable(0)

    cdef int _append(self, const Touch* touch) except -1 nogil:
        cdef Sequence* now = &self.tree.corpus.sequences.data[touch.sequence]
        cdef uint32_t first = now.end - touch.appended, position, room
        cdef uint32_t uncounted = first if touch.before.marked else now.front
        for position in range(first, now.end):
            room = min(position + 1 - now.front, self.tree.options.max_length)
            self.walkers[self.waiting] = Walker(
                position, touch.sequence, uncounted, room, ROOT, END, 0
            )
            self.waiting += 1
            uncounted = position + 1
            if self.waiting == WALKERS and not self._insert_waiting():
                return False
        return True

    cdef int _insert_waiting(self) except -1 nogil:
        """Take the waiting positions down to their cells, and count them there."""
        cdef Walker* active[WALKERS]
        cdef Walker* walker
        cdef Sequence* now
        cdef size_t count = self.waiting, steps = 0, i
        for i in range(count):
            active[i] = &self.walkers[i]
        while count:
            steps += count
            count = self._step(active, count)
        for i in range(self.waiting):
            walker = &self.walkers[i]
            put(self.tree, walker.position, walker.cell)
            now = &self.tree.corpus.sequences.data[walker.sequence]
            self.counter.count(
                walker.sequence, now, walker.uncounted, walker.position + 1, now.weight
            )
        self.waiting = 0
        return self._affordable(steps)

    cdef int _step(self, Walker** active, size_t count) except -1 nogil:
        """Move each walker down one edge. Keep those that must go on, and return their number.

        Each loop asks for the memory that the next one reads.
        """
        cdef const uint32_t* text = self.tree.corpus.text.data
        cdef uint64_t hashes[WALKERS]
        cdef size_t going = 0, slots = self.tree.slots.size, i
        cdef uint32_t depth, cell
        cdef Walker* walker
        for i in range(count):
            walker = active[i]
            depth = self.tree.nodes.data[walker.node].depth
            walker.symbol = text[walker.position - depth] + 1 if depth < walker.room else END
            hashes[i] = hash_pair(walker.node, walker.symbol)
            prefetch(&self.tree.slots.data[home_slot(hashes[i], slots)])
        for i in range(count):
            cell = self.tree.slots.data[home_slot(hashes[i], slots)] & self.tree.cell_mask
            prefetch(&self.tree.cells.data[cell])
        for i in range(count):
            walker = active[i]
            walker.cell = find_cell(self.tree, walker.node, walker.symbol)
            if not walker.cell:
                walker.cell = add_cell(self.tree, walker.node, walker.symbol)
                self.tree.index_cells()
            elif self.tree.cells.data[walker.cell].tally.support == GROWN:
                prefetch(&self.tree.nodes.data[self.tree.cells.data[walker.cell].head])
                active[going] = walker
                going += 1
        for i in range(going):
            self._follow_edge(active[i])
        return going

    cdef inline int _follow_edge(self, Walker* walker) except -1 nogil:
        cdef uint32_t matched = self.tree.nodes.data[walker.node].depth + 1
        walker.node = self.tree.cells.data[walker.cell].head
        cdef Node* node = &self.tree.nodes.data[walker.node]
        cdef uint32_t limit = min(node.depth, walker.room)
        if limit - matched <= BLOCK:
            matched = match_near(
                self.tree.corpus.text.data, walker.position, node.label, matched, limit
            )
        else:
            matched = self.matcher.match_far(walker.position, node.label, matched, limit)
            if matched == node.depth:  # keeps the distance to the next occurrence a known one
                node.label = walker.position
        if matched < limit:
            walker.node = self.tree.split_edge(walker.cell, matched)
        return 0

    # The tree settles

    cdef int _promote(self) except -1 nogil:
        cdef UInt32Vector* risen = &self.counter.risen
        cdef uint32_t cell
        cdef size_t warm = risen.size  # the cells from this one on
        while risen.size:
            if warm >= risen.size:
                warm = risen.size - min(risen.size, <size_t>LISTS)
                self.counter.scanned += warm_lists(self.tree, risen.data + warm, risen.size - warm)
            risen.size -= 1
            cell = risen.data[risen.size]
            if self.counter.threshold <= self.tree.cells.data[cell].tally.support < GROWN:
                if not self._regrow(cell):
                    return False
        return True

    cdef int _review_leaves(self) except -1 nogil:
        """Note the leaves that a higher threshold leaves behind, and forget former leaves."""
        cdef size_t kept = 0, i
        cdef uint32_t node
        for i in range(self.tree.leaves.size):
            node = self.tree.leaves.data[i]
            if self.tree.nodes.data[node].leaf:
                self.tree.leaves.data[kept] = node
                kept += 1
                if self.tree.nodes.data[node].tally.support < self.counter.threshold:
                    note_change(self.tree, node)
        self.tree.leaves.size = kept
        return 0

    cdef int _demote(self) except -1 nogil:
        """Fold each infrequent leaf, and then each ancestor that this leaves without a child."""
        cdef uint32_t node, cell
        cdef Node* state
        cdef size_t i
        for i in range(self.tree.changed.size):
            node = self.tree.changed.data[i]
            state = &self.tree.nodes.data[node]
            if not state.leaf or state.tally.support >= self.counter.threshold:
                continue
            while node != ROOT and not self.tree.nodes.data[node].children:
                cell = self.tree.nodes.data[node].cell
                if not self._regrow(cell):
                    return False
                node = self.tree.cells.data[cell].node
        return True

    cdef int _regrow(self, uint32_t cell) except -1 nogil:
        """Empty a cell, or remove the childless node it leads to, and grow the cell again."""
        cdef Cell* state = &self.tree.cells.data[cell]
        cdef size_t marks = self.counter.mark_count
        self.tree.gather(cell, &self.positions)
        if not self._affordable(REGROW_COST * self.positions.size):
            return False
        if state.tally.support == GROWN:
            self.tree.remove_node(state.head)
        state.head = 0
        sort_words(self.positions.data, self.positions.size)
        self.grower.grow(cell, self.positions.data, self.positions.size)
        self.tree.garbage += self.counter.mark_count - marks  # about as many went out of use
        return True


cdef size_t warm_lists(Tree tree, const uint32_t* cells, size_t count) noexcept nogil:
    """Walk the cells' lists side by side, so that their cache misses overlap. Returns the steps."""
    cdef uint32_t positions[LISTS]
    cdef Cell* cell
    cdef size_t going = 0, steps = 0, i
    for i in range(count):
        cell = &tree.cells.data[cells[i]]
        positions[going] = cell.head
        going += cell.head != 0 and cell.tally.support != GROWN
    for _ in range(WARM_POSITIONS):
        count, going = going, 0
        steps += count
        for i in range(count):
            prefetch(tree.corpus.owners.data + positions[i])
            prefetch(tree.corpus.text.data + positions[i])
            positions[going] = tree.next_of.data[positions[i]]
            going += positions[going] != 0
    return steps
