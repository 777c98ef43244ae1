from libc.stdint cimport uint32_t

from motifd.kernels.memory cimport UInt32Vector
from motifd.kernels.text.characters cimport Cut, Pieces, Text
from motifd.kernels.text.vocabulary cimport Vocabulary


cdef class Batch:
    cdef list held              # the strings that `texts` points into
    cdef Text* texts
    cdef size_t count
    cdef Pieces pieces          # of the text in hand
    cdef UInt32Vector tokens
    cdef object length_array
    cdef uint32_t* lengths

    cdef tuple result(self)


cdef class Encoder:
    cdef Cut cut
    cdef readonly Vocabulary vocabulary
    cdef Vocabulary stop_words

    cdef str prepare(self, str text)
    cdef int split(self, Text text, Pieces* pieces) except -1 nogil

    cdef Batch batch(self, object texts)
    cdef int number(
        self, Pieces* pieces, Vocabulary vocabulary, UInt32Vector* tokens
    ) except -1 nogil
