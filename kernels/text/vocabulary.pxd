from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from motifd.kernels.memory cimport ByteVector, Int64Vector, UInt32Vector

cdef enum:
    UNKNOWN = -1

ctypedef struct Entry:
    uint64_t hash
    uint64_t start      # of its UTF-8 text in `Vocabulary.text`
    uint32_t length
    uint32_t local      # scratch for `spell`, and 0 outside it

# A copy of what a search needs, so that finding a short token touches one cache line.
ctypedef struct Slot:
    uint64_t hash
    uint32_t length
    uint32_t successor  # the token's id plus one; 0 in an empty slot


# Every id below `references.size` is either in use (it has references, a slot and its text)
# or in `spare`. Texts passed in must be followed by `hashing.SLACK` readable bytes.
cdef class Vocabulary:
    cdef Entry* entries
    cdef size_t entry_capacity
    cdef Int64Vector references
    cdef UInt32Vector spare
    cdef ByteVector text
    cdef size_t dead_bytes      # in `text`, left by freed tokens
    cdef Slot* slots            # linear probing, at most half full
    cdef size_t slot_mask
    cdef uint64_t salt          # odd and random, so that input cannot be aimed at one slot

    cdef int64_t add(self, const uint8_t* text, size_t length, uint64_t hash) except -1 nogil
    cdef int drop(self, uint32_t token) except -1 nogil
    cdef str name(self, uint32_t token)
    cdef const uint32_t* checked(self, object tokens) except? NULL

    cdef void place(self, uint32_t token) noexcept nogil
    cdef void displace(self, uint32_t token) noexcept nogil
    cdef int index(self, size_t tokens) except -1 nogil
    cdef int compact(self) except -1 nogil


cdef inline size_t home(Vocabulary vocabulary, uint64_t hash) noexcept nogil:
    return (hash * vocabulary.salt >> 32) & vocabulary.slot_mask


cdef inline int64_t find(
    Vocabulary vocabulary, const uint8_t* text, size_t length, uint64_t hash
) noexcept nogil:
    """The id of a text, or UNKNOWN."""
    cdef size_t at = home(vocabulary, hash)
    cdef Slot* slot = &vocabulary.slots[at]
    while slot.successor:
        if slot.hash == hash and slot.length == length and (
            length <= 8
            or memcmp(
                vocabulary.text.data + vocabulary.entries[slot.successor - 1].start, text, length
            ) == 0
        ):
            return slot.successor - 1
        at = (at + 1) & vocabulary.slot_mask
        slot = &vocabulary.slots[at]
    return UNKNOWN


cdef dict nest(str prefix, dict snapshot)
cdef dict unnest(str prefix, dict snapshot)
