cimport cython
from libc.stdint cimport uint32_t

from motifd.kernels.msp.corpus cimport Corpus


cdef enum:
    BLOCK = 64  # tokens between the checkpoints at which long matches are remembered


ctypedef struct Match:  # text[i] == text[i - distance] wherever low < i <= checkpoint
    uint32_t checkpoint
    uint32_t distance
    uint32_t low


@cython.final
cdef class Matcher:
    cdef Corpus corpus
    cdef Match* known  # a cache: a new entry overwrites whatever has the same slot
    cdef size_t slots
    cdef size_t blocks  # how many have been compared

    cdef uint32_t match_far(
        self, uint32_t first, uint32_t second, uint32_t matched, uint32_t limit
    ) except? 0 nogil
    cdef Match* _entry(self, uint32_t checkpoint, uint32_t distance) noexcept nogil
    cdef uint32_t _skip(self, uint32_t checkpoint, uint32_t distance) noexcept nogil


cdef inline uint32_t match_near(
    const uint32_t* text, size_t first, size_t second, size_t matched, size_t limit
) noexcept nogil:
    """How many tokens two positions end in alike: at least `matched`, and at most `limit`."""
    while matched < limit and text[first - matched] == text[second - matched]:
        matched += 1
    return matched
