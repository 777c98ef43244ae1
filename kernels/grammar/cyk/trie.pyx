"""Builds the trie. See trie.pxd."""

from libc.stdlib cimport free

from motifd.kernels.grammar.maps cimport pair, set_default
from motifd.kernels.memory cimport allocate, push_uint32

from motifd.kernels.grammar import limits

cdef size_t MOST_NODES = limits.TRIE_NODES


class TooLarge(Exception):
    """The general engine would need more memory or time than its limits allow."""


cdef class Trie:
    def __init__(self, Corpus corpus, size_t span, Watch watch, bint share):
        """Without `share`, each occurrence is a node of its own, as in plain CYK."""
        cdef size_t position, work = 0
        self.lay_out(corpus, span)
        push_uint32(&self.starts, 0)
        push_uint32(&self.lengths, 0)
        with nogil:
            for position in reversed(range(corpus.size)):  # so that suffixes come first
                self.insert(corpus.tokens, position, share)
                work += longest_at(self, position)
                if work > 1 << 18:
                    work = 0
                    watch.check()
        self.size = self.starts.size
        free(self.edges.slots)
        self.edges.slots = NULL

    def __dealloc__(self):
        free(self.starts.data)
        free(self.lengths.data)
        free(self.rows)
        free(self.nodes)
        free(self.edges.slots)

    cdef int lay_out(self, Corpus corpus, size_t span) except -1:
        cdef size_t sequence, position, stop, total = 0
        self.rows = <uint32_t*>allocate(corpus.size + 1, 4)
        for sequence in range(corpus.count):
            stop = corpus.starts[sequence + 1]
            for position in range(<size_t>corpus.starts[sequence], stop):
                self.rows[position] = total
                total += 1 + min(span, stop - position)
        if total > limits.SUBSTRINGS:
            raise TooLarge(f"{limits.SUBSTRINGS:,} substrings")
        self.rows[corpus.size] = total
        self.nodes = <uint32_t*>allocate(total + 1, 4)
        self.nodes[total] = 0
        return 0

    cdef int insert(self, const uint32_t* tokens, size_t position, bint share) except -1 nogil:
        cdef uint32_t* row = self.nodes + self.rows[position]
        cdef uint32_t node
        cdef size_t length
        if self.starts.size > MOST_NODES:
            with gil:
                raise TooLarge(f"{MOST_NODES:,} distinct substrings")
        row[0] = 0
        for length in range(1, longest_at(self, position) + 1):
            node = self.starts.size
            if share:
                node = set_default(
                    &self.edges, pair(row[length - 1], tokens[position + length - 1]), node
                )
            if node == self.starts.size:
                push_uint32(&self.starts, position)
                push_uint32(&self.lengths, length)
            row[length] = node
        return 0
