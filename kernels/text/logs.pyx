"""The `log` and `template` encoders, which both start by masking a line's values."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from motifd.kernels.memory cimport data_of, push_uint32, reserve_uint32, to_array
from motifd.kernels.text.characters cimport (
    WHOLE, WORDS, Pieces, Text, between, clear, code_at, cut_text, ready_to_cut
)
from motifd.kernels.text.encoder cimport Batch, Encoder
from motifd.kernels.text.hashing cimport hash_bytes
from motifd.kernels.text.labels cimport LabelledVocabulary
from motifd.kernels.text.values cimport TIME, Value, ValueFinder
from motifd.kernels.text.vocabulary cimport UNKNOWN, nest, unnest

import re

import numpy as np

COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,64}[mK]")


cdef class MaskingEncoder(Encoder):
    cdef object masks
    cdef ValueFinder finder

    def __init__(self, cut, vocabulary, stop_words, masks, finds_paths):
        self.finder = ValueFinder(masks.placeholders if masks else (), finds_paths)
        super().__init__(cut, vocabulary, stop_words)
        self.masks = masks

    cdef str prepare(self, str text):
        if "\x1b" in text:
            text = COLOUR_CODE.sub("", text)
        return ready_to_cut(text if self.masks is None else self.masks.apply(text), self.cut)


cdef class LogEncoder(MaskingEncoder):
    """The words of a line, with a placeholder for each value and nothing for a timestamp."""

    def __init__(self, vocabulary, stop_words, masks):
        super().__init__("words", vocabulary, stop_words, masks, False)

    cdef int split(self, Text text, Pieces* pieces) except -1 nogil:
        cdef size_t i, done = 0
        cdef Value value
        clear(pieces)
        self.finder.scan(text)
        for i in range(self.finder.count):
            value = self.finder.values[i]
            cut_between_values(text, done, value.start, pieces)
            if value.kind != TIME:
                cut_text(self.finder.names[value.kind], WHOLE, pieces)
            done = value.end
        return cut_between_values(text, done, text.length, pieces)


cdef inline int cut_between_values(
    Text line, size_t start, size_t end, Pieces* pieces
) except -1 nogil:
    """Underscores that touch a value go with it: blk_12 is `blk` and `<num>`."""
    while 0 < start < end and code_at(line, start) == c"_":
        start += 1
    if end < line.length:
        while start < end and code_at(line, end - 1) == c"_":
            end -= 1
    return cut_text(between(line, start, end), WORDS, pieces)


cdef enum:
    CACHE_SLOTS = 1 << 14

# A line's shape is the hash of its masked text. Its template's key is never 0.
ctypedef struct Cached:
    uint64_t shape
    uint64_t key


cdef class TemplateEncoder(MaskingEncoder):
    """One token for a line: its template. Only a shape not seen lately troubles the learner.

    The cache decides which lines the learner sees, so it is part of the saved state.
    """

    cdef object learner
    cdef LabelledVocabulary templates
    cdef Cached cache[CACHE_SLOTS]  # a shape lies in one of two neighbouring slots

    def __init__(self, LabelledVocabulary vocabulary, learner, masks):
        super().__init__("symbols", vocabulary, (), masks, True)
        self.learner = learner
        self.templates = vocabulary

    def encode(self, texts):
        cdef Batch batch = self.batch(texts)
        cdef size_t i
        shape_array = np.empty(batch.count, np.uint64)
        cdef uint64_t* shapes = <uint64_t*>data_of(shape_array, 8)
        reserve_uint32(&batch.tokens, batch.count)
        with nogil:
            for i in range(batch.count):
                self.split(batch.texts[i], &batch.pieces)
                shapes[i] = shape_of(&batch.pieces)
                batch.lengths[i] = not is_blank(&batch.pieces)
        try:
            for i in range(batch.count):
                if batch.lengths[i]:
                    token = self.token_for(shapes[i], batch.texts[i], &batch.pieces)
                    push_uint32(&batch.tokens, token)
        except MemoryError:
            self.vocabulary.release(batch.result()[0])
            raise
        return batch.result()

    def lookup(self, texts):
        """Each text is a template's text, a raw line, or several of those on separate lines."""
        tokens = []
        for text in texts:
            whole = self.known(text)
            tokens += [whole] if whole != UNKNOWN else [
                self.known(line) for line in text.splitlines() if line.strip()
            ]
        return None if UNKNOWN in tokens else np.array(tokens, np.uint32)

    @property
    def nbytes(self):
        return self.vocabulary.nbytes + self.learner.nbytes + sizeof(self.cache)

    def save(self):
        cache = to_array(self.cache, 2 * CACHE_SLOTS, "uint64")
        return {**self.vocabulary.save(), **nest("learner", self.learner.save()), "cache": cache}

    def restore(self, snapshot):
        cache = snapshot["cache"]
        if cache.nbytes != sizeof(self.cache):
            raise ValueError("the saved cache of templates has the wrong size")
        self.vocabulary.restore(snapshot)
        self.learner.restore(unnest("learner", snapshot))
        memcpy(self.cache, data_of(cache, 8), sizeof(self.cache))

    cdef int split(self, Text text, Pieces* pieces) except -1 nogil:
        """The pieces, end to end, are the line with a placeholder for each value."""
        cdef size_t i, done = 0
        cdef Value value
        clear(pieces)
        self.finder.scan(text)
        for i in range(self.finder.count):
            value = self.finder.values[i]
            cut_text(between(text, done, value.start), WHOLE, pieces)
            cut_text(self.finder.names[value.kind], WHOLE, pieces)
            done = value.end
        return cut_text(between(text, done, text.length), WHOLE, pieces)

    cdef int64_t token_for(self, uint64_t shape, Text text, Pieces* pieces) except -1:
        """The id of a line's template, with one more reference."""
        cdef uint64_t key = self.cached(shape)
        cdef int64_t token = self.templates.find_key(key) if key else UNKNOWN
        if token != UNKNOWN:
            self.templates.references.data[token] += 1
            return token
        if not key:
            if self.learner.forget_if_due():
                memset(self.cache, 0, sizeof(self.cache))
            self.split(text, pieces)
            key = self.learner.learn(masked_line(pieces))
            self.remember(shape, key)
        return self.templates.acquire(key, self.learner.text_of(key))

    cdef int64_t known(self, str text) except -2:
        cdef int64_t token = self.templates.find_label(text.strip())
        if token != UNKNOWN:
            return token
        cdef Batch batch = self.batch([text])
        self.split(batch.texts[0], &batch.pieces)
        cdef uint64_t key = self.cached(shape_of(&batch.pieces))
        return self.templates.find_key(key or self.learner.recognise(masked_line(&batch.pieces)))

    cdef uint64_t cached(self, uint64_t shape) noexcept:
        cdef Cached* pair = &self.cache[shape % CACHE_SLOTS & ~1]
        return pair[0].key if pair[0].shape == shape else pair[1].key * (pair[1].shape == shape)

    cdef void remember(self, uint64_t shape, uint64_t key) noexcept:
        cdef Cached* pair = &self.cache[shape % CACHE_SLOTS & ~1]
        pair[1] = pair[0]
        pair[0] = Cached(shape, key)


cdef inline uint64_t shape_of(Pieces* pieces) noexcept nogil:
    return hash_bytes(pieces.text.data, pieces.text.size)


cdef inline bint is_blank(Pieces* pieces) noexcept nogil:
    cdef size_t i
    for i in range(pieces.text.size):
        if pieces.text.data[i] > c" ":
            return False
    return True


cdef str masked_line(Pieces* pieces):
    return PyUnicode_DecodeUTF8(<char*>pieces.text.data, pieces.text.size, NULL)
