"""The distinct substrings of a corpus, up to a length.

Nodes are in order of length, from node 0, the empty string. Each node points at one of
its occurrences, and each position has a row of the nodes that start there. So the prefix and
suffix links, and any other part of a node, are one look-up away.
"""

cimport cython
from libc.stdint cimport uint32_t

from motifd.kernels.grammar.engine cimport Corpus, Watch
from motifd.kernels.grammar.maps cimport Map
from motifd.kernels.memory cimport ByteVector, UInt32Vector


@cython.final
cdef class Trie:
    cdef readonly size_t size
    cdef UInt32Vector starts   # by node: where in the corpus it occurs
    cdef UInt32Vector lengths  # by node
    cdef uint32_t* rows        # by position: where its row starts in `nodes`
    cdef uint32_t* nodes       # the substring at position p of length n is nodes[rows[p] + n]
    cdef UInt32Vector firsts   # by length: its first node. Ends with `size`
    # Only while building.
    cdef Map edges             # (node, token) to node, for one length
    cdef ByteVector repeated   # by node: whether it occurs more than once
    cdef UInt32Vector growing  # the positions that have longer substrings still

    cdef int lay_out(self, Corpus corpus, size_t span) except -1
    cdef int add_length(self, const uint32_t* tokens, size_t length, bint share) except -1 nogil
    cdef int add_node(self, size_t start, size_t length) except -1 nogil
    cdef int reserve(self, size_t nodes) except -1 nogil


cdef inline uint32_t first_of_length(Trie trie, size_t length) noexcept nogil:
    return trie.firsts.data[min(length, trie.firsts.size - 1)]


cdef inline const uint32_t* row_at(Trie trie, size_t position) noexcept nogil:
    return trie.nodes + trie.rows[position]


cdef inline size_t longest_at(Trie trie, size_t position) noexcept nogil:
    return trie.rows[position + 1] - trie.rows[position] - 1


cdef inline uint32_t prefix_link(Trie trie, uint32_t node) noexcept nogil:
    return row_at(trie, trie.starts.data[node])[trie.lengths.data[node] - 1]


cdef inline uint32_t suffix_link(Trie trie, uint32_t node) noexcept nogil:
    return row_at(trie, trie.starts.data[node] + 1)[trie.lengths.data[node] - 1]
