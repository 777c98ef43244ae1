"""A corpus read once for a ChainPlan: which choice each position would make, for each move."""

from libc.stdint cimport uint32_t, uint64_t

from motifd.kernels.grammar.engine cimport Corpus, Watch
from motifd.kernels.grammar.fast.growth cimport Index
from motifd.kernels.grammar.fast.runner cimport Tables
from motifd.kernels.grammar.fast.table cimport Table


ctypedef struct Move:         # as in chain_plan.py
    uint32_t hole
    uint32_t production
    uint32_t stage            # that follows, or ABSENT
    uint32_t width            # of the window
    size_t least              # tokens in the gap
    size_t most
    const Tables* gap         # instead, if the gap is more than a number of tokens
    const uint32_t* labels    # by position: of the window that starts there, or ABSENT
    uint32_t only             # if not ABSENT, the window is this token, and labels are tokens
    const uint32_t* finishes  # by position + sequence: the soonest end of the tail; NULL if any
    bint numbered             # whether labels are numbers in `values`, not the values themselves
    bint first_only           # whether a unit's first match can do all that its others can


cdef class ChainIndex(Index):
    cdef readonly object plan
    cdef Corpus corpus
    cdef Watch watch
    cdef const uint32_t* tokens  # the corpus's, each sequence reversed if the plan says so
    cdef Move* moves
    cdef uint32_t* stages        # stage s has moves[stages[s]:stages[s + 1]]
    cdef Table values
    cdef bint is_numbered        # whether any move is
    cdef dict shared             # the arrays and machines that `moves` point into
