"""The parse table of the current grammar: a forbid set for each column and each trie node.

A refinement keeps the columns that it leaves unchanged, and every cell that held no parse. The
other cells go out of date, and are parsed again when something reads them. What that overwrites
goes to a log, from which leaving the refinement restores it.

Reading a cell reads others. In two cases cells are instead filled from short nodes to long ones,
as in plain CYK: where the reads would nest too deeply for the call stack, and where columns can
read each other at one node, through unit or empty productions, and so must settle together.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from motifd.kernels.grammar.cyk.columns cimport Alternative, Cell, Columns, Frame, Move
from motifd.kernels.grammar.cyk.forbid cimport ForbidSets
from motifd.kernels.grammar.cyk.trie cimport Trie
from motifd.kernels.grammar.engine cimport Corpus, Path, Watch


ctypedef struct Overwrite:
    Cell* cell
    Cell old

ctypedef struct Level:      # how much there was before one choice
    size_t log, sets


@cython.final
cdef class Table:
    cdef Columns columns
    cdef bint forbids       # off, it only tells parse from no parse
    cdef Corpus corpus
    cdef Trie trie
    cdef ForbidSets sets
    cdef Watch watch
    cdef Path path
    cdef uint8_t* is_open   # by site
    cdef Level* levels
    cdef size_t level_capacity
    cdef Overwrite* log
    cdef size_t log_size, log_capacity
    cdef size_t nesting     # of the reads in progress
    cdef bint is_filling
    cdef size_t work, next_check

    # Follow the path's last choice. If that returns true, `settle` must follow.
    cdef int refine(self, Path path) except -1 nogil
    # Call it in order, for each node that will be read and all its parts.
    cdef int settle(self, uint32_t node) except -1 nogil
    cdef void retract(self, size_t depth) noexcept nogil
    # The forbid set with which a column, 0 for the start symbol, parses a node.
    cdef int64_t read(self, uint32_t column, uint32_t node) except -1 nogil
    cdef int add_work(self, size_t steps) except -1 nogil

    # These know a node by any one of its occurrences: the one at hand is already in the cache.
    cdef int64_t read_at(self, uint32_t column, size_t start, int32_t length) except -1 nogil
    cdef int fill_parts(self, size_t first, size_t stop) except -1 nogil
    cdef int write(self, uint32_t column, uint32_t node, uint32_t forbidden) except -1 nogil
    cdef int64_t parse(self, uint32_t column, size_t start, int32_t length) except -1 nogil
    cdef int64_t match(self, const Frame* frame, const Alternative* alternative, const Move* move,
                       size_t start, size_t stop, uint32_t* bound) except -1 nogil
    cdef int64_t stake(self, const Frame* frame, const Alternative* alternative,
                       const uint32_t* bound) except -1 nogil
    cdef int check_limits(self) except -1 nogil
