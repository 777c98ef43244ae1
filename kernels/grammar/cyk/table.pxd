"""The parse table of the current grammar: a forbid set for each column and each trie node.

A refinement reparses only the columns that it changes, and in those only the cells that held a
parse. What it overwrites goes to a log, from which leaving the refinement restores it.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from motifd.kernels.grammar.cyk.forbid cimport ForbidSets
from motifd.kernels.grammar.cyk.trie cimport Trie
from motifd.kernels.grammar.engine cimport Corpus, Path, Watch
from motifd.kernels.memory cimport UInt32Vector


# The rows of program.Program's arrays. -1 is none.
ctypedef struct BlockCode:
    int32_t first_column, columns

ctypedef struct ColumnCode:
    int32_t first_alternative, alternatives
    int32_t site                    # a selection there replaces this column

ctypedef struct Alternative:
    int32_t first_step, steps
    int32_t least, most             # tokens that it can match
    int32_t guard                   # a column that must match the same tokens
    int32_t site, production        # its stake

ctypedef struct Move:               # program.Step
    int32_t op, value, variable
    int32_t least, most
    int32_t least_after, most_after
    int32_t alone                   # whether all the other steps can be empty

ctypedef struct Frame:              # a block in use: what its relative numbers mean
    const ColumnCode* code
    uint32_t first_column
    uint32_t first_site
    uint32_t variables
    uint64_t values

ctypedef struct Column:
    Frame frame
    uint32_t* cells                 # by node; stays allocated when the column is dropped
    uint8_t state
    bint stale                      # its cells must be parsed again
    bint fresh                      # its cells hold nothing yet

ctypedef struct Level:              # how to take one choice back
    size_t columns, log, sets
    uint32_t column                 # the one that a selection replaced, and
    Frame frame                     # what it was


cdef class Table:
    cdef object program             # owns the code
    cdef const BlockCode* blocks
    cdef const ColumnCode* codes
    cdef const Alternative* alternatives
    cdef const Move* moves
    cdef bint forbids               # off, it only tells parse from no parse
    cdef Corpus corpus
    cdef Trie trie
    cdef ForbidSets sets
    cdef Watch watch
    cdef Path path
    cdef Column* columns            # column 0 is the start symbol
    cdef size_t column_count, allocated, column_capacity
    cdef Level* levels
    cdef size_t level_capacity
    cdef uint8_t* is_open           # by site
    cdef UInt32Vector log           # column, node and old cell, in threes
    cdef UInt32Vector order         # the stale columns, each after those that it needs
    cdef bint is_cyclic             # so there is no such order, and cells must settle
    cdef uint32_t bound[8]          # the variables of the body being matched
    cdef size_t work, next_check

    cdef int refine(self, Path path, const uint32_t* nodes, size_t count) except -1 nogil
    cdef void retract(self, size_t depth) noexcept nogil

    cdef int apply_choice(self, Level* level) except -1 nogil
    cdef int add_block(self, size_t block, Frame frame) except -1 nogil
    cdef int plan(self) except -1 nogil
    cdef int parse(self, uint32_t node) except -1 nogil
    cdef int64_t parse_cell(self, const Frame* frame, uint32_t node) except -1 nogil
    cdef int64_t match(self, const Frame* frame, const Alternative* alternative,
                       const Move* move, size_t start, size_t stop) except -1 nogil
    cdef int64_t stake(self, const Frame* frame, const Alternative* alternative) except -1 nogil
    cdef int check_limits(self) except -1 nogil
