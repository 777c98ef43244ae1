"""The vocabulary: a reference-counted table between texts and small dense ids."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport UINT32_MAX
from libc.stdlib cimport free

from motifd.kernels.memory cimport (
    allocate_zeroed,
    data_of,
    grow,
    mix,
    out_of_memory,
    push_bytes,
    push_int64,
    push_uint32,
    reserve_bytes,
    reserve_int64,
    to_array,
)
from motifd.kernels.text.hashing cimport seed_for

import os

import numpy as np


cdef class Vocabulary:
    def __cinit__(self):
        self.salt = int.from_bytes(os.urandom(8)) | 1
        reserve_bytes(&self.text, 1)
        self.index(0)

    def __dealloc__(self):
        free(self.entries)
        free(self.references.data)
        free(self.spare.data)
        free(self.text.data)
        free(self.slots)

    def __len__(self):
        return self.references.size - self.spare.size

    @property
    def id_limit(self):
        return self.references.size

    @property
    def nbytes(self):
        return (
            self.entry_capacity * sizeof(Entry)
            + self.references.capacity * sizeof(int64_t)
            + self.spare.capacity * sizeof(uint32_t)
            + self.text.capacity
            + (self.slot_mask + 1) * sizeof(Slot)
        )

    def spell(self, tokens):
        tokens = np.ascontiguousarray(tokens, np.uint32)
        cdef const uint32_t* ids = self.checked(tokens)
        cdef size_t i, found = 0, count = len(tokens)
        local_array = np.empty(count, np.uint32)
        distinct_array = np.empty(min(count, self.references.size), np.uint32)
        cdef uint32_t* local = <uint32_t*>data_of(local_array, 4)
        cdef uint32_t* distinct = <uint32_t*>data_of(distinct_array, 4)
        cdef Entry* entry
        # The GIL stays held: it guards the scratch field against other readers.
        for i in range(count):
            entry = &self.entries[ids[i]]
            if not entry.local:
                distinct[found] = ids[i]
                found += 1
                entry.local = found
            local[i] = entry.local - 1
        for i in range(found):
            self.entries[distinct[i]].local = 0
        return [self.name(distinct[i]) for i in range(found)], local_array

    def hashes(self, tokens):
        tokens = np.ascontiguousarray(tokens, np.uint32)
        cdef const uint32_t* ids = self.checked(tokens)
        cdef size_t i, count = len(tokens)
        result = np.empty(count, np.uint64)
        cdef uint64_t* hashes = <uint64_t*>data_of(result, 8)
        for i in range(count):
            hashes[i] = self.entries[ids[i]].hash
        return result

    def hash_runs(self, tokens, ends):
        tokens = np.ascontiguousarray(tokens, np.uint32)
        ends = np.ascontiguousarray(ends, np.int64)
        cdef const uint32_t* ids = self.checked(tokens)
        cdef const int64_t* end = <int64_t*>data_of(ends, 8)
        cdef int64_t run, i, start = 0, runs = len(ends), count = len(tokens)
        result = np.empty(runs, np.uint64)
        cdef uint64_t* hashes = <uint64_t*>data_of(result, 8)
        cdef uint64_t state
        with nogil:
            for run in range(runs):
                if not start <= end[run] <= count:
                    raise ValueError("the ends of runs must rise, and stay within the tokens")
                state = mix(seed_for(end[run] - start))
                for i in range(start, end[run]):
                    state = mix(state + self.entries[ids[i]].hash)
                hashes[run] = state
                start = end[run]
        return result

    def release(self, tokens):
        tokens = np.ascontiguousarray(tokens, np.uint32)
        cdef const uint32_t* ids = self.checked(tokens)
        cdef size_t i, count = len(tokens)
        with nogil:
            for i in range(count):
                if self.references.data[ids[i]] > 1:
                    self.references.data[ids[i]] -= 1
                elif self.references.data[ids[i]] == 1:
                    self.drop(ids[i])
                else:
                    raise ValueError("a token was released more often than it was encoded")

    def take_respelled(self):
        return np.empty(0, np.uint32)

    def save(self):
        self.compact()
        cdef size_t count = self.references.size
        entries = to_array(self.entries, count * sizeof(Entry), "uint8")
        return {
            "entries": entries.view(np.uint64),
            "references": to_array(self.references.data, count, "int64"),
            "text": to_array(self.text.data, self.text.size, "uint8"),
            "spare": to_array(self.spare.data, self.spare.size, "uint32"),
        }

    def restore(self, snapshot):
        if self.references.size:
            raise ValueError("only a new vocabulary can be restored")
        entries, references = snapshot["entries"], snapshot["references"]
        text, spare = snapshot["text"], snapshot["spare"]
        cdef const Entry* saved = <Entry*>data_of(entries, 8)
        cdef const int64_t* counts = <int64_t*>data_of(references, 8)
        cdef size_t token, count = len(references), text_size = len(text)
        if entries.nbytes != count * sizeof(Entry) or not np.array_equal(
            np.sort(spare), np.flatnonzero(references == 0)
        ):
            raise ValueError("the saved vocabulary's arrays do not agree")
        for token in range(count):
            if counts[token] and saved[token].start + saved[token].length > text_size:
                raise ValueError("the saved vocabulary's text is cut short")
        self.entries = <Entry*>grow(self.entries, &self.entry_capacity, count, sizeof(Entry))
        push_bytes(&self.text, data_of(text, 1), text_size)
        for token in range(count):
            self.entries[token] = saved[token]
            push_int64(&self.references, counts[token])
        for token in spare.tolist():
            push_uint32(&self.spare, token)
        self.index(len(self))

    cdef int64_t add(self, const uint8_t* text, size_t length, uint64_t hash) except -1 nogil:
        """Give an unknown text an id, with one reference."""
        cdef size_t token = self.references.size
        cdef size_t in_use = token - self.spare.size
        if token == UINT32_MAX or length > UINT32_MAX:
            out_of_memory()
        # Whatever can fail comes first.
        if 2 * (in_use + 1) > self.slot_mask:
            self.index(in_use + 1)
        if 4 * self.dead_bytes > self.text.size + token:
            self.compact()
        self.entries = <Entry*>grow(self.entries, &self.entry_capacity, token + 1, sizeof(Entry))
        reserve_int64(&self.references, 1)
        push_bytes(&self.text, text, length)

        if self.spare.size:
            self.spare.size -= 1
            token = self.spare.data[self.spare.size]
        else:
            self.references.size += 1
        self.entries[token] = Entry(hash, self.text.size - length, length, 0)
        self.references.data[token] = 1
        self.place(token)
        return token

    cdef int drop(self, uint32_t token) except -1 nogil:
        """Free an id."""
        push_uint32(&self.spare, token)
        self.references.data[token] = 0
        self.dead_bytes += self.entries[token].length
        self.displace(token)
        return 0

    cdef str name(self, uint32_t token):
        cdef Entry* entry = &self.entries[token]
        return PyUnicode_DecodeUTF8(<char*>self.text.data + entry.start, entry.length, NULL)

    cdef const uint32_t* checked(self, object tokens) except? NULL:
        """The items of `tokens`, once each is known to be an id in use."""
        cdef const uint32_t* ids = <uint32_t*>data_of(tokens, 4)
        cdef size_t i, count = len(tokens)
        for i in range(count):
            if ids[i] >= self.references.size or not self.references.data[ids[i]]:
                raise ValueError(f"token {ids[i]} is not in the vocabulary")
        return ids

    cdef void place(self, uint32_t token) noexcept nogil:
        cdef Entry* entry = &self.entries[token]
        cdef size_t at = home(self, entry.hash)
        while self.slots[at].successor:
            at = (at + 1) & self.slot_mask
        self.slots[at] = Slot(entry.hash, entry.length, token + 1)

    cdef void displace(self, uint32_t token) noexcept nogil:
        """Empty a token's slot, moving back the slots that had to probe past it."""
        cdef size_t mask = self.slot_mask
        cdef size_t hole = home(self, self.entries[token].hash)
        while self.slots[hole].successor != token + 1:
            hole = (hole + 1) & mask
        cdef size_t at = (hole + 1) & mask
        while self.slots[at].successor:
            if (at - home(self, self.slots[at].hash)) & mask >= (at - hole) & mask:
                self.slots[hole] = self.slots[at]
                hole = at
            at = (at + 1) & mask
        self.slots[hole].successor = 0

    cdef int index(self, size_t tokens) except -1 nogil:
        """Build the slots afresh, with room for this many tokens."""
        cdef size_t token, size = 16
        while size <= 2 * tokens:
            size *= 2
        cdef Slot* slots = <Slot*>allocate_zeroed(size, sizeof(Slot))
        free(self.slots)
        self.slots = slots
        self.slot_mask = size - 1
        for token in range(self.references.size):
            if self.references.data[token]:
                self.place(token)
        return 0

    cdef int compact(self) except -1 nogil:
        """Squeeze the texts of freed tokens out."""
        if not self.dead_bytes:
            return 0
        cdef ByteVector kept = ByteVector(NULL, 0, 0)
        cdef Entry* entry
        cdef size_t token
        reserve_bytes(&kept, self.text.size)
        for token in range(self.references.size):
            if self.references.data[token]:
                entry = &self.entries[token]
                push_bytes(&kept, self.text.data + entry.start, entry.length)
                entry.start = kept.size - entry.length
        free(self.text.data)
        self.text = kept
        self.dead_bytes = 0
        return 0


cdef dict nest(str prefix, dict snapshot):
    """A part's snapshot, renamed to lie within its owner's."""
    return {f"{prefix}.{name}": array for name, array in snapshot.items()}


cdef dict unnest(str prefix, dict snapshot):
    prefix += "."
    return {
        name.removeprefix(prefix): array
        for name, array in snapshot.items()
        if name.startswith(prefix)
    }
