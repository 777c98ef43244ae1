"""Forbid sets: for one parse, which of the grammar's restrictions would destroy it.

A set is a sorted run of Choices. At a `delete` site it lists the deletions that are forbidden.
At a site that selects, nearly every choice is forbidden, so it lists those that are allowed, and
then a USED mark; a site that is absent forbids nothing. Each distinct set is stored once, so a
cell of the parse table is one number and most operations are remembered.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from motifd.kernels.grammar.engine cimport Choice, Site


cdef enum:
    NO_PARSE = 0
    FREE = 1            # a parse that survives every restriction
    USED = 0x7FFFFFFF   # stands for a production

ctypedef struct Stored:
    size_t start        # in `choices`
    uint32_t size
    uint32_t hash
    uint32_t older      # the next set in its bucket, or 0

ctypedef struct Memo:
    uint32_t left
    uint32_t right
    uint32_t stamp      # twice the era, plus 1 for `both`
    uint32_t result


@cython.final
cdef class ForbidSets:
    cdef const Site* sites
    cdef Choice* choices
    cdef size_t choice_count, choice_capacity
    cdef Stored* sets
    cdef size_t count, capacity
    cdef uint32_t* buckets
    cdef size_t bucket_count
    cdef Memo* memos
    cdef uint32_t era
    cdef size_t work    # choices merged so far

    # The set of a parse that uses one production, or a `default` if that is USED.
    cdef uint32_t using(self, Choice choice) except 0 nogil
    cdef uint32_t combine(self, uint32_t left, uint32_t right, bint both) except 0 nogil
    cdef void forget_since(self, size_t count) noexcept nogil
    cdef int merge(self, uint32_t left, uint32_t right, bint both) except -1 nogil
    cdef int reserve(self, size_t count) except -1 nogil
    cdef uint32_t store(self, size_t size) except 0 nogil
    cdef int rehash(self) except -1 nogil


cdef inline uint32_t both(ForbidSets sets, uint32_t left, uint32_t right) except 0 nogil:
    """For two parses side by side, which must both survive. Neither is NO_PARSE."""
    if left == FREE or left == right:
        return right
    return left if right == FREE else sets.combine(left, right, True)


cdef inline uint32_t either(ForbidSets sets, uint32_t left, uint32_t right) except 0 nogil:
    """For two parses of the same text, of which one is enough. Only `left` may be NO_PARSE."""
    if left == NO_PARSE or right == FREE or left == right:
        return right
    return FREE if left == FREE else sets.combine(left, right, False)
