"""The current grammar as a graph of columns, and which of them a refinement puts out of date."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from motifd.kernels.grammar.cyk.trie cimport Trie
from motifd.kernels.grammar.engine cimport Path
from motifd.kernels.memory cimport UInt32Vector


cdef enum:  # program.Op
    TOKEN, MEMBER, BIND, SAME, CHOSEN, LOCAL, SHARED

# The rows of program.Program's arrays. -1 is none.
ctypedef struct BlockCode:
    int32_t first_column, columns

ctypedef struct ColumnCode:
    int32_t first_alternative, alternatives
    int32_t least, most     # tokens that it can match
    int32_t site            # a selection there replaces this column

ctypedef struct Alternative:
    int32_t first_step, steps
    int32_t least, most     # tokens that it can match
    int32_t guard           # a column that must match the same tokens
    int32_t site, production  # its stake

ctypedef struct Move:       # program.Step
    int32_t op, value, variable
    int32_t least, most
    int32_t opening
    int32_t least_after, most_after
    int32_t alone           # whether all the other steps can be empty

ctypedef struct Frame:      # a column's code, and what the numbers in it mean
    const ColumnCode* code
    uint32_t first_column
    uint32_t first_site
    uint32_t variables
    uint64_t values

ctypedef struct Cell:
    int32_t forbidden       # a forbid set, or -k: no parse here, nor on the k next shorter prefixes
    uint32_t version        # its column's, when it was parsed

ctypedef struct Column:
    Frame frame
    uint32_t first, stop    # the nodes whose length it can match
    Cell* cells             # for those. They stay allocated, for the next column, when this goes
    size_t capacity
    uint32_t version        # the last refinement that changed it; they count up
    uint32_t born           # the one that made it. Older cells belong to another column
    uint8_t state           # 0 if the last refinement left it out of reach
    bint is_recursive       # at least one column on each cycle is

ctypedef struct Change:     # what a column was before a refinement
    uint32_t column, version, refinement
    Frame frame


@cython.final
cdef class Columns:
    cdef object program     # owns the code
    cdef const BlockCode* blocks
    cdef const ColumnCode* codes
    cdef const Alternative* alternatives
    cdef const Move* moves
    cdef Trie trie
    cdef size_t cells       # allocated in all
    cdef Column* items      # 0 is the start symbol
    cdef size_t count, allocated, capacity
    cdef Change* changes
    cdef size_t change_count, change_capacity
    cdef uint32_t latest              # the number of the last refinement made
    cdef UInt32Vector refinements     # those of the path
    cdef UInt32Vector to_settle       # all that the last one changed, if they form a cycle

    cdef int refine(self, Path path) except -1 nogil
    cdef void retract(self) noexcept nogil

    cdef int select(self, Path path) except -1 nogil
    cdef int add_block(self, size_t block, Frame frame) except -1 nogil
    cdef int make_room(self, Column* column) except -1 nogil
    cdef int change(self, uint32_t column) except -1 nogil
    cdef int spread_from(self, uint32_t column) except -1 nogil
    cdef bint find_cycles(self, bint at_one_node) noexcept nogil
    cdef bint search_from(self, uint32_t column, bint at_one_node) noexcept nogil
    cdef int32_t read_by(self, const Frame* frame, const Alternative* alternative,
                         int32_t step) noexcept nogil


cdef inline Cell* cell_at(const Column* column, uint32_t node) noexcept nogil:
    return &column.cells[node - column.first]


cdef inline bint has_cell(const Column* column, uint32_t node) noexcept nogil:
    return column.first <= node < column.stop


cdef inline uint32_t target(const Frame* frame, const Move* move) noexcept nogil:
    return move.value + (frame.first_column if move.op == LOCAL else 0)
