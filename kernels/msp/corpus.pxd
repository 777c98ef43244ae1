cimport cython
from libc.stdint cimport uint32_t

from motifd.kernels.memory cimport UInt32Vector
from motifd.kernels.msp.layout cimport RecordVector, SequenceVector, Touch, TouchVector
from motifd.kernels.msp.storage cimport Storage


ctypedef struct Batch:  # the new records of a Delta
    size_t count
    const uint32_t* links
    const uint32_t* lengths
    const uint32_t* tokens


@cython.final
cdef class Corpus(Storage):
    cdef bint linked
    cdef UInt32Vector text  # a token once written stays until the corpus is compacted
    cdef UInt32Vector owners  # the sequence of each position
    cdef SequenceVector sequences
    cdef RecordVector records
    cdef UInt32Vector distinct  # not linked: a hash table of the sequences, by their tokens
    cdef TouchVector touches  # what the last `apply` did
    cdef size_t first_record  # those before it have expired
    cdef size_t alphabet  # more than any token
    cdef size_t stored  # tokens in the window, counting equal sequences once
    cdef size_t total  # tokens in the window
    cdef size_t garbage  # dead positions and records

    cdef int apply(self, delta) except -1
    cdef Corpus compacted(self)

    cdef int _admit(self, size_t expired, Batch* batch, size_t tokens) except -1
    cdef Touch* _touch(self, uint32_t sequence) except NULL nogil
    cdef int _expire(self, size_t count) except -1 nogil
    cdef int _add_whole(self, Batch* batch) except -1 nogil
    cdef size_t _slot_of(self, const uint32_t* tokens, size_t length, uint32_t hash) noexcept nogil
    cdef int _index_sequences(self) except -1 nogil
    cdef int _add_linked(self, Batch* batch) except -1 nogil
    cdef int _make_room(self, uint32_t sequence, size_t extra) except -1 nogil
    cdef int _allot(self, uint32_t sequence, size_t room) except -1 nogil
    cdef void _write(self, uint32_t sequence, const uint32_t* tokens, size_t count) noexcept nogil
    cdef int _take_window(self, Corpus old) except -1 nogil


cdef inline size_t window_records(Corpus corpus) noexcept nogil:
    return corpus.records.size - corpus.first_record
