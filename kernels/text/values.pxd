from libc.stdint cimport uint32_t

from motifd.kernels.memory cimport ByteVector
from motifd.kernels.text.characters cimport Text
from motifd.kernels.text.shadow cimport At

# The built-in kinds of value, in the order of `PLACEHOLDERS`. A user's masks follow them.
cdef enum:
    NUMBER
    IDENTIFIER
    IP
    MAC
    EMAIL
    TIME
    PATH
    URL

ctypedef struct Value:
    uint32_t start      # in characters
    uint32_t end
    uint32_t kind


cdef class ValueFinder:
    cdef Value* values          # of the last line, in order and without overlaps
    cdef size_t count
    cdef size_t capacity
    cdef bint finds_paths
    cdef list placeholders      # the strings that `names` points into
    cdef Text* names            # by kind
    cdef size_t kinds
    cdef Text text              # the line in hand
    cdef ByteVector shadow
    cdef At line                # the shadow's first character
    cdef At floor               # the end of the last value
    cdef At first_word

    cdef int scan(self, Text text) except -1 nogil

    cdef int cast_shadow(self, Text text) except -1 nogil
    cdef At take(self, At start, At end, uint32_t kind) except NULL nogil
    cdef At at_digit(self, At digit) except NULL nogil
    cdef At at_number(self, At start) except NULL nogil
    cdef At at_mixed_word(self, At start, At digit) except NULL nogil
    cdef At at_placeholder(self, At bracket) except NULL nogil
    cdef At at_email(self, At sign) except NULL nogil
    cdef At at_slash(self, At slash) except NULL nogil
