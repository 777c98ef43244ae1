"""See sieve.pxd. A live miner uses it to mine a new branch on a small part of the window."""

from libc.stdlib cimport free

from motifd.kernels.memory cimport allocate, allocate_zeroed, data_of, from_array


cdef class Sieve:
    def __init__(self, tokens, ends, counts, bint adjacent):
        """`counts` says how often each token is in the window."""
        cdef const int64_t* stops = <const int64_t*>data_of(ends, 8)
        cdef const int64_t* frequency = <const int64_t*>data_of(counts, 8)
        cdef int64_t at, rarest, start = 0
        cdef size_t index
        self.tokens = <uint32_t*>from_array(tokens, 4)
        self.anchors = <Anchor*>allocate(len(ends), sizeof(Anchor))
        self.first = <uint32_t*>allocate_zeroed(len(counts), sizeof(uint32_t))
        self.adjacent = adjacent
        for index in range(<size_t>len(ends)):
            if stops[index] == start:
                self.passes_all = True
                return
            rarest = start
            for at in range(start, stops[index]):
                if frequency[self.tokens[at]] < frequency[self.tokens[rarest]]:
                    rarest = at
            self.anchors[index] = Anchor(
                start, stops[index] - start, rarest - start, self.first[self.tokens[rarest]]
            )
            self.first[self.tokens[rarest]] = index + 1
            self.farthest = max(self.farthest, <size_t>(rarest - start))
            start = stops[index]

    def __dealloc__(self):
        free(self.tokens)
        free(self.anchors)
        free(self.first)

    cdef size_t useless(self, const uint32_t* tokens, size_t length) noexcept nogil:
        cdef const uint32_t* first = self.first
        cdef size_t at
        if self.passes_all:
            return 0
        for at in range(length):
            if first[tokens[at]]:
                if not self.adjacent:
                    return 0
                if _has_run(self, tokens, length, at):
                    return at - min(at, self.farthest)
        return length


cdef inline bint _has_run(
    Sieve sieve, const uint32_t* tokens, size_t length, size_t at
) noexcept nogil:
    """Whether any pattern that is filed under tokens[at] lies there."""
    cdef uint32_t same, link = sieve.first[tokens[at]]
    cdef const Anchor* anchor
    while link:
        anchor = &sieve.anchors[link - 1]
        link = anchor.next
        if anchor.offset <= at and at - anchor.offset + anchor.length <= length:
            same = 0
            while tokens[at - anchor.offset + same] == sieve.tokens[anchor.start + same]:
                same += 1
                if same == anchor.length:
                    return True
    return False
