cimport cython
from libc.stdint cimport uint32_t

from motifd.kernels.memory cimport UInt32Vector
from motifd.kernels.msp.counting cimport Counter
from motifd.kernels.msp.growth cimport Grower
from motifd.kernels.msp.layout cimport Touch
from motifd.kernels.msp.matching cimport Matcher
from motifd.kernels.msp.storage cimport Storage
from motifd.kernels.msp.tree cimport Tree


cdef enum:
    WALKERS = 128  # positions that go down the tree together, so that their cache misses overlap


ctypedef struct Walker:
    uint32_t position
    uint32_t sequence
    uint32_t uncounted  # the sequence's first position that waits for this one to be counted
    uint32_t room  # the length of the longest pattern that can end at the position
    uint32_t node  # how far it has come
    uint32_t symbol  # its way on from there
    uint32_t cell


@cython.final
cdef class Updater(Storage):
    cdef Tree tree
    cdef Counter counter
    cdef Matcher matcher
    cdef Grower grower
    cdef Walker walkers[WALKERS]
    cdef size_t waiting  # walkers
    cdef UInt32Vector positions
    cdef double budget  # what is left, in steps

    cdef int update(self, size_t threshold, double budget) except -1 nogil

    cdef double _least_cost(self) noexcept nogil
    cdef bint _affordable(self, size_t steps) noexcept nogil
    cdef int _revise(self, const Touch* touch) except -1 nogil
    cdef int _append(self, const Touch* touch) except -1 nogil
    cdef int _insert_waiting(self) except -1 nogil
    cdef int _step(self, Walker** active, size_t count) except -1 nogil
    cdef int _follow_edge(self, Walker* walker) except -1 nogil
    cdef int _promote(self) except -1 nogil
    cdef int _review_leaves(self) except -1 nogil
    cdef int _demote(self) except -1 nogil
    cdef int _regrow(self, uint32_t cell) except -1 nogil
