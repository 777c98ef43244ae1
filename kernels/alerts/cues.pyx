import numpy as np

from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp

from motifd.kernels.memory cimport allocate_zeroed, data_of, mix
from motifd.kernels.text.hashing cimport seed_for
from motifd.kernels.text.vocabulary cimport Entry, Vocabulary

cdef const char* CALENDAR = b"janfebmaraprmayjunjulaugsepoctnovdecmontuewedthufrisatsun"


def keys_of(Vocabulary vocabulary not None, tokens, bint mark_values):
    tokens = np.ascontiguousarray(tokens, np.uint32)
    cdef const uint32_t* ids = vocabulary.checked(tokens)
    cdef size_t i, place, count = len(tokens)
    keys = np.empty(count, np.uint64)
    cdef uint64_t* key = <uint64_t*>data_of(keys, 8)
    cdef const Entry* entry
    # Most tokens are common ones, so each place remembers the last token whose id fell on it.
    cdef size_t places = 1 << min(14, len(tokens).bit_length())
    cdef size_t* last = <size_t*>allocate_zeroed(places, sizeof(size_t))
    with nogil:
        for i in range(count):
            place = ids[i] & (places - 1)
            if i and ids[last[place]] == ids[i]:
                key[i] = key[last[place]]
                continue
            entry, last[place] = &vocabulary.entries[ids[i]], i
            key[i] = entry.hash | 3
            if mark_values:
                key[i] -= is_value(vocabulary.text.data + entry.start, entry.length)
    free(last)
    return keys


def pattern_id(hashes):
    cdef uint64_t token, state = mix(seed_for(len(hashes)))
    for token in hashes:
        state = mix(state + token)
    return state


cdef inline bint is_value(const uint8_t* text, size_t length) noexcept nogil:
    """Numbers, ids and parts of dates. Each has its day, and that is no news."""
    cdef size_t i, digits = 0
    for i in range(length):
        digits += c'0' <= text[i] <= c'9'
    if digits:
        return digits > 2 or c'0' <= text[0] <= c'9'
    if length == 3:
        for i in range(19):
            if text[0] | 32 == CALENDAR[3 * i] and memcmp(text + 1, CALENDAR + 3 * i + 1, 2) == 0:
                return True
    return False


cdef inline void append(Outline* outline, uint64_t key, Role role, int64_t place) noexcept nogil:
    outline.keys[outline.count] = key | 1
    outline.roles[outline.count] = role
    outline.places[outline.count] = place
    outline.count += 1


cdef void outline_record(
    Outline* outline, const uint64_t* keys, int64_t count, uint64_t context
) noexcept nogil:
    """Values are passed over, unless the record has nothing else."""
    cdef int64_t place, words = 0
    cdef uint64_t has_words = 0, whole = 0, previous = 0
    cdef int64_t i, watched = min(count, <int64_t>(HEAD + TAIL)), skipped = count - watched
    for i in range(watched):
        has_words |= keys[i + skipped * (i >= HEAD)] & 1
    outline.count = outline.own = 0
    if context and count and context & 1 == has_words:
        append(outline, context, WORD, -1)
        outline.own, previous = 1, context
    for i in range(watched):
        place = i + skipped * (i >= HEAD)
        if keys[place] & 1 == has_words:
            if previous:
                append(outline, mix(3 * previous + keys[place]), PAIR, place)
            append(outline, keys[place], WORD, place)
            previous, words = keys[place], words + 1
            whole = whole * 0x9E3779B97F4A7C15ULL + previous
    if words > 2:
        append(outline, mix(whole), WHOLE, 0)


cdef tuple telling_span(const Outline* outline, const uint8_t* involved):
    """The run of adjacent tokens that holds most of the involved cues."""
    cdef bint as_a_whole = outline.roles[outline.count - 1] == WHOLE and involved[outline.count - 1]
    cdef int64_t weight = 0, most = -1, start = 0
    cdef size_t i
    cdef bint joined
    best = None
    for i in range(0, outline.count, 2):
        joined = i > 0 and outline.places[i] == outline.places[i - 2] + 1
        if i == 2 and outline.own:  # the context is named only if it is the order that changed
            joined = joined and involved[1] and not (involved[0] or involved[2])
        elif joined:
            joined = as_a_whole or involved[i - 1]
        if not joined:
            start, weight = outline.places[i], 0
        weight += joined + 4 * involved[i]
        if i > 0 and involved[i - 1]:
            weight += 2 + 2 * joined
        if weight > most:
            most, best = weight, (start, outline.places[i] + 1)
    return best
