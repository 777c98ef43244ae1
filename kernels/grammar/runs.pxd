"""A set of token runs, each stored once and numbered from 0. A zeroed one is empty."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

from motifd.kernels.grammar.maps cimport Map, look_up, set_default
from motifd.kernels.memory cimport Int64Vector, UInt32Vector, push_int64, reserve_uint32


ctypedef struct Runs:
    UInt32Vector tokens
    Int64Vector ends
    Map numbers  # by hash, plus 1. Runs whose hashes collide take the keys that follow


cdef inline int64_t start_of(const int64_t* ends, size_t run) noexcept nogil:
    return ends[run - 1] if run else 0


cdef inline int64_t find_run(
    const Runs* runs, const uint32_t* tokens, size_t length, uint64_t* key
) noexcept nogil:
    """The run's number, or -1. Sets `key` to where it belongs."""
    cdef uint64_t value = length
    cdef uint32_t found
    cdef int64_t start
    cdef size_t at
    for at in range(length):
        value = ((value << 23 | value >> 41) ^ tokens[at]) * 0x9E3779B97F4A7C15ULL
    while True:
        key[0] = value
        found = look_up(&runs.numbers, value)
        if not found:
            return -1
        start = start_of(runs.ends.data, found - 1)
        if runs.ends.data[found - 1] - start == <int64_t>length:
            if memcmp(runs.tokens.data + start, tokens, 4 * length) == 0:
                return found - 1
        value += 1


cdef inline int64_t add_run(Runs* runs, const uint32_t* tokens, size_t length) except -1 nogil:
    """The run's number, old or new."""
    cdef uint64_t key
    cdef int64_t found = find_run(runs, tokens, length, &key)
    if found >= 0:
        return found
    reserve_uint32(&runs.tokens, length)
    memcpy(runs.tokens.data + runs.tokens.size, tokens, 4 * length)
    runs.tokens.size += length
    push_int64(&runs.ends, runs.tokens.size)
    return set_default(&runs.numbers, key, runs.ends.size) - 1


cdef inline void free_runs(Runs* runs) noexcept nogil:
    free(runs.tokens.data)
    free(runs.ends.data)
    free(runs.numbers.slots)
