"""Finds a phrase with no structure at hand, in one Knuth-Morris-Pratt pass over the records.

The pass runs backwards. A match then completes in the record where it starts, and a record's link
says where its sequence goes on.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from motifd.kernels.memory cimport data_of

import numpy as np


ctypedef struct Phrase:
    const uint32_t* tokens  # last first
    const uint32_t* fallbacks  # how many tokens stay matched when the one after n matched fails
    uint32_t length


ctypedef struct Progress:  # through one sequence; all zero at its end
    uint32_t matched
    uint32_t blocked  # tokens to pass before a match no longer overlaps the last that counted
    bint found


ctypedef struct Counts:
    int64_t sequences
    int64_t disjoint


def scan(delta, phrase, *, occurrences):
    backwards = np.ascontiguousarray(phrase[::-1])
    fallbacks = np.zeros(len(phrase) + 1, np.uint32)
    holders = np.zeros(len(delta.lengths), np.bool_)
    handed_on = np.zeros(len(holders) * sizeof(Progress), np.uint8)  # touched only through links
    cdef Phrase sought = Phrase(<uint32_t*>data_of(backwards, 4), NULL, len(phrase))
    cdef const uint32_t* links = <uint32_t*>data_of(delta.links, 4)
    cdef const uint32_t* lengths = <uint32_t*>data_of(delta.lengths, 4)
    cdef const uint32_t* tokens = <uint32_t*>data_of(delta.tokens, 4) + <size_t>len(delta.tokens)
    cdef uint8_t* holds = <uint8_t*>data_of(holders, 1)
    cdef Progress* progress = <Progress*>data_of(handed_on, 1)
    cdef Progress state
    cdef Counts counts = Counts(0, 0)
    cdef int64_t record, records = len(holders) if len(phrase) else 0
    fill_fallbacks(&sought, <uint32_t*>data_of(fallbacks, 4))
    with nogil:
        for record in range(records - 1, -1, -1):
            state = progress[record]
            tokens -= lengths[record]
            holds[record] = pass_record(&sought, tokens, lengths[record], &state, &counts)
            if 0 < links[record] <= record:
                progress[record - links[record]] = state
    support = counts.disjoint if occurrences else counts.sequences
    return support, counts.disjoint, np.flatnonzero(holders)


cdef inline uint32_t step(const Phrase* phrase, uint32_t matched, uint32_t token) noexcept nogil:
    while matched and phrase.tokens[matched] != token:
        matched = phrase.fallbacks[matched]
    return matched + (phrase.tokens[matched] == token)


cdef void fill_fallbacks(Phrase* phrase, uint32_t* fallbacks) noexcept nogil:
    cdef uint32_t n
    phrase.fallbacks = fallbacks
    for n in range(1, phrase.length):
        fallbacks[n + 1] = step(phrase, fallbacks[n], phrase.tokens[n])


cdef inline bint pass_record(
    const Phrase* phrase, const uint32_t* tokens, int64_t length, Progress* state, Counts* counts
) noexcept nogil:
    """Whether an occurrence starts in the record."""
    cdef int64_t position, free_from = length - state.blocked - 1
    cdef uint32_t matched = state.matched
    cdef bint holds = False
    for position in range(length - 1, -1, -1):
        if not matched and tokens[position] != phrase.tokens[0]:
            continue
        matched = step(phrase, matched, tokens[position])
        if matched == phrase.length:
            matched, holds = phrase.fallbacks[matched], True
            if position <= free_from:
                counts.disjoint += 1
                free_from = position - phrase.length
    counts.sequences += holds and not state.found
    state[0] = Progress(matched, max(0, -1 - free_from), holds or state.found)
    return holds
