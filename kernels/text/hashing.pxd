"""The hash of a text. Published ids are made from it, so it must never change."""

from libc.stdint cimport uint8_t, uint64_t

from motifd.kernels.memory cimport mix

cdef enum:
    SLACK = 8  # Text is read eight bytes at a time, so this many past its end must be readable.


cdef inline uint64_t load_block(const uint8_t* at) noexcept nogil:
    """Eight bytes, little-endian on every machine. Compilers make this one load."""
    return (
        <uint64_t>at[0] | <uint64_t>at[1] << 8 | <uint64_t>at[2] << 16 | <uint64_t>at[3] << 24
        | <uint64_t>at[4] << 32 | <uint64_t>at[5] << 40 | <uint64_t>at[6] << 48
        | <uint64_t>at[7] << 56
    )


cdef inline uint64_t seed_for(size_t length) noexcept nogil:
    return (<uint64_t>length + 1) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t hash_bytes(const uint8_t* text, size_t length) noexcept nogil:
    """Texts of one length, if it is at most eight bytes, never share a hash."""
    cdef uint64_t state = seed_for(length)
    while length > 8:
        state = mix(state ^ load_block(text))
        text += 8
        length -= 8
    # Two half shifts, because one by 64 bits is undefined.
    cdef uint64_t beyond = ~0ULL << 4 * length << 4 * length
    return mix(state ^ (load_block(text) & ~beyond))
