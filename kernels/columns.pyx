"""The two loops over a result's columns that numpy cannot do: gathering rows, and JSON."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, strlen

from motifd.kernels.memory cimport ByteVector, data_of, push_bytes, reserve_bytes

import numpy as np
from msgspec.json import encode

cdef enum:
    BLOCK = 16  # a piece this short is copied as one whole block, which beats an exact copy
    FIXED_TEXT = 128  # more than the keys, id and support of one object take


cdef inline int64_t start_of(const int64_t* ends, int64_t row) noexcept nogil:
    return ends[row - 1] if row else 0


def gather_runs(tokens, ends, rows):
    rows = np.ascontiguousarray(rows, np.int64)
    new_ends = np.cumsum(ends[rows] - np.where(rows, ends[rows - 1], 0))
    gathered = np.empty(new_ends[len(rows) - 1] if len(rows) else 0, np.uint32)
    cdef const uint32_t* source = <uint32_t*>data_of(tokens, 4)
    cdef const int64_t* source_ends = <int64_t*>data_of(ends, 8)
    cdef const int64_t* row = <int64_t*>data_of(rows, 8)
    cdef uint32_t* target = <uint32_t*>data_of(gathered, 4)
    cdef int64_t index, start, length, count = len(rows)
    with nogil:
        for index in range(count):
            start = start_of(source_ends, row[index])
            length = source_ends[row[index]] - start
            memcpy(target, source + start, length * sizeof(uint32_t))
            target += length
    return gathered, new_ends


cdef class Pieces:
    """Byte strings end to end, to be copied by number."""

    cdef object owned
    cdef const uint8_t* text
    cdef const int64_t* ends

    def __init__(self, list pieces):
        ends = np.cumsum(np.fromiter(map(len, pieces), np.int64, len(pieces)))
        text = b"".join([*pieces, bytes(BLOCK)])
        self.owned = text, ends
        self.text = <uint8_t*>data_of(text, 1)
        self.ends = <int64_t*>data_of(ends, 8)


cdef inline int put_piece(ByteVector* out, Pieces pieces, int64_t number) except -1 nogil:
    cdef int64_t start = start_of(pieces.ends, number)
    cdef size_t size = pieces.ends[number] - start
    if size > BLOCK or out.size + BLOCK > out.capacity:
        return push_bytes(out, pieces.text + start, size)
    memcpy(out.data + out.size, pieces.text + start, BLOCK)
    out.size += size
    return 0


cdef inline int put(ByteVector* out, const char* text) except -1 nogil:
    return push_bytes(out, text, strlen(text))


cdef inline int put_hexadecimal(ByteVector* out, uint64_t value) except -1 nogil:
    cdef const char* alphabet = "0123456789abcdef"
    cdef char[16] digits
    cdef int place
    for place in range(16):
        digits[place] = alphabet[(value >> (60 - 4 * place)) & 15]
    return push_bytes(out, digits, 16)


cdef inline int put_decimal(ByteVector* out, uint64_t value) except -1 nogil:
    cdef char[20] digits
    cdef int place = 20
    while value or place == 20:
        place -= 1
        digits[place] = 48 + value % 10
        value //= 10
    return push_bytes(out, &digits[place], 20 - place)


cdef bytes escaped(str text):
    quoted = encode(text)
    return quoted[1:len(quoted) - 1]


cdef class JsonWriter:
    cdef object arrays
    cdef const uint32_t* tokens
    cdef const int64_t* ends
    cdef const int64_t* supports
    cdef const uint64_t* ids
    cdef int64_t max_length  # -1 if there is none
    cdef Pieces items  # each name as an array's item, with its comma
    cdef Pieces words  # each name as part of a text, with the style's separator
    cdef Pieces frame  # what stands before and after those words
    cdef size_t separator_size
    cdef Pieces extras  # for each row, the members that only Python objects can give

    def __init__(self, patterns):
        self.arrays = patterns.tokens, patterns.ends, patterns.supports, patterns.ids
        self.tokens = <uint32_t*>data_of(patterns.tokens, 4)
        self.ends = <int64_t*>data_of(patterns.ends, 8)
        self.supports = <int64_t*>data_of(patterns.supports, 8)
        self.ids = <uint64_t*>data_of(patterns.ids, 8)
        self.max_length = patterns.max_length or -1
        self.items = Pieces([encode(name) + b"," for name in patterns.names])
        if patterns.style and patterns.texts is None:
            self.prepare_style(patterns.names, patterns.style)
        self.prepare_extras({"text": patterns.texts, "productions": patterns.productions})

    cdef int prepare_style(self, names, style) except -1:
        separator = escaped(style.separator)
        self.separator_size = len(separator)
        self.words = Pieces([escaped(name) + separator for name in names])
        self.frame = Pieces([b',"text":"' + escaped(style.opening), escaped(style.closing) + b'"'])
        return 0

    cdef int prepare_extras(self, dict columns) except -1:
        members = [
            [b',"%b":%b' % (key.encode(), encode(value)) for value in column]
            for key, column in columns.items()
            if column is not None
        ]
        if members:
            self.extras = Pieces([b"".join(row) for row in zip(*members)])
        return 0

    def write(self, rows, bytes terminator):
        rows = np.ascontiguousarray(rows, np.int64)
        cdef const int64_t* row = <int64_t*>data_of(rows, 8)
        cdef const char* after_each = terminator
        cdef int64_t index, count = len(rows)
        cdef ByteVector out = ByteVector(NULL, 0, 0)
        try:
            with nogil:
                reserve_bytes(&out, count * FIXED_TEXT)
                for index in range(count):
                    self.put_object(&out, row[index])
                    put(&out, after_each)
            return (<char*>out.data)[:out.size]
        finally:
            free(out.data)

    cdef int put_object(self, ByteVector* out, int64_t row) except -1 nogil:
        cdef int64_t start = start_of(self.ends, row), end = self.ends[row]
        put(out, '{"id":"')
        put_hexadecimal(out, self.ids[row])
        put(out, '","pattern":[')
        self.put_tokens(out, self.items, 1, start, end)
        put(out, '],"support":')
        put_decimal(out, self.supports[row])
        if end - start == self.max_length:
            put(out, ',"capped":true')
        if self.words is not None:
            put_piece(out, self.frame, 0)
            self.put_tokens(out, self.words, self.separator_size, start, end)
            put_piece(out, self.frame, 1)
        if self.extras is not None:
            put_piece(out, self.extras, row)
        return put(out, "}")

    cdef int put_tokens(
        self, ByteVector* out, Pieces pieces, size_t separator_size, int64_t start, int64_t end
    ) except -1 nogil:
        cdef int64_t position
        for position in range(start, end):
            put_piece(out, pieces, self.tokens[position])
        if end > start:
            out.size -= separator_size
        return 0
