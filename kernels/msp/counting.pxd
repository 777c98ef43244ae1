cimport cython
from libc.stdint cimport int64_t, uint32_t

from motifd.kernels.memory cimport UInt32Vector
from motifd.kernels.msp.corpus cimport Corpus
from motifd.kernels.msp.layout cimport Mark, MarkVector, Occurrence, Sequence, Tally, Touch
from motifd.kernels.msp.storage cimport Storage
from motifd.kernels.msp.tree cimport Tree


@cython.final
cdef class Counter(Storage):
    cdef Tree tree
    cdef bint occurrences
    cdef MarkVector marks  # a hash table, by holder and sequence
    cdef size_t mark_count
    cdef size_t threshold
    cdef UInt32Vector risen  # cells that have reached the threshold during this update
    cdef UInt32Vector near  # has every cell with a support of `floor` or more
    cdef size_t floor  # NEVER until the threshold first falls
    cdef size_t tidy_size  # of `near`, when it last had no stale entries
    cdef size_t scanned  # positions looked at while recounting overlaps

    cdef int count(
        self, uint32_t sequence, const Sequence* state, uint32_t start, uint32_t stop, int64_t gain
    ) except -1 nogil
    cdef int recount(
        self, uint32_t holder, const Occurrence* found, size_t count, uint32_t length
    ) except -1 nogil
    cdef int expire(self, const Touch* touch) except -1 nogil
    cdef int size_marks(self, size_t size) except -1 nogil
    cdef int lower_threshold(self) except -1 nogil
    cdef int tidy(self) except -1 nogil

    cdef Tally* _tally(self, uint32_t holder) noexcept nogil
    cdef int _adjust(self, uint32_t holder, int64_t change) except -1 nogil
    cdef int _picks(
        self,
        uint32_t holder,
        uint32_t length,
        uint32_t position,
        uint32_t sequence,
        const Sequence* state,
    ) except -1 nogil
    cdef bint _always_counts(self, uint32_t position, uint32_t length) noexcept nogil
    cdef Mark* _mark(self, uint32_t holder, uint32_t sequence) except NULL nogil
    cdef bint _note(
        self, Mark* mark, const Sequence* state, uint32_t position, uint32_t length
    ) noexcept nogil
    cdef int _expire_for(
        self, uint32_t holder, uint32_t length, uint32_t position, const Touch* touch
    ) except -1 nogil
    cdef int64_t _pick_again(
        self, Mark* mark, const Sequence* state, uint32_t lost, uint32_t first, uint32_t length
    ) noexcept nogil
    cdef uint32_t _next_occurrence(
        self, uint32_t holder, uint32_t start, uint32_t stop
    ) noexcept nogil


cdef inline uint32_t cell_holder(uint32_t cell) noexcept nogil:
    return 2 * cell


cdef inline uint32_t leaf_holder(uint32_t node) noexcept nogil:
    return 2 * node + 1


cdef inline bint counts(
    bint occurrences, uint32_t pick, uint32_t position, uint32_t front, uint32_t length
) noexcept nogil:
    """Whether an occurrence adds to a support, given the last one before it that did.

    This is the whole difference between DIMASP-D, where it must start after that one ends, and
    DIMASP-C, where its sequence must.
    """
    return pick < (position + 1 - length if occurrences else front)


cdef inline uint32_t support_of(
    const Occurrence* found,
    size_t count,
    uint32_t length,
    bint occurrences,
    uint32_t least_key,
    uint32_t enough,
) noexcept nogil:
    """The support of the `length` tokens that end at rising positions, or `enough` if higher.

    It leaves out positions too near their sequence's front, and those with too low a key.
    """
    cdef uint32_t support = 0, pick = 0
    cdef size_t i
    for i in range(count):
        if found[i].key >= least_key and found[i].position + 1 - found[i].front >= length:
            if counts(occurrences, pick, found[i].position, found[i].front, length):
                pick = found[i].position
                support += found[i].weight
                if support >= enough:
                    return enough
    return support


cdef inline Occurrence occurrence_at(Corpus corpus, uint32_t position) noexcept nogil:
    cdef Sequence* sequence = &corpus.sequences.data[corpus.owners.data[position]]
    return Occurrence(position, sequence.front, sequence.weight, 0)
