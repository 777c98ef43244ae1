cimport cython
from libc.stdint cimport uint32_t

from motifd.kernels.memory cimport UInt32Vector
from motifd.kernels.msp.layout cimport Pattern, PatternVector, ReportedVector
from motifd.kernels.msp.storage cimport Storage
from motifd.kernels.msp.tree cimport Tree


@cython.final
cdef class Reporter(Storage):
    cdef ReportedVector reported  # the maximal patterns, as the caller last heard of them
    cdef PatternVector added  # these three point into the text
    cdef PatternVector removed
    cdef PatternVector updated
    cdef UInt32Vector slots

    cdef int review(self, Tree tree) except -1 nogil
    cdef int withdraw_all(self, Tree tree) except -1 nogil
    cdef object take_changes(self)
    cdef object patterns(self, Tree tree, top)

    cdef int _withdraw(self, Tree tree, uint32_t node) except -1 nogil
    cdef int _cancel_returns(self) except -1 nogil
    cdef uint32_t* _slot_of(self, const Pattern* pattern) noexcept nogil
