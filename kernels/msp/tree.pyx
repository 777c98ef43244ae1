"""The frequent patterns as a compacted trie, read from their last token leftwards.

Between updates these hold:

- Every node's pattern is frequent, and every frequent pattern lies on the path to a node.
- Every position in the window is in the list of one cell that is not GROWN, and agrees with that
  cell's pattern as far back as its sequence goes. It may be too short to be an occurrence of it.
- A node is a leaf when no token on its left keeps it frequent, and it is covered when a token on
  its right does. So the maximal patterns are the leaves at which no link points.

Expired positions stay in their lists, and removed nodes and cells in their vectors, until the
next rebuild. No number is ever reused, so a stale reference is harmless.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from motifd.kernels.memory cimport push_uint32
from motifd.kernels.msp.layout cimport GROWN, Sequence, Tally, extend, prefetch
from motifd.kernels.msp.words cimport hash_pair, home_slot, next_slot


cdef enum:
    LOOKAHEAD = 16  # how many items ahead memory is prefetched


@cython.final
cdef class Tree(Storage):
    def __init__(self, Corpus corpus, Options options):
        self.corpus = corpus
        self.options = options
        self.own("nodes", &self.nodes, sizeof(Node))
        self.own("cells", &self.cells, sizeof(Cell))
        self.own("cell_of", &self.cell_of, 4)
        self.own("next_of", &self.next_of, 4)
        self.own("slots", &self.slots, 4)
        self.own("leaves", &self.leaves, 4)
        self.own("", &self.changed, 4)
        self.keep("cell_mask", &self.cell_mask)
        self.keep("indexed", &self.indexed)
        self.keep("tree_garbage", &self.garbage)
        extend(&self.nodes, 1)
        extend(&self.cells, 1)
        self.index_cells()

    cdef int index_cells(self) except -1 nogil:
        cdef Cell* cells = self.cells.data
        cdef size_t count = self.cells.size, slot, i
        cdef uint64_t hash
        if 4 * count > 3 * self.slots.size:
            self.slots.size = 0
            extend(&self.slots, 2 * count + 64)
            while self.cell_mask < self.slots.size:
                self.cell_mask = 2 * self.cell_mask + 1
            self.indexed = 1
        for i in range(self.indexed, count):
            if i + LOOKAHEAD < count:
                hash = hash_pair(cells[i + LOOKAHEAD].node, cells[i + LOOKAHEAD].symbol)
                prefetch(&self.slots.data[home_slot(hash, self.slots.size)])
            hash = hash_pair(cells[i].node, cells[i].symbol)
            slot = home_slot(hash, self.slots.size)
            while self.slots.data[slot]:
                slot = next_slot(slot, self.slots.size)
            self.slots.data[slot] = slot_tag(self, hash) | i
        self.indexed = count
        return 0

    cdef int64_t add_node(self, uint32_t cell, uint32_t depth, uint32_t label) except -1 nogil:
        """Make a cell lead to a new node. The cell's list is forgotten."""
        cdef uint32_t node = extend(&self.nodes, 1), parent = self.cells.data[cell].node
        self.nodes.data[node].cell = cell
        self.nodes.data[node].depth = depth
        self.nodes.data[node].label = label
        self.cells.data[cell].head = node
        self.cells.data[cell].tally.support = GROWN
        self.nodes.data[parent].children += 1
        self._drop_leaf(parent)
        return node

    cdef int64_t split_edge(self, uint32_t cell, uint32_t depth) except -1 nogil:
        """Put a new node between a cell and the node it leads to."""
        cdef uint32_t lower = self.cells.data[cell].head, label = self.nodes.data[lower].label
        cdef uint32_t upper = self.add_node(cell, depth, label)
        cdef uint32_t onward = add_cell(self, upper, self.corpus.text.data[label - depth] + 1)
        self.nodes.data[self.cells.data[cell].node].children -= 1
        self.nodes.data[upper].children = 1
        self.nodes.data[lower].cell = onward
        self.cells.data[onward].head = lower
        self.cells.data[onward].tally.support = GROWN
        self.index_cells()
        return upper

    cdef int remove_node(self, uint32_t node) except -1 nogil:
        """Remove a node without children, and leave the cell that led to it empty."""
        cdef Cell* above = &self.cells.data[self.nodes.data[node].cell]
        cdef uint32_t cell = self.nodes.data[node].first_cell
        while cell:
            self.cells.data[cell].tally.support = 0  # so that it is never grown
            self.garbage += 1
            cell = self.cells.data[cell].sibling
        self.garbage += 1
        above.head, above.tally = 0, Tally(0, 0)
        self.nodes.data[above.node].children -= 1
        return self._drop_leaf(node)

    cdef int add_leaf(self, uint32_t node) except -1 nogil:
        """Declare a new node a leaf. It gets its links once the tree has settled."""
        self.nodes.data[node].leaf = True
        push_uint32(&self.leaves, node)
        return note_change(self, node)

    cdef int _drop_leaf(self, uint32_t node) except -1 nogil:
        cdef Node* state = &self.nodes.data[node]
        if state.leaf:
            state.leaf = False
            note_change(self, node)
            if state.link:
                self.nodes.data[state.link].covers -= 1
                note_change(self, state.link)
        return 0

    cdef int link_leaves(self, size_t first) except -1 nogil:
        """Link each new leaf, whose label is still in the window, to the leaf that it covers."""
        cdef const uint32_t* leaves = self.leaves.data
        cdef uint32_t shorter[LOOKAHEAD]
        cdef size_t count, i
        while first < self.leaves.size:
            count = min(self.leaves.size - first, <size_t>LOOKAHEAD)
            for i in range(count):  # a loop without branches, so that its cache misses overlap
                shorter[i] = node_of(self, self.nodes.data[leaves[first + i]].label - 1)
                prefetch(&self.nodes.data[shorter[i]])
            for i in range(count):
                self._link(leaves[first + i], shorter[i])
            first += count
        return 0

    cdef int link_to(self, uint32_t leaf) except -1 nogil:
        """Link the older leaves that cover a new one."""
        cdef Node* state = &self.nodes.data[leaf]
        cdef uint32_t cell = state.first_cell if state.leaf else 0, position
        cdef Sequence* sequence
        while cell:
            position = self.cells.data[cell].head
            while position:
                sequence = &self.corpus.sequences.data[self.corpus.owners.data[position]]
                if position + 1 >= sequence.front + state.depth and position + 1 < sequence.end:
                    self._link(node_of(self, position + 1), leaf)
                position = self.next_of.data[position]
            cell = self.cells.data[cell].sibling
        return 0

    cdef int _link(self, uint32_t longer, uint32_t shorter) except -1 nogil:
        """Given the nodes of two adjacent positions, link them if one leaf covers the other."""
        cdef Node* source = &self.nodes.data[longer]
        cdef Node* target = &self.nodes.data[shorter]
        if source.leaf and target.leaf and source.depth == target.depth + 1:
            if source.link != shorter:
                source.link = shorter
                target.covers += 1
                note_change(self, shorter)
        return 0

    cdef int gather(self, uint32_t cell, UInt32Vector* positions) except -1 nogil:
        """List the positions of the window that are in or under a cell, in no order."""
        cdef Cell* cells = self.cells.data
        cdef uint32_t at = cell
        positions.size = 0
        while True:
            while cells[at].tally.support == GROWN:
                at = self.nodes.data[cells[at].head].first_cell
            self._gather_list(cells[at].head, positions)
            while at != cell and not cells[at].sibling:
                at = self.nodes.data[cells[at].node].cell
            if at == cell:
                return 0
            at = cells[at].sibling

    cdef int _gather_list(self, uint32_t position, UInt32Vector* positions) except -1 nogil:
        cdef Sequence* sequence
        while position:
            sequence = &self.corpus.sequences.data[self.corpus.owners.data[position]]
            if sequence.weight and position >= sequence.front:
                push_uint32(positions, position)
            position = self.next_of.data[position]
        return 0
