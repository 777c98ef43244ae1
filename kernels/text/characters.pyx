"""Cuts text into tokens by the class of each character.

Python's Unicode database is asked about each code point once, in `ready_to_cut`, with the GIL held.
The answers are kept in a table, which is all that the cutting reads.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.string cimport memcpy

from motifd.kernels.memory cimport reserve_bytes, reserve_uint32
from motifd.kernels.text.hashing cimport SLACK

import unicodedata

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

# A code point's traits: its Part under each Cut in two bits, then these flags, then its lower case.
cdef enum:
    PART_BITS = 2
    PART_MASK = 3
    CONTEXTUAL = 1 << 8     # its lower case or normal form may depend on its neighbours
    MARK = 1 << 9
    LOWER_SHIFT = 10
    CODE_POINTS = 0x110000
    REPLACEMENT = 0xFFFD
    LONGEST_MARKS = 128
    LONGEST_TEXT = 1 << 28  # keeps the offsets of tokens within 32 bits

cdef uint32_t traits[CODE_POINTS]  # 0 until learnt; pages never touched cost no memory

# Han ideographs and kana, which are written without spaces between words.
UNSPACED_BLOCKS = (
    (0x3005, 0x3007),
    (0x3021, 0x3029),
    (0x3031, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x1AFF0, 0x1B16F),
    (0x20000, 0x3FFFF),
)


cdef Part word_part(str character) except *:
    cdef str category = unicodedata.category(character)
    if category[0] not in "LNM" and character != "_":
        return GAP
    if category[0] != "M":
        for first, last in UNSPACED_BLOCKS:
            if first <= ord(character) <= last:
                return ALONE
    return JOIN


cdef bint is_contextual(str character, Part part) except -1:
    """Marks aside, only Hangul jamo and a few letters past U+FFFF combine with others."""
    cdef str lower = character.lower()
    return (
        character == "Σ"
        or len(lower) != 1
        or not unicodedata.is_normalized("NFC", lower)
        or "\u1100" <= character <= "\u11ff"
        or (character > "\uffff" and part == JOIN)
    )


cdef int learn(uint32_t code) except -1:
    cdef str character = chr(code)
    cdef Part in_words = word_part(character)
    cdef Part in_split = GAP if character.isspace() else JOIN
    cdef uint32_t lower = ord(character.lower()[0])
    traits[code] = (
        in_words << PART_BITS * WORDS
        | in_split << PART_BITS * SPLIT
        | ALONE << PART_BITS * CHARS
        | (ALONE if character in "()" else in_split) << PART_BITS * BRACKETS
        | (CONTEXTUAL if is_contextual(character, in_words) else 0)
        | (CONTEXTUAL | MARK if unicodedata.category(character).startswith("M") else 0)
        | lower << LOWER_SHIFT
    )
    return 0


cdef uint32_t survey(str text) except? 0:
    """Learn the text's characters, and return the union of their traits."""
    cdef Text inside = view(text)
    cdef uint32_t code, seen = 0
    cdef size_t i
    if inside.width:
        for i in range(inside.length):
            code = code_at(inside, i)
            if not traits[code]:
                learn(code)
            seen |= traits[code]
    return seen


cdef str fold(str text):
    """The text in lower case and NFC.

    Normalising takes time quadratic in a run of marks, so an absurd run is done in parts.
    """
    text = text.lower()
    survey(text)
    cdef Text inside = view(text)
    cdef size_t i, start = 0, marks = 0
    parts = []
    for i in range(inside.length):
        marks = marks + 1 if traits[code_at(inside, i)] & MARK else 0
        if marks > LONGEST_MARKS:
            parts.append(text[start:i])
            start, marks = i, 1
    parts.append(text[start:])
    return "".join([unicodedata.normalize("NFC", part) for part in parts])


cdef str ready_to_cut(str text, Cut cut):
    """The text in the form that `cut_text` needs."""
    if len(text) > LONGEST_TEXT:
        raise ValueError("a text is too long to be one record")
    if survey(text) & CONTEXTUAL and cut == WORDS:
        text = fold(text)
        survey(text)
    return text


cdef Text view(str text) noexcept:
    cdef int width = 0 if PyUnicode_IS_ASCII(text) else PyUnicode_KIND(text)
    return Text(PyUnicode_DATA(text), len(text), width)


cdef inline Part part_of(uint32_t code, Cut cut) noexcept nogil:
    return <Part>(traits[code] >> PART_BITS * cut & PART_MASK)


