from libc.stdint cimport uint8_t, uint16_t, uint32_t

from motifd.kernels.memory cimport ByteVector, UInt32Vector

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
cdef Text view(str text) noexcept
cdef int cut_text(Text text, Cut cut, Pieces* pieces) except -1 nogil
cdef Part part_in_words(uint32_t code) noexcept nogil


cdef inline uint32_t code_at(Text text, size_t index) noexcept nogil:
    if text.width <= 1:
        return (<const uint8_t*>text.data)[index]
    if text.width == 2:
        return (<const uint16_t*>text.data)[index]
    return (<const uint32_t*>text.data)[index]


cdef inline Text between(Text text, size_t start, size_t end) noexcept nogil:
    return Text(<const uint8_t*>text.data + start * max(text.width, 1), end - start, text.width)


cdef inline void clear(Pieces* pieces) noexcept nogil:
    pieces.text.size = pieces.ends.size = 0
