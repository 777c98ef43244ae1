"""The distinct substrings of a corpus, up to a length.

Node 0 is the empty string, and a node comes after all its substrings. Each node points at one of
its occurrences, and each position has a row of the nodes that start there. So the prefix and
suffix links, and any other part of a node, are one look-up away.
"""

from libc.stdint cimport uint32_t

from motifd.kernels.grammar.engine cimport Corpus, Watch
from motifd.kernels.grammar.maps cimport Map
from motifd.kernels.memory cimport UInt32Vector


cdef class Trie:
    cdef readonly size_t size
    cdef UInt32Vector starts   # by node: where in the corpus it occurs
    cdef UInt32Vector lengths  # by node
    cdef uint32_t* rows        # by position: where its row starts in `nodes`
    cdef uint32_t* nodes       # the substring at position p of length n is nodes[rows[p] + n]
    cdef Map edges             # (node, token) to node; kept only while building

    cdef int lay_out(self, Corpus corpus, size_t span) except -1
    cdef int insert(self, const uint32_t* tokens, size_t position, bint share) except -1 nogil


cdef inline const uint32_t* row_at(Trie trie, size_t position) noexcept nogil:
    return trie.nodes + trie.rows[position]


cdef inline size_t longest_at(Trie trie, size_t position) noexcept nogil:
    return trie.rows[position + 1] - trie.rows[position] - 1


cdef inline uint32_t prefix_link(Trie trie, uint32_t node) noexcept nogil:
    return row_at(trie, trie.starts.data[node])[trie.lengths.data[node] - 1]


cdef inline uint32_t suffix_link(Trie trie, uint32_t node) noexcept nogil:
    return row_at(trie, trie.starts.data[node] + 1)[trie.lengths.data[node] - 1]
