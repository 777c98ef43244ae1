"""The vocabulary of templates, whose texts change while their ids and hashes stay."""

from libc.stdint cimport uint8_t

from motifd.kernels.memory cimport mix
from motifd.kernels.text.hashing cimport SLACK, hash_bytes, seed_for
from motifd.kernels.text.vocabulary cimport UNKNOWN, find

import msgpack
import numpy as np

cdef enum:
    LABEL_OVERHEAD = 200  # bytes that Python spends on a label besides its characters

# A key is its own hash and stands for an empty text, so the plain table tells keys apart.
cdef const uint8_t* NO_TEXT = b""


cpdef uint64_t hash_text(str text) except? 0:
    cdef bytes padded = text.encode() + bytes(SLACK)
    return hash_bytes(padded, len(padded) - SLACK)


def hash_frame(list words):
    cdef uint64_t position, whole = mix(seed_for(len(words)))
    terms = [mix(hash_text(word) + position) for position, word in enumerate(words)]
    for term in terms:
        whole ^= <uint64_t>term
    return whole, [whole ^ <uint64_t>term for term in terms]


cdef class LabelledVocabulary(Vocabulary):
    def __cinit__(self):
        self.label_of, self.shown_as, self.token_of = {}, {}, {}
        self.respelled = set()

    @property
    def nbytes(self):
        return super().nbytes + self.label_bytes

    def release(self, tokens):
        cdef size_t i, before = self.spare.size
        try:
            super().release(tokens)
        finally:
            for i in range(before, self.spare.size):
                self.detach(self.spare.data[i])

    def take_respelled(self):
        tokens, self.respelled = sorted(self.respelled), set()
        return np.array(tokens, np.uint32)

    def save(self):
        labels = [(token, label, self.name(token)) for token, label in self.label_of.items()]
        packed = msgpack.packb((labels, sorted(self.respelled)))
        return {**super().save(), "labels": np.frombuffer(packed, np.uint8)}

    def restore(self, snapshot):
        super().restore(snapshot)
        labels, respelled = msgpack.unpackb(snapshot["labels"].data)
        for token, label, shown in labels:
            self.attach(token, label, shown)
        self.respelled = set(respelled)

    cdef str name(self, uint32_t token):
        if token not in self.label_of:  # a ready-made symbol
            return Vocabulary.name(self, token)
        return self.shown_as.get(token) or self.label_of[token]

    cdef int64_t find_key(self, uint64_t key) noexcept:
        return find(self, NO_TEXT, 0, key)

    cdef int64_t find_label(self, str label) except -2:
        return self.token_of.get(label, UNKNOWN)

    cdef int64_t acquire(self, uint64_t key, str label) except -1:
        """The id for a key, with one more reference, spelt as `label` from now on."""
        cdef int64_t token = self.find_key(key)
        if token == UNKNOWN:
            token = self.add(NO_TEXT, 0, key)
        else:
            self.references.data[token] += 1
            if self.label_of[token] == label:
                return token
            self.detach(token)
            self.respelled.add(token)
        # A template that the learner has forgotten may still hold the text.
        shown, number = label, 1
        while shown in self.token_of:
            number += 1
            shown = f"{label} #{number}"
        self.attach(token, label, shown)
        return token

    cdef int attach(self, uint32_t token, str label, str shown) except -1:
        self.label_of[token] = label
        self.token_of[shown] = token
        if shown != label:
            self.shown_as[token] = shown
        self.label_bytes += len(label) + LABEL_OVERHEAD
        return 0

    cdef int detach(self, uint32_t token) except -1:
        if token in self.label_of:
            del self.token_of[self.name(token)]
            self.label_bytes -= len(self.label_of.pop(token)) + LABEL_OVERHEAD
            self.shown_as.pop(token, None)
            self.respelled.discard(token)
        return 0
