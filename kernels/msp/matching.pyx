"""Compares long stretches of the text, and remembers the answers.

Inside a duplicated passage or a periodic one, nearly the same comparison is asked for at every
position, always between two places the same distance apart. Remembering it makes that linear.
"""

cimport cython
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp

from motifd.kernels.memory cimport allocate_zeroed
from motifd.kernels.msp.words cimport hash_pair, home_slot


@cython.final
cdef class Matcher:
    def __init__(self, Corpus corpus):
        self.corpus = corpus

    def __dealloc__(self):
        free(self.known)

    cdef uint32_t match_far(
        self, uint32_t first, uint32_t second, uint32_t matched, uint32_t limit
    ) except? 0 nogil:
        """The same as `match_near`, in about the time of one block."""
        cdef const uint32_t* text = self.corpus.text.data
        cdef uint32_t high = max(first, second), distance = high - min(first, second)
        cdef uint32_t floor = high - limit, at = high - matched, start, reached, skipped
        cdef Match* known
        if not distance:
            return limit
        if self.slots * BLOCK < 2 * self.corpus.text.size:
            known = <Match*>allocate_zeroed(4 * self.corpus.text.size // BLOCK + 1, sizeof(Match))
            free(self.known)
            self.known, self.slots = known, 4 * self.corpus.text.size // BLOCK + 1

        # The checkpoint above may know already, and then no distant text need be fetched.
        at = max(min(at, self._skip(at - at % BLOCK + BLOCK, distance)), floor)
        start = at - at % BLOCK
        at = compare_down(text, distance, at, max(start, floor))
        while at > floor and at <= start and at % BLOCK == 0:
            self.blocks += 1
            reached = skipped = self._skip(at, distance)
            if skipped == at:
                reached = compare_down(text, distance, at, max(at - BLOCK, floor))
            elif skipped > floor:
                reached = compare_down(
                    text, distance, skipped, max(skipped - skipped % BLOCK, floor)
                )
            if reached == at:
                break
            at = reached

        while start > max(at, floor):  # note the answer at each checkpoint that was visited
            skipped = min(self._skip(start, distance), start - 1)
            self._entry(start, distance)[0] = Match(start, distance, at)
            start = skipped - skipped % BLOCK
        return high - max(at, floor)

    cdef Match* _entry(self, uint32_t checkpoint, uint32_t distance) noexcept nogil:
        return &self.known[home_slot(hash_pair(checkpoint, distance), self.slots)]

    cdef uint32_t _skip(self, uint32_t checkpoint, uint32_t distance) noexcept nogil:
        """How far down from a checkpoint the text is known to match."""
        cdef Match* entry = self._entry(checkpoint, distance)
        if entry.checkpoint == checkpoint and entry.distance == distance:
            return entry.low
        return checkpoint


cdef inline uint32_t compare_down(
    const uint32_t* text, uint32_t distance, uint32_t at, uint32_t stop
) noexcept nogil:
    """The highest mismatch in (stop, at], or `stop` if there is none."""
    if memcmp(text + stop + 1, text + stop + 1 - distance, 4 * (at - stop)) == 0:
        return stop
    return at - match_near(text, at, at - distance, 0, at - stop)
