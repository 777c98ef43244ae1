"""A record's cues: each of its words, each pair of neighbouring words, and all of them together.

Whatever pattern is new, surges or stops, one of these does too. Unlike maximal patterns, they do
not come and go with the threshold, and their number is linear in the record's length.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t

cdef enum:
    HEAD = 48  # of a long record, only the first and the last tokens are watched
    TAIL = 16
    MOST_CUES = 2 * (HEAD + TAIL) + 2

cdef enum Role:
    WORD
    PAIR  # of the words before and after it in the outline
    WHOLE


# The cues in order: [context, pair,] word, pair, word, ... word [, whole].
ctypedef struct Outline:
    size_t count
    size_t own  # the first cue that is the record's own: 1 if there is a context, else 0
    uint64_t keys[MOST_CUES]
    uint8_t roles[MOST_CUES]
    int64_t places[MOST_CUES]  # of each word among the record's tokens; -1 for the context


cdef void outline_record(
    Outline* outline, const uint64_t* keys, int64_t count, uint64_t context
) noexcept nogil
cdef tuple telling_span(const Outline* outline, const uint8_t* involved)


cdef inline bint is_bridge(const Outline* outline, size_t i) noexcept nogil:
    """Whether a cue is the pair that joins the record to the one before it in its sequence."""
    return i == 1 and outline.own
