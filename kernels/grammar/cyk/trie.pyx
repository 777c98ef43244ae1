"""Builds the trie. See trie.pxd."""

cimport cython
from libc.stdlib cimport free

from motifd.kernels.grammar.maps cimport pair, set_default
from motifd.kernels.memory cimport (
    allocate, allocate_zeroed, push_uint32, reserve_bytes, reserve_uint32
)

from motifd.kernels.grammar import limits

cdef size_t MOST_NODES = limits.TRIE_NODES


class TooLarge(Exception):
    """The general engine would need more memory or time than its limits allow."""


class TrieTooLarge(TooLarge):
    """The sequences have too many substrings, whatever is looked for in them."""


@cython.final
cdef class Trie:
    def __init__(self, Corpus corpus, size_t span, Watch watch, bint share):
        """Without `share`, each occurrence is a node of its own, as in plain CYK."""
        self.lay_out(corpus, span)
        with nogil:
            push_uint32(&self.firsts, 0)
            self.reserve(1)
            self.add_node(0, 0)
            self.repeated.data[0] = True
            push_uint32(&self.firsts, 1)
            while self.growing.size:
                self.add_length(corpus.tokens, self.firsts.size - 1, share)
                push_uint32(&self.firsts, self.starts.size)
                if self.growing.size > 1024 or self.firsts.size % 64 == 0:
                    watch.check()
        self.size = self.starts.size

    def __dealloc__(self):
        free(self.starts.data)
        free(self.lengths.data)
        free(self.rows)
        free(self.nodes)
        free(self.firsts.data)
        free(self.edges.slots)
        free(self.repeated.data)
        free(self.growing.data)

    cdef int lay_out(self, Corpus corpus, size_t span) except -1:
        cdef size_t sequence, position, stop, total = 0
        self.rows = <uint32_t*>allocate(corpus.size + 1, 4)
        for sequence in range(corpus.count):
            stop = corpus.starts[sequence + 1]
            for position in range(<size_t>corpus.starts[sequence], stop):
                self.rows[position] = total
                push_uint32(&self.growing, position)
                total += 1 + min(span, stop - position)
        if total > limits.SUBSTRINGS:
            raise TrieTooLarge(f"{limits.SUBSTRINGS:,} substrings")
        self.rows[corpus.size] = total
        self.nodes = <uint32_t*>allocate_zeroed(total + 1, 4)
        return 0

    cdef int add_length(self, const uint32_t* tokens, size_t length, bint share) except -1 nogil:
        cdef uint32_t* row
        cdef uint32_t position, node
        cdef size_t index, kept = 0
        self.reserve(self.growing.size)
        for index in range(self.growing.size):
            position = self.growing.data[index]
            row = self.nodes + self.rows[position]
            node = self.starts.size
            if share and self.repeated.data[row[length - 1]]:  # or it has just this one child
                node = set_default(
                    &self.edges, pair(row[length - 1], tokens[position + length - 1]), node
                )
            if node == self.starts.size:
                self.add_node(position, length)
            else:
                self.repeated.data[node] = True
            row[length] = node
            self.growing.data[kept] = position
            kept += length < longest_at(self, position)
        self.growing.size = kept
        free(self.edges.slots)
        self.edges.slots, self.edges.size, self.edges.capacity = NULL, 0, 0
        return 0

    cdef inline int add_node(self, size_t start, size_t length) except -1 nogil:
        if self.starts.size == MOST_NODES:
            with gil:
                raise TrieTooLarge(f"{MOST_NODES:,} distinct substrings")
        self.starts.data[self.starts.size] = start
        self.lengths.data[self.starts.size] = length
        self.repeated.data[self.starts.size] = False
        self.starts.size = self.lengths.size = self.repeated.size = self.starts.size + 1
        return 0

    cdef int reserve(self, size_t nodes) except -1 nogil:
        reserve_uint32(&self.starts, nodes)
        reserve_uint32(&self.lengths, nodes)
        return reserve_bytes(&self.repeated, nodes)
