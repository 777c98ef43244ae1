"""Which results a more specific result contains: the inner loops of `closed` and `maximal`."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from motifd.kernels.grammar.engine cimport Watch
from motifd.kernels.grammar.maps cimport Map, look_up, pair, set_default
from motifd.kernels.grammar.runs cimport Runs, add_run, find_run, free_runs, start_of
from motifd.kernels.grammar.tree cimport Node, Tree
from motifd.kernels.memory cimport (
    UInt32Vector, allocate, allocate_zeroed, data_of, push_uint32
)

import numpy


cdef class IdIndex:
    cdef Map rows

    def __init__(self, ids):
        cdef const uint64_t* keys = <const uint64_t*>data_of(ids, 8)
        cdef size_t row, count = len(ids)
        with nogil:
            for row in range(count):
                set_default(&self.rows, keys[row], row + 1)

    def __dealloc__(self):
        free(self.rows.slots)

    cdef inline int64_t row_of(self, uint64_t key) noexcept nogil:
        return <int64_t>look_up(&self.rows, key) - 1


def positions_in(known, ids):
    """Where each id is among the known ones, or -1."""
    cdef IdIndex index = None
    positions = numpy.empty(len(ids), "int64")
    cdef int64_t* out = <int64_t*>data_of(positions, 8)
    cdef const uint64_t* keys = <const uint64_t*>data_of(ids, 8)
    cdef const uint64_t* old = <const uint64_t*>data_of(known, 8)
    cdef int64_t row, guess = 0, count = len(ids), known_count = len(known)
    for row in range(count):  # two lists of results are mostly in the same order
        if guess < known_count and old[guess] == keys[row]:
            out[row] = guess
        else:
            index = IdIndex(known) if index is None else index
            out[row] = index.row_of(keys[row])
        if out[row] >= 0:
            guess = out[row] + 1
    return positions


def contained_by_refinement(Tree tree, nodes, ids, supports):
    """Flag the results that have one choice fewer than another; with `supports`, at no loss.

    One step is enough, because all that lies between two results is a result too.
    """
    cdef IdIndex index = IdIndex(ids)
    flags = numpy.zeros(len(ids), "bool")
    cdef uint8_t* out = <uint8_t*>data_of(flags, 1)
    cdef const int64_t* indexes = <const int64_t*>data_of(nodes, 8)
    cdef const int64_t* counts = NULL
    cdef int64_t row, found, count = len(ids)
    cdef const Node* step
    if supports is not None:
        counts = <const int64_t*>data_of(supports, 8)
    with nogil:
        for row in range(count):
            step = &tree.nodes[indexes[row]]
            while step != tree.nodes:  # an id is a sum, with a term for each choice
                found = index.row_of(
                    tree.nodes[indexes[row]].id - (step.id - tree.nodes[step.parent].id)
                )
                if found >= 0 and (counts == NULL or counts[found] == counts[row]):
                    out[found] = True
                step = &tree.nodes[step.parent]
    return flags


cdef class Shrinker:
    """Flags each pattern that is another with one token, or one tree node, taken out.

    If every such smaller pattern is a result, and of no less support, then a chain of these steps
    joins any two results that contain each other, and the flags are complete.
    """
    cdef readonly object flags
    cdef readonly bint is_complete
    cdef uint8_t* contained
    cdef const int64_t* supports
    cdef bint closed
    cdef Runs patterns
    cdef UInt32Vector rows   # by run: the first result with that pattern
    cdef uint32_t* smaller
    cdef uint32_t* opened    # a stack of brackets

    def __init__(self, kind, tokens, ends, supports, bint closed, brackets, Watch watch):
        cdef const uint32_t* words = <const uint32_t*>data_of(tokens, 4)
        cdef const int64_t* stops = <const int64_t*>data_of(ends, 8)
        cdef size_t row, start, length, work = 0, count = len(ends)
        cdef bint trees = kind.endswith("subtrees")
        cdef bint anywhere = kind in ("subsequences", "embedded-subtrees")
        cdef uint32_t opening = brackets[0], closing = brackets[1]
        self.flags = numpy.zeros(count, "bool")
        self.contained = <uint8_t*>data_of(self.flags, 1)
        self.supports = <const int64_t*>data_of(supports, 8)
        self.closed = closed
        longest = numpy.diff(ends, prepend=0).max(initial=0)
        self.smaller = <uint32_t*>allocate(longest, 4)
        self.opened = <uint32_t*>allocate(longest, 4)
        with nogil:
            for row in range(count):
                start = start_of(stops, row)
                add_run(&self.patterns, words + start, stops[row] - start)
                if self.patterns.ends.size > self.rows.size:
                    push_uint32(&self.rows, row)
            self.is_complete = self.rows.size == count
            for row in range(count):
                start = start_of(stops, row)
                length = stops[row] - start
                if trees:
                    self.drop_nodes(row, words + start, length, anywhere, opening, closing)
                else:
                    self.drop_tokens(row, words + start, length, anywhere)
                work += length * length
                if work > 1 << 20:
                    work = 0
                    watch.check()

    def __dealloc__(self):
        free_runs(&self.patterns)
        free(self.rows.data)
        free(self.smaller)
        free(self.opened)

    cdef void drop_tokens(
        self, size_t row, const uint32_t* tokens, size_t length, bint anywhere
    ) noexcept nogil:
        cdef size_t at
        for at in range(length):
            # With a full search to follow anyway, the ends alone are worth their cost.
            if at == 0 or at + 1 == length or anywhere and self.is_complete:
                memcpy(self.smaller, tokens, 4 * at)
                memcpy(self.smaller + at, tokens + at + 1, 4 * (length - at - 1))
                self.flag(row, length - 1)

    cdef void drop_nodes(
        self, size_t row, const uint32_t* tokens, size_t length, bint anywhere,
        uint32_t opening, uint32_t closing
    ) noexcept nogil:
        cdef size_t first, last, depth = 0, children = 0
        if not is_tree(tokens, length, opening, closing):
            self.is_complete = False
            return
        for last in range(length):
            if tokens[last] == opening:
                self.opened[depth] = last
                depth += 1
            elif tokens[last] == closing:
                depth -= 1
                first = self.opened[depth]
                children += depth == 1
                if children <= 1 if depth == 0 else anywhere or last == first + 2:
                    memcpy(self.smaller, tokens, 4 * first)
                    memcpy(self.smaller + first, tokens + first + 2, 4 * (last - first - 2))
                    memcpy(self.smaller + last - 2, tokens + last + 1, 4 * (length - last - 1))
                    self.flag(row, length - 3)

    cdef void flag(self, size_t row, size_t length) noexcept nogil:
        cdef uint64_t key
        cdef int64_t run = find_run(&self.patterns, self.smaller, length, &key)
        if run < 0:
            self.is_complete &= length == 0
            return
        cdef size_t found = self.rows.data[run]
        if not self.closed or self.supports[found] == self.supports[row]:
            self.contained[found] = True
        elif self.supports[found] < self.supports[row]:
            self.is_complete = False


cdef bint is_tree(
    const uint32_t* tokens, size_t length, uint32_t opening, uint32_t closing
) noexcept nogil:
    """Whether the tokens are one tree, with a label after each opening bracket and nowhere else."""
    cdef size_t at = 0, depth = 0
    while at < length and (depth or not at):
        if tokens[at] == closing and depth:
            depth -= 1
            at += 1
        elif tokens[at] == opening and at + 1 < length and opening != tokens[at + 1] != closing:
            depth += 1
            at += 2
        else:
            return False
    return at == length and length and not depth


def are_trees(tokens, ends, brackets):
    cdef const uint32_t* words = <const uint32_t*>data_of(tokens, 4)
    cdef const int64_t* stops = <const int64_t*>data_of(ends, 8)
    opening, closing = brackets
    return [
        is_tree(words + start_of(stops, row), stops[row] - start_of(stops, row), opening, closing)
        for row in range(len(ends))
    ]


cdef class SubsequenceFinder:
    """Flags the patterns that are a subsequence of a longer one in their group, through a trie."""
    cdef readonly object flags
    cdef uint8_t* contained
    cdef const uint32_t* tokens
    cdef const int64_t* ends
    cdef object confirm
    cdef Map edges
    cdef UInt32Vector last_row   # by trie node: a row, plus 1, whose pattern ends there
    cdef UInt32Vector visitor    # by trie node: the row, plus 1, that came by last
    cdef uint32_t* earlier_row   # by row: likewise, another that ends at the same node
    cdef UInt32Vector stack      # trie node and position, in twos

    def __init__(self, tokens, ends, groups, confirm, Watch watch):
        """`groups` count from 0. `confirm(small, large)` can turn down a pair of rows."""
        cdef const int64_t* roots = <const int64_t*>data_of(groups, 8)
        cdef size_t row, work = 0, count = len(ends)
        self.tokens = <const uint32_t*>data_of(tokens, 4)
        self.ends = <const int64_t*>data_of(ends, 8)
        self.flags = numpy.zeros(count, "bool")
        self.contained = <uint8_t*>data_of(self.flags, 1)
        self.confirm = confirm
        self.earlier_row = <uint32_t*>allocate_zeroed(count, 4)
        for _ in range(groups.max(initial=0) + 1):
            self.add_node()
        longest_first = numpy.argsort(-numpy.diff(ends, prepend=0))
        cdef const int64_t* order = <const int64_t*>data_of(longest_first, 8)
        with nogil:
            for row in range(count):
                self.insert(row, roots[row])
            for row in range(count):
                if not self.contained[order[row]]:  # or its container has flagged the same ones
                    work += self.flag_parts_of(order[row], roots[order[row]])
                if work > 1 << 18:
                    work = 0
                    watch.check()

    def __dealloc__(self):
        free(self.edges.slots)
        free(self.last_row.data)
        free(self.visitor.data)
        free(self.earlier_row)
        free(self.stack.data)

    cdef int add_node(self) except -1 nogil:
        push_uint32(&self.last_row, 0)
        return push_uint32(&self.visitor, 0)

    cdef int insert(self, size_t row, uint32_t node) except -1 nogil:
        cdef int64_t at
        for at in range(start_of(self.ends, row), self.ends[row]):
            node = set_default(&self.edges, pair(node, self.tokens[at]), self.last_row.size)
            if node == self.last_row.size:
                self.add_node()
        self.earlier_row[row] = self.last_row.data[node]
        self.last_row.data[node] = row + 1
        return 0

    cdef int64_t flag_parts_of(self, size_t row, uint32_t node) except -1 nogil:
        """Visit each trie node that spells a subsequence, by its first match. Returns the work."""
        cdef int64_t at, position = start_of(self.ends, row), work = 1
        cdef uint32_t child
        while True:
            self.flag_at(node, row)
            work += self.ends[row] - position
            for at in range(position, self.ends[row]):
                child = look_up(&self.edges, pair(node, self.tokens[at]))
                if child and self.visitor.data[child] != row + 1:
                    self.visitor.data[child] = row + 1
                    push_uint32(&self.stack, child)
                    push_uint32(&self.stack, at + 1)
            if not self.stack.size:
                return work
            self.stack.size -= 2
            node, position = self.stack.data[self.stack.size], self.stack.data[self.stack.size + 1]

    cdef int flag_at(self, uint32_t node, size_t large) except -1 nogil:
        cdef uint32_t small, link = self.last_row.data[node]
        while link:
            small = link - 1
            if not self.contained[small] and self.length(small) < self.length(large):
                self.contained[small] = True
                if self.confirm is not None:
                    with gil:
                        self.contained[small] = self.confirm(small, large)
            link = self.earlier_row[small]
        return 0

    cdef inline int64_t length(self, size_t row) noexcept nogil:
        return self.ends[row] - start_of(self.ends, row)
