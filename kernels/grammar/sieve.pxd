"""Passes over the sequences that cannot hold any of a few patterns."""

from libc.stdint cimport int64_t, uint32_t


ctypedef struct Anchor:  # a pattern, filed under its rarest token
    int64_t start        # in `tokens`
    uint32_t length
    uint32_t offset      # of that token
    uint32_t next        # the index, plus 1, of another under the same token


cdef class Sieve:
    cdef uint32_t* tokens
    cdef Anchor* anchors
    cdef uint32_t* first  # by token: the index, plus 1, of an anchor
    cdef bint adjacent    # whether a pattern's tokens must be side by side, or only present
    cdef bint passes_all
    cdef size_t farthest  # the greatest offset

    # How many tokens at the front of a sequence no pattern needs: all of them, if it has none.
    cdef size_t useless(self, const uint32_t* tokens, size_t length) noexcept nogil
