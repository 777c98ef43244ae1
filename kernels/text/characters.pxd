from libc.stdint cimport uint8_t, uint32_t

from motifd.kernels.memory cimport (
    ByteVector, UInt32Vector, reserve_bytes, reserve_uint32
)
from motifd.kernels.text.hashing cimport SLACK

# The ways to cut text that look at one character at a time.
cdef enum Cut:
    WORDS
    SPLIT
    CHARS
    BRACKETS
    WHOLE

# What a character does under a cut.
cdef enum Part:
    GAP     # separates tokens
    JOIN    # makes a token with its neighbours
    ALONE   # is a token

# The inside of a str, which can be read without the GIL while the str is held.
ctypedef struct Text:
    const void* data
    size_t length
    int width       # bytes for each character, or 0 for ASCII

# One record's tokens as UTF-8, end to end. Token i is text[ends[i - 1]:ends[i]].
ctypedef struct Pieces:
    ByteVector text
    UInt32Vector ends


cdef str ready_to_cut(str text, Cut cut)
cdef str fold(str text)
cdef Text view(str text) noexcept
cdef int cut_text(Text text, Cut cut, Pieces* pieces) except -1 nogil
cdef Part part_in_words(uint32_t code) noexcept nogil


cdef inline int reset(Pieces* pieces, size_t size, size_t count) except -1 nogil:
    """Empty `pieces`, with room for `count` tokens of `size` bytes in all."""
    pieces.text.size = pieces.ends.size = 0
    reserve_bytes(&pieces.text, size + SLACK)
    return reserve_uint32(&pieces.ends, count + 1)
