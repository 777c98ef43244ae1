"""GMiner: the depth-first search that meets each frequent grammar of a bias once."""

from libc.stdint cimport int64_t, uint32_t

from motifd.kernels.grammar.crew cimport Crew
from motifd.kernels.grammar.engine cimport Choice, Engine, Option, Path, Tally, Watch
from motifd.kernels.grammar.restrictions cimport Restrictions
from motifd.kernels.grammar.tree cimport Border, Tree
from motifd.kernels.memory cimport UInt32Vector


ctypedef struct Visit:        # a grammar on the path, whose children are being entered
    size_t next               # those still to enter are waiting.options[next:last]
    size_t last
    uint32_t node


cdef class Search:
    cdef Path path
    cdef Engine engine
    cdef readonly Restrictions restrictions
    cdef Tree tree
    cdef Border border        # None unless the counts are to be kept up to date
    cdef Watch watch
    cdef int64_t min_support
    cdef object hashes        # owns path.hashes
    cdef object unreachable   # None, or as Family.has_unreachable for (site, production, values)
    cdef size_t templates     # how many nonterminals can be copied
    cdef bint omissible       # as fast.may_omit_choices
    cdef size_t deepest       # the nesting past which the bias cannot be narrowing
    cdef double probe_time    # when to `probe`, in seconds; 0 for never
    cdef size_t work          # since the watch was last checked
    # The children waiting at each grammar on the path, end to end, and for each its node or 0.
    cdef Tally waiting
    cdef UInt32Vector nodes
    cdef Visit* visits        # by depth

    cdef Crew crew            # None if it works alone
    cdef object twin          # makes a search like this one, for a tree of its own
    cdef size_t top           # the depth at which its own part starts
    cdef size_t reported      # how many of its grammars the crew knows of
    cdef double started       # seconds, as are the next two
    cdef double pause         # between hand-overs; 0 until it is known
    cdef double shared        # when it last handed over

    cdef int start(self, Engine engine) except -1
    cdef int grow(self, uint32_t node) except -1 nogil
    cdef int revisit(self, uint32_t node) except -1 nogil
    cdef int adopt(self, uint32_t parent, Option option) except -1 nogil
    cdef int wait(self, Option option, uint32_t node) except -1 nogil
    cdef int descend(self, uint32_t parent, size_t first) except -1 nogil
    cdef uint32_t record(self, uint32_t parent, int64_t support) except 0 nogil
    cdef bint opens(self, const Choice* choice) noexcept nogil
    cdef int is_in_reach(self, const Choice* choice) except -1
    cdef int heed_crew(self) except -1 nogil
    cdef bint is_worth_sharing(self) noexcept nogil
    cdef int share(self, size_t depth) except -1
    cdef int count_work(self, size_t amount) except -1 nogil
