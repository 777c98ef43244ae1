"""Finding the regular cues that are overdue, and making one incident of those that go together."""

from libc.stdint cimport int64_t, uint64_t

from motifd.kernels.alerts.watch cimport Watch

cdef enum:
    EXAMPLE_TOKENS = 64


cdef int keep_example(
    Watch watch, const uint64_t* keys, int64_t count, uint64_t context
) except -1 nogil
cdef int sweep(Watch watch) except -1 nogil
