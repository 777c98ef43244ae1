"""From an engine's tally to the restrictions that the search may make, with their supports."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from motifd.kernels.grammar.engine cimport Choice, Engine, Path, Tally
from motifd.kernels.memory cimport UInt32Vector


cdef class Restrictions:
    cdef Path path
    cdef Tally tally
    cdef uint64_t* masks            # by token: its sets, or 0 if it is not in the window
    cdef size_t alphabet
    cdef UInt32Vector members[64]   # of each set in `enumerated`
    # The sets whose every member was offered somewhere. Counts depend on what is in those.
    cdef readonly uint64_t enumerated

    # Appends to `out` those whose support is at least `floor`.
    cdef int collect(self, Engine engine, int64_t floor, Tally out) except -1 nogil
    cdef int offer_all(self, uint32_t site, uint32_t production, int64_t floor,
                       Tally out) except -1 nogil
    cdef UInt32Vector* members_of(self, uint64_t bit) except NULL nogil
    cdef int offer(self, const Choice* choice, int64_t support, Tally out) except -1 nogil