cdef Part part_in_words(uint32_t code) noexcept nogil:
    return part_of(code, WORDS)


cdef int cut_text(Text text, Cut cut, Pieces* pieces) except -1 nogil:
    """Append the tokens of a text that is ready to cut."""
    reserve_bytes(&pieces.text, text.length * (text.width + 1) + SLACK)
    reserve_uint32(&pieces.ends, text.length + 1)
    if cut == WHOLE:
        copy_whole(text, pieces)
    elif text.width == 0 and (cut == WORDS or cut == SPLIT):
        cut_ascii(text, cut, pieces)
    else:
        cut_unicode(text, cut, pieces)
    return 0


cdef void copy_whole(Text text, Pieces* pieces) noexcept nogil:
    """Even an empty text gives a token."""
    cdef size_t i
    if text.width == 0:
        memcpy(pieces.text.data + pieces.text.size, text.data, text.length)
        pieces.text.size += text.length
    else:
        for i in range(text.length):
            pieces.text.size += write_utf8(code_at(text, i), pieces.text.data + pieces.text.size)
    pieces.ends.data[pieces.ends.size] = pieces.text.size
    pieces.ends.size += 1


# Where a word ends is unpredictable, so neither loop branches on it. Each writes the next byte
# and the next end every time, and moves on only if they were wanted.

cdef void cut_ascii(Text text, Cut cut, Pieces* pieces) noexcept nogil:
    """The short way, for cuts under which no ASCII character stands alone."""
    cdef const uint8_t* source = <const uint8_t*>text.data
    cdef uint8_t* out = pieces.text.data
    cdef uint32_t* ends = pieces.ends.data
    cdef const uint8_t* joins = ascii_joins[<int>cut]
    cdef const uint8_t* spelling = ascii_spelling[<int>cut]
    cdef size_t i, size = pieces.text.size, count = pieces.ends.size
    cdef size_t joined, was_joined = 0
    cdef uint8_t code
    for i in range(text.length):
        code = source[i]
        joined = joins[code]
        out[size] = spelling[code]
        ends[count] = size
        size += joined
        count += was_joined > joined
        was_joined = joined
    ends[count] = size
    pieces.text.size = size
    pieces.ends.size = count + was_joined


cdef void cut_unicode(Text text, Cut cut, Pieces* pieces) noexcept nogil:
    cdef uint8_t* out = pieces.text.data
    cdef uint32_t* ends = pieces.ends.data
    cdef size_t i, size = pieces.text.size, count = pieces.ends.size
    cdef uint32_t code
    cdef Part part, before = GAP
    for i in range(text.length):
        code = code_at(text, i)
        part = part_of(code, cut)
        if cut == WORDS:
            code = traits[code] >> LOWER_SHIFT
        ends[count] = size
        count += (before != GAP) & ((before != JOIN) | (part != JOIN))
        size += write_utf8(code, out + size) * (part != GAP)
        before = part
    ends[count] = size
    pieces.text.size = size
    pieces.ends.size = count + (before != GAP)


cdef inline size_t write_utf8(uint32_t code, uint8_t* out) noexcept nogil:
    if code < 0x80:
        out[0] = code
        return 1
    if code < 0x800:
        out[0] = 0xC0 | code >> 6
        out[1] = 0x80 | code & 0x3F
        return 2
    if code < 0x10000:
        if 0xD800 <= code <= 0xDFFF:  # a lone surrogate could never be written out
            code = REPLACEMENT
        out[0] = 0xE0 | code >> 12
        out[1] = 0x80 | code >> 6 & 0x3F
        out[2] = 0x80 | code & 0x3F
        return 3
    out[0] = 0xF0 | code >> 18
    out[1] = 0x80 | code >> 12 & 0x3F
    out[2] = 0x80 | code >> 6 & 0x3F
    out[3] = 0x80 | code & 0x3F
    return 4


cdef uint8_t ascii_joins[2][128]
cdef uint8_t ascii_spelling[2][128]


cdef int learn_ascii() except -1:
    cdef uint32_t code
    for code in range(128):
        learn(code)
        ascii_joins[<int>WORDS][code] = part_of(code, WORDS) == JOIN
        ascii_joins[<int>SPLIT][code] = part_of(code, SPLIT) == JOIN
        ascii_spelling[<int>WORDS][code] = traits[code] >> LOWER_SHIFT
        ascii_spelling[<int>SPLIT][code] = code
    return 0


learn_ascii()
