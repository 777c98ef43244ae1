"""Keeps a tree and its border true as the window moves.

The sequences that left or came go down only the branches that they match, and change the counts
there. A restriction that this makes frequent is the root of an unknown branch: only those are
mined over the whole window.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport NO_SITE, Engine, Option, Shape, word_of
from motifd.kernels.grammar.search cimport Search
from motifd.kernels.grammar.tree cimport Count, Node
from motifd.kernels.memory cimport allocate_zeroed, grow

import numpy


ctypedef struct Turn:  # a step on the way to an unknown branch
    Option option
    uint32_t node      # where it is taken
    uint32_t child     # 0 if this is the branch
    uint32_t next      # the index, plus 1, of another turn at the same node


cdef class Update(Search):
    cdef int sign           # of the sequences being followed; 0 on the way to unknown branches
    cdef Turn* turns
    cdef size_t turn_count, turn_capacity
    cdef uint32_t* ways     # by node: the index, plus 1, of its first turn

    def __dealloc__(self):
        free(self.turns)
        free(self.ways)

    def follow(self, Engine engine, int sign):
        """Add or take away the engine's corpus. Take away first."""
        self.start(engine)
        self.sign = sign
        if self.path.steps[0].open != NO_SITE:
            with nogil:
                self.revisit(0)

    def scan_border(self, int64_t min_support):
        """Lower the threshold, and note every unknown branch that reaches it."""
        cdef const Count* count
        cdef size_t at
        self.min_support = min_support
        self.turn_count = 0
        free(self.ways)
        self.ways = NULL
        with nogil:
            for at in range(self.border.capacity):
                count = &self.border.counts[at]
                if count.support >= self.min_support and not count.child:
                    self.note_branch(count)

    @property
    def turns_to_branches(self):
        return self.turn_count

    def branches(self):
        """The tokens that each unknown branch has chosen, in the order chosen, and their ends."""
        cdef const Node* node
        cdef const Turn* turn
        cdef size_t at
        tokens, ends = [], []
        for at in range(self.turn_count):
            turn = &self.turns[at]
            if turn.child:
                continue
            words = self.words(turn.option.choice.production, turn.option.choice.values)
            node = &self.tree.nodes[turn.node]
            while node != self.tree.nodes:
                words[:0] = self.words(node.production, node.values)
                node = &self.tree.nodes[node.parent]
            tokens += words
            ends.append(len(tokens))
        return numpy.array(tokens, "uint32"), numpy.array(ends, "int64")

    cdef list words(self, uint32_t production, uint64_t values):
        cdef const Shape* shape = &self.path.space.shapes[production]
        cdef const int64_t* words = self.path.space.words + shape.first_word
        return [word_of(words[at], values, shape.variables) for at in range(shape.words)]

    def explore(self, Engine engine):
        """Mine the unknown branches. The engine's corpus has all that may support them."""
        self.start(engine)
        self.sign = 0
        with nogil:
            self.revisit(0)

    cdef int revisit(self, uint32_t node) except -1 nogil:
        cdef size_t first = self.nodes.size
        if self.sign:
            self.recount(node)
        else:
            self.take_turns(node)
        return self.descend(node, first)

    cdef int recount(self, uint32_t node) except -1 nogil:
        cdef size_t index
        cdef Option option
        cdef Count* count
        cdef size_t first = self.nodes.size
        self.restrictions.collect(self.engine, 1, self.waiting)
        self.border.expect(node, self.waiting.options + first, self.waiting.size - first)
        for index in range(first, self.waiting.size):
            option = self.waiting.options[index]
            count = self.border.at(node, &option.choice)
            count.support += self.sign * option.support
            if count.child:
                self.tree.nodes[count.child].support = count.support
                if self.opens(&option.choice):
                    self.wait(option, count.child)
            elif self.sign > 0 and count.support >= self.min_support:
                self.note_branch(count)
        return 0

    cdef int take_turns(self, uint32_t node) except -1 nogil:
        cdef uint32_t link = self.ways[node]
        cdef const Turn* turn
        while link:
            turn = &self.turns[link - 1]
            if turn.child:
                self.wait(turn.option, turn.child)
            else:
                self.adopt(node, turn.option)
            link = turn.next
        return 0

    cdef int note_branch(self, const Count* count) except -1 nogil:
        """Mark the way from the root to a restriction."""
        cdef uint32_t index = count.node - 1
        cdef const Node* node
        if self.ways == NULL:
            self.ways = <uint32_t*>allocate_zeroed(self.tree.size, 4)
        self.add_turn(index, count.site, count.production, count.values, count.support, 0)
        while index and not self.turns[self.ways[index] - 1].next:  # its first turn: go on up
            node = &self.tree.nodes[index]
            self.add_turn(node.parent, node.site, node.production, node.values, node.support, index)
            index = node.parent
        return 0

    cdef int add_turn(
        self, uint32_t node, uint32_t site, uint32_t production, uint64_t values,
        int64_t support, uint32_t child
    ) except -1 nogil:
        self.turns = <Turn*>grow(self.turns, &self.turn_capacity, self.turn_count + 1, sizeof(Turn))
        cdef Turn* turn = &self.turns[self.turn_count]
        turn.option.choice.values = values
        turn.option.choice.site = site
        turn.option.choice.production = production
        turn.option.support = support
        turn.node, turn.child = node, child
        turn.next = self.ways[node]
        self.turn_count += 1
        self.ways[node] = self.turn_count
        return 0
