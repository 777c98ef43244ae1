"""Turns batches of texts into token ids."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free

from motifd.kernels.memory cimport allocate, data_of, reserve_uint32, to_array
from motifd.kernels.text.characters cimport (
    BRACKETS, CHARS, SPLIT, WHOLE, WORDS, clear, cut_text, ready_to_cut, view
)
from motifd.kernels.text.hashing cimport hash_bytes
from motifd.kernels.text.vocabulary cimport UNKNOWN, find

import numpy as np

CUTS = {"words": WORDS, "split": SPLIT, "chars": CHARS, "brackets": BRACKETS, "symbols": WHOLE}


cdef class Batch:
    """The input, scratch space and output of one call, all usable without the GIL."""

    def __cinit__(self, list prepared):
        self.held = prepared
        self.count = len(prepared)
        self.texts = <Text*>allocate(self.count, sizeof(Text))
        cdef size_t i
        for i in range(self.count):
            self.texts[i] = view(prepared[i])
        self.length_array = np.empty(self.count, np.uint32)
        self.lengths = <uint32_t*>data_of(self.length_array, 4)

    def __dealloc__(self):
        free(self.texts)
        free(self.pieces.text.data)
        free(self.pieces.ends.data)
        free(self.tokens.data)

    cdef tuple result(self):
        return to_array(self.tokens.data, self.tokens.size, "uint32"), self.length_array


cdef class Encoder:
    """Cuts by character class. A subclass cuts otherwise by replacing `prepare` and `split`."""

    def __init__(self, str cut, Vocabulary vocabulary not None, stop_words):
        self.cut = CUTS[cut]
        self.vocabulary = vocabulary
        self.stop_words = Vocabulary()
        cdef Vocabulary collected = Vocabulary()
        cdef Batch batch = self.batch(stop_words)
        cdef size_t i
        for i in range(batch.count):
            self.split(batch.texts[i], &batch.pieces)
            self.number(&batch.pieces, collected, &batch.tokens)
        self.stop_words = collected

    def encode(self, texts):
        cdef Batch batch = self.batch(texts)
        cdef size_t i, before
        try:
            with nogil:
                for i in range(batch.count):
                    before = batch.tokens.size
                    self.split(batch.texts[i], &batch.pieces)
                    self.number(&batch.pieces, self.vocabulary, &batch.tokens)
                    batch.lengths[i] = batch.tokens.size - before
        except MemoryError:
            self.vocabulary.release(batch.result()[0])
            raise
        return batch.result()

    def lookup(self, texts):
        """The tokens of all the texts, end to end, or None if one is unknown."""
        cdef Batch batch = self.batch(texts)
        cdef Pieces* pieces = &batch.pieces
        cdef const uint8_t* text
        cdef size_t i, piece, start, length
        cdef uint64_t hash
        cdef int64_t token
        tokens = []
        for i in range(batch.count):
            self.split(batch.texts[i], pieces)
            start = 0
            for piece in range(pieces.ends.size):
                text, length = pieces.text.data + start, pieces.ends.data[piece] - start
                start += length
                hash = hash_bytes(text, length)
                if find(self.stop_words, text, length, hash) == UNKNOWN:
                    token = find(self.vocabulary, text, length, hash)
                    if token == UNKNOWN:
                        return None
                    tokens.append(token)
        return np.array(tokens, np.uint32)

    @property
    def nbytes(self):
        return self.vocabulary.nbytes

    def save(self):
        return self.vocabulary.save()

    def restore(self, snapshot):
        self.vocabulary.restore(snapshot)

    cdef str prepare(self, str text):
        """The part of the work that needs Python."""
        return ready_to_cut(text, self.cut)

    cdef int split(self, Text text, Pieces* pieces) except -1 nogil:
        """Replace `pieces` with the tokens of a prepared text."""
        clear(pieces)
        return cut_text(text, self.cut, pieces)

    cdef Batch batch(self, object texts):
        # str.__str__ gives a subclass's plain text, and refuses anything that is not text.
        return Batch(
            [self.prepare(text if type(text) is str else str.__str__(text)) for text in texts]
        )

    cdef int number(
        self, Pieces* pieces, Vocabulary vocabulary, UInt32Vector* tokens
    ) except -1 nogil:
        """Append the ids of the pieces that are not stop words, counting a reference to each."""
        cdef const uint8_t* text
        cdef size_t piece, length, start = 0
        cdef uint64_t hash
        cdef int64_t token
        reserve_uint32(tokens, pieces.ends.size)
        for piece in range(pieces.ends.size):
            text, length = pieces.text.data + start, pieces.ends.data[piece] - start
            start += length
            hash = hash_bytes(text, length)
            token = find(vocabulary, text, length, hash)
            if token != UNKNOWN:
                vocabulary.references.data[token] += 1
            elif find(self.stop_words, text, length, hash) == UNKNOWN:
                token = vocabulary.add(text, length, hash)
            else:
                continue
            tokens.data[tokens.size] = token
            tokens.size += 1
        return 0
