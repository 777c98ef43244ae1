"""Sorting and hashing of 32-bit words."""

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from motifd.kernels.memory cimport allocate, mix


cdef inline int sort_words(uint32_t* words, size_t count) except -1 nogil:
    cdef uint32_t* spare
    cdef size_t i, j
    cdef uint32_t word
    if count > 64:
        spare = <uint32_t*>allocate(count, 4)
        _sort_by_byte(words, spare, count, 0)
        _sort_by_byte(spare, words, count, 8)
        _sort_by_byte(words, spare, count, 16)
        _sort_by_byte(spare, words, count, 24)
        free(spare)
        return 0
    for i in range(1, count):
        word, j = words[i], i
        while j and words[j - 1] > word:
            words[j] = words[j - 1]
            j -= 1
        words[j] = word
    return 0


cdef inline void _sort_by_byte(
    const uint32_t* source, uint32_t* target, size_t count, int shift
) noexcept nogil:
    cdef uint32_t starts[257]
    cdef uint32_t byte
    cdef size_t i
    memset(starts, 0, sizeof(starts))
    for i in range(count):
        starts[(source[i] >> shift & 255) + 1] += 1
    for i in range(255):
        starts[i + 1] += starts[i]
    for i in range(count):
        byte = source[i] >> shift & 255
        target[starts[byte]] = source[i]
        starts[byte] += 1


cdef inline uint64_t hash_pair(uint32_t first, uint32_t second) noexcept nogil:
    return mix(<uint64_t>first << 32 | second)


cdef inline uint64_t hash_words(const uint32_t* words, size_t count) noexcept nogil:
    cdef uint64_t state = count
    cdef size_t i
    for i in range(count):
        state = ((state << 23 | state >> 41) ^ words[i]) * 0x9E3779B97F4A7C15ULL
    return mix(state)


cdef inline size_t home_slot(uint32_t hash, size_t slots) noexcept nogil:
    """Where probing starts in a table of any size."""
    return <uint64_t>hash * slots >> 32


cdef inline size_t next_slot(size_t slot, size_t slots) noexcept nogil:
    return slot + 1 if slot + 1 < slots else 0
