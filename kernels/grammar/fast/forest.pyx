"""Finds every substring that is a whole tree: `open label tree... close`. The rest is ignored.

If a bias lets brackets be labels, trees can overlap without nesting. One that has two parents
is then listed under each, but is a root only once.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from motifd.kernels.grammar.engine cimport Corpus, Watch
from motifd.kernels.grammar.fast.growth cimport Match, Unit, reserve_matches
from motifd.kernels.grammar.fast.table cimport ABSENT
from motifd.kernels.memory cimport allocate, grow

from motifd.kernels.errors import MotifdError


cdef enum:
    MOST_NODES_PER_TOKEN = 16


cdef class Forest(Index):
    def __init__(self, plan, Corpus corpus, Watch watch):
        super().__init__(corpus)
        self.root_production = plan.root_production
        self.child_production = plan.child_production
        self.label_count = corpus.alphabet
        self.units = <Unit*>allocate(corpus.size, sizeof(Unit))
        cdef _Reader reader = _Reader(self, plan, corpus)
        cdef size_t sequence
        with nogil:
            for sequence in range(corpus.count):
                reader.read(sequence)

    def __dealloc__(self):
        free(self.nodes)


cdef class _Reader:
    cdef Forest forest
    cdef Corpus corpus
    cdef uint32_t opening, closing
    cdef uint64_t labels
    cdef bint counts_positions, whole
    cdef size_t span
    cdef size_t sequence, length
    cdef const uint32_t* tokens
    cdef uint32_t* ends    # by position: where the tree that starts there ends, or 0
    cdef uint32_t* closes  # by position: the closing bracket after the trees from there, or 0
    cdef uint8_t* listed   # by position: whether its tree has a node yet

    def __init__(self, Forest forest, plan, Corpus corpus):
        self.forest, self.corpus = forest, corpus
        self.opening, self.closing, self.labels = plan.opening, plan.closing, plan.labels
        self.counts_positions, self.whole = plan.roots == "positions", plan.roots == "whole"
        self.span = plan.span or corpus.longest
        self.ends = <uint32_t*>allocate(corpus.longest, sizeof(uint32_t))
        self.closes = <uint32_t*>allocate(corpus.longest + 2, sizeof(uint32_t))
        self.listed = <uint8_t*>allocate(corpus.longest, sizeof(uint8_t))

    def __dealloc__(self):
        free(self.ends)
        free(self.closes)
        free(self.listed)

    cdef int read(self, size_t sequence) except -1 nogil:
        cdef size_t at
        self.sequence = sequence
        self.tokens = self.corpus.tokens + self.corpus.starts[sequence]
        self.length = self.corpus.starts[sequence + 1] - self.corpus.starts[sequence]
        self.match_brackets()
        memset(self.listed, 0, self.length)
        for at in range(self.length):
            if self.ends[at] and not self.listed[at]:
                self.list_tree(at)
        if self.forest.size > MOST_NODES_PER_TOKEN * self.corpus.size + 1_000_000:
            with gil:
                raise MotifdError(
                    "trees overlap too much, as brackets are also labels; "
                    "take labels from a set that leaves the brackets out"
                )
        return 0

    cdef void match_brackets(self) noexcept nogil:
        cdef int64_t at
        self.closes[self.length] = self.closes[self.length + 1] = 0
        for at in range(<int64_t>self.length - 1, -1, -1):
            self.ends[at] = 0
            self.closes[at] = at if self.tokens[at] == self.closing else 0
            if (
                self.tokens[at] == self.opening and self.closes[at + 2]
                and self.corpus.masks[self.tokens[at + 1]] & self.labels
            ):
                self.ends[at] = self.closes[at + 2] + 1
                self.closes[at] = self.closes[self.ends[at]]

    cdef int list_tree(self, size_t at) except -1 nogil:
        cdef uint32_t current = ABSENT, previous = ABSENT  # the open node, and its last child
        while True:
            if self.tokens[at] == self.opening:
                current = self.add_node(at, current)
                if previous != ABSENT:
                    self.forest.nodes[previous].sibling = current
                previous = ABSENT
                at += 2
            else:
                self.forest.nodes[current].end = self.forest.size
                previous, current = current, self.forest.nodes[current].parent
                at += 1
                if current == ABSENT:
                    return 0

    cdef int add_node(self, size_t at, uint32_t parent) except -1 nogil:
        cdef size_t length = self.ends[at] - at
        self.forest.nodes = <Node*>grow(
            self.forest.nodes, &self.forest.capacity, self.forest.size + 1, sizeof(Node)
        )
        self.forest.nodes[self.forest.size] = Node(self.tokens[at + 1], 0, parent, ABSENT)
        if not self.listed[at] and length <= self.span:
            if length == self.length or not self.whole:
                self.add_root(self.forest.size)
        self.listed[at] = True
        self.forest.size += 1
        return self.forest.size - 1

    cdef int add_root(self, uint32_t node) except -1 nogil:
        cdef size_t unit = self.forest.unit_count
        cdef Unit* units = self.forest.units
        if self.counts_positions or unit == 0 or units[unit - 1].sequence != self.sequence:
            units[unit] = Unit(unit, self.corpus.weights[self.sequence], self.sequence, 0)
            self.forest.unit_count += 1
        reserve_matches(&self.forest.starts, 1)
        self.forest.starts.data[self.forest.starts.size] = Match(self.forest.unit_count - 1, node)
        self.forest.starts.size += 1
        return 0
