cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from motifd.kernels.memory cimport UInt32Vector
from motifd.kernels.msp.counting cimport Counter
from motifd.kernels.msp.layout cimport Group, GroupVector, Occurrence, OccurrenceVector
from motifd.kernels.msp.matching cimport Matcher
from motifd.kernels.msp.storage cimport Storage
from motifd.kernels.msp.tree cimport Tree


@cython.final
cdef class Grower(Storage):
    cdef Tree tree
    cdef Counter counter
    cdef Matcher matcher
    cdef bint keep_cells  # if false, the tree gets nothing but the leaves of the maximal patterns
    cdef OccurrenceVector found
    cdef OccurrenceVector spare
    cdef GroupVector groups  # a stack of those still to be grown
    cdef UInt32Vector sizes  # by key; all zero between uses
    cdef UInt32Vector keys
    cdef UInt32Vector by_token
    cdef uint64_t draws

    cdef int grow_all(self) except -1 nogil
    cdef int grow(self, uint32_t cell, const uint32_t* positions, size_t count) except -1 nogil

    cdef int _sort_by_token(self, UInt32Vector* ends) except -1 nogil
    cdef int64_t _cell(self, uint32_t node, uint32_t symbol) except -1 nogil
    cdef int64_t _node(self, uint32_t cell, uint32_t depth, uint32_t label) except -1 nogil
    cdef bint _frequent(
        self, const Occurrence* found, size_t count, uint32_t length, uint32_t least_key
    ) noexcept nogil
    cdef int _place(self, Group group, bint ended) except -1 nogil
    cdef int _grow_group(self, Group group) except -1 nogil
    cdef int _grow_path(self, Group group, uint32_t pivot, uint32_t length) except -1 nogil
    cdef int _end_path(self, Group group, const Occurrence* source, uint32_t pivot) except -1 nogil
    cdef uint32_t _room(self, const Occurrence* occurrence) noexcept nogil
    cdef uint32_t _symbol(self, const Occurrence* each, uint32_t depth) noexcept nogil
    cdef Occurrence* _draw(self, Group group) noexcept nogil
    cdef Occurrence _choose_pivot(self, Group group) noexcept nogil
    cdef int _match_pivot(self, Group group, Occurrence pivot) except -1 nogil
    cdef uint32_t _frequent_length(self, Group group) noexcept nogil
    cdef int _branch(self, uint32_t node, Group group, const Occurrence* source) except -1 nogil
    cdef int _distribute(
        self, const Occurrence* source, Occurrence* target, size_t count, size_t keys, bint ordered
    ) except -1 nogil
    cdef uint32_t _follower(self, uint32_t position) noexcept nogil
    cdef bint _all_covered(self, Group group) noexcept nogil
    cdef int _keep_if_maximal(self, Group group, uint32_t label) except -1 nogil
