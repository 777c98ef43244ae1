"""The threads of one search. One that finds a core spare hands it some of its waiting children."""

from motifd.kernels.grammar.tree cimport Tree


cdef class Crew:
    # Changed only with the GIL. Searches read them without it, and may see a change late.
    cdef int spare     # cores
    cdef bint stopped
    cdef size_t found  # grammars, roughly, in all the trees
    cdef list hands    # (thread, tree, the tree and the node that it grows from), oldest first
    cdef list errors

    cdef int hire(self, object work, Tree tree, Tree origin, size_t node) except -1
