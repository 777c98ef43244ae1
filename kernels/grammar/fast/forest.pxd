"""The trees in a corpus, as nodes in preorder."""

from libc.stdint cimport uint32_t

from motifd.kernels.grammar.fast.growth cimport Index


ctypedef struct Node:
    uint32_t label
    uint32_t end          # its descendants are the nodes after it, up to this one
    uint32_t parent       # or ABSENT
    uint32_t sibling      # the next, or ABSENT


cdef class Forest(Index):
    """`starts` holds the nodes that a pattern's root may match."""
    cdef Node* nodes
    cdef size_t size
    cdef size_t capacity
    cdef uint32_t root_production
    cdef uint32_t child_production
