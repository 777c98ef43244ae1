"""A line's shadow: what the recognisers of times and values read.

It has one byte for each character: ASCII in lower case, FOREIGN for any other letter or digit,
IDEOGRAPH, or a space. NULs lie before and after it and nowhere inside, so a recogniser needs no
bounds. Each takes a position, and returns the position after its match, or NULL.
"""

from libc.stdint cimport uint8_t

ctypedef const uint8_t* At

cdef enum:
    FOREIGN = 0x80
    IDEOGRAPH = 0x81
    MARGIN = 8  # NULs on each side


cdef inline uint8_t behind(At at) noexcept nogil:
    return (at - 1)[0]


cdef inline bint is_digit(uint8_t code) noexcept nogil:
    return <uint8_t>(code - c"0") < 10


cdef inline bint is_letter(uint8_t code) noexcept nogil:
    return <uint8_t>(code - c"a") < 26 or code == FOREIGN


cdef inline bint is_alphanumeric(uint8_t code) noexcept nogil:
    return is_digit(code) or is_letter(code)


cdef inline bint is_hex(uint8_t code) noexcept nogil:
    return is_digit(code) or <uint8_t>(code - c"a") < 6


cdef inline At after_digits(At at) noexcept nogil:
    while is_digit(at[0]):
        at += 1
    return at


cdef inline At after_letters(At at) noexcept nogil:
    while is_letter(at[0]):
        at += 1
    return at


cdef inline At after_hex(At at) noexcept nogil:
    while is_hex(at[0]):
        at += 1
    return at


cdef inline At after_alphanumerics(At at) noexcept nogil:
    while is_alphanumeric(at[0]):
        at += 1
    return at


cdef inline At before_letters(At at, At floor) noexcept nogil:
    while at > floor and is_letter(behind(at)):
        at -= 1
    return at
