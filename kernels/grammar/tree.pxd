"""What a search finds: the tree of grammars, and the counts on its border."""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from motifd.kernels.grammar.engine cimport Choice, Option, Path


ctypedef struct Node:     # a grammar: its parent, and one more choice
    uint64_t id
    uint64_t values
    int64_t support
    uint32_t parent       # always less than the node's own index
    uint16_t site
    uint16_t production
    uint32_t length       # of its pattern,
    uint32_t tail         # which is the parent's with the choice's tokens this far from the end

ctypedef struct Count:    # the support of one restriction of one node
    uint64_t values
    uint32_t node         # its index plus 1, and 0 in a free slot
    uint16_t site
    uint16_t production
    int32_t support
    uint32_t child        # the node that it is, or 0 if it has never been frequent


cdef class Tree:
    """Node 0 is the starting grammar. A node stays when it is no longer frequent."""
    cdef Node* nodes
    cdef size_t size
    cdef size_t capacity

    cdef uint32_t add(self, uint32_t parent, Path path, int64_t support) except 0 nogil


cdef class Border:
    """A hash table of the support of every restriction of every node, frequent or not."""
    cdef object storage
    cdef Count* counts
    cdef size_t size
    cdef size_t capacity

    # Adds the count, as 0, if it is absent. The pointer is good until the next call.
    cdef Count* at(self, uint32_t node, const Choice* choice) except NULL nogil
    # Starts fetching the counts of some options, so that their cache misses overlap.
    cdef void expect(self, uint32_t node, const Option* options, size_t count) noexcept nogil
    cdef int rebuild(self) except -1
