from libc.stdint cimport int64_t, uint32_t, uint64_t

from motifd.kernels.text.vocabulary cimport Vocabulary


cdef class LabelledVocabulary(Vocabulary):
    cdef dict label_of      # by token, as asked for
    cdef dict shown_as      # by token, where the label was taken and had to be numbered
    cdef dict token_of      # by the text that is shown
    cdef set respelled
    cdef size_t label_bytes

    cdef int64_t find_key(self, uint64_t key) noexcept
    cdef int64_t find_label(self, str label) except -2
    cdef int64_t acquire(self, uint64_t key, str label) except -1

    cdef int attach(self, uint32_t token, str label, str shown) except -1
    cdef int detach(self, uint32_t token) except -1
