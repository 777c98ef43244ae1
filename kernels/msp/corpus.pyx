"""The tokens of the window, with each sequence in one piece.

Equal sequences that cannot grow are stored once, with a weight. A sequence that can grow moves
to the end of the text when it runs out of room. Nothing is freed piecemeal: see `compacted`.
"""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcmp

from motifd.kernels.memory cimport data_of
from motifd.kernels.msp.layout cimport NEVER, Record, Sequence, extend, resize
from motifd.kernels.msp.words cimport hash_words, home_slot, next_slot

from motifd.kernels.errors import MotifdError


cdef enum:
    MOST_STORED = 1 << 29  # with garbage and room to grow, positions still fit in 32 bits
    SHORT = 32  # a linked sequence of more tokens than this is marked


@cython.final
cdef class Corpus(Storage):
    def __init__(self, bint linked):
        self.linked = linked
        self.own("text", &self.text, 4)
        self.own("owners", &self.owners, 4)
        self.own("sequences", &self.sequences, sizeof(Sequence))
        self.own("records", &self.records, sizeof(Record))
        self.own("distinct", &self.distinct, 4)
        self.own("", &self.touches, sizeof(Touch))
        self.keep("first_record", &self.first_record)
        self.keep("alphabet", &self.alphabet)
        self.keep("stored", &self.stored)
        self.keep("total", &self.total)
        self.keep("text_garbage", &self.garbage)
        extend(&self.text, 1)
        extend(&self.owners, 1)
        extend(&self.sequences, 1)

    cdef int apply(self, delta) except -1:
        """Move the window and describe the move in `touches`. A refused delta changes nothing."""
        cdef size_t expired = delta.expired, i
        cdef Batch batch
        links, lengths, tokens = delta.links, delta.lengths, delta.tokens
        if len(links) != len(lengths):
            raise ValueError("a delta needs one link and one length for each record")
        batch.count = len(lengths)
        batch.links = <uint32_t*>data_of(links, 4)
        batch.lengths = <uint32_t*>data_of(lengths, 4)
        batch.tokens = <uint32_t*>data_of(tokens, 4)
        self._admit(expired, &batch, len(tokens))
        with nogil:
            self.touches.size = 0
            if self.linked:
                self._expire(expired)  # first, so that a move copies less
                self._add_linked(&batch)
            else:
                self._add_whole(&batch)  # first, so that a sequence that comes back never dies
                self._expire(expired)
            for i in range(self.touches.size):
                self.sequences.data[self.touches.data[i].sequence].touch = 0
        return 0

    cdef int _admit(self, size_t expired, Batch* batch, size_t tokens) except -1:
        """Refuse a delta, or add its tokens to the totals."""
        cdef size_t held = window_records(self), declared = 0, i
        cdef uint32_t highest = 0
        if expired > held:
            raise ValueError(f"a delta expires {expired} records of {held}")
        for i in range(batch.count):
            declared += batch.lengths[i]
            if batch.links[i] > (held - expired + i if self.linked else 0):
                raise ValueError("a delta links to a record that is not open")
        if declared != tokens:
            raise ValueError(f"a delta has {tokens} tokens, but its lengths add up to {declared}")
        if tokens and (self.stored + tokens > MOST_STORED or self.total + tokens >= NEVER):
            raise MotifdError(
                f"a stream holds at most {MOST_STORED:,} tokens, or {NEVER - 1:,} with repeated "
                "records: set a smaller window"
            )
        for i in range(tokens):
            highest = max(highest, batch.tokens[i])
        if highest >= NEVER:
            raise ValueError(f"{highest} is too high for a token id")
        self.alphabet = max(self.alphabet, <size_t>highest + 1)
        self.total += tokens
        return 0

    cdef Touch* _touch(self, uint32_t sequence) except NULL nogil:
        cdef Sequence* state = &self.sequences.data[sequence]
        if not state.touch:
            state.touch = extend(&self.touches, 1) + 1
            self.touches.data[state.touch - 1].sequence = sequence
            self.touches.data[state.touch - 1].before = state[0]
        return &self.touches.data[state.touch - 1]

    cdef int _expire(self, size_t count) except -1 nogil:
        cdef Record record
        cdef Sequence* state
        cdef Touch* touch
        cdef size_t i
        for i in range(self.first_record, self.first_record + count):
            record = self.records.data[i]
            touch = self._touch(record.sequence)
            state = &self.sequences.data[record.sequence]
            self.total -= record.length
            if self.linked:
                state.front += record.length
                touch.expired += record.length
            else:
                state.weight -= 1
            if self.linked or not state.weight:
                self.stored -= record.length
                self.garbage += record.length
        self.first_record += count
        self.garbage += count
        return 0

    cdef int _add_whole(self, Batch* batch) except -1 nogil:
        """Add records that are each a sequence."""
        cdef const uint32_t* tokens = batch.tokens
        cdef size_t first = extend(&self.records, batch.count), slot, i
        cdef uint32_t length, hash, sequence
        for i in range(batch.count):
            if 2 * self.sequences.size > self.distinct.size:
                self._index_sequences()
            length = batch.lengths[i]
            hash = hash_words(tokens, length)
            slot = self._slot_of(tokens, length, hash)
            sequence = self.distinct.data[slot]
            if not self.sequences.data[sequence].weight:
                sequence = extend(&self.sequences, 1)
                self.distinct.data[slot] = sequence
                self.sequences.data[sequence].hash = hash
                self._touch(sequence).appended = length
                self._allot(sequence, length)
                self._write(sequence, tokens, length)
                self.stored += length
            self._touch(sequence)
            self.sequences.data[sequence].weight += 1
            self.records.data[first + i] = Record(sequence, length)
            tokens += length
        return 0

    cdef size_t _slot_of(self, const uint32_t* tokens, size_t length, uint32_t hash) noexcept nogil:
        """The slot of `distinct` that holds these tokens, or else the one that should."""
        cdef size_t slot = home_slot(hash, self.distinct.size)
        cdef Sequence* state
        while self.distinct.data[slot]:
            state = &self.sequences.data[self.distinct.data[slot]]
            if state.hash == hash and state.end - state.front == length:
                if not length or memcmp(self.text.data + state.front, tokens, 4 * length) == 0:
                    break
            slot = next_slot(slot, self.distinct.size)
        return slot

    cdef int _index_sequences(self) except -1 nogil:
        cdef size_t sequence, slot
        cdef Sequence* state
        self.distinct.size = 0
        extend(&self.distinct, 4 * self.sequences.size)
        for sequence in range(self.sequences.size):
            state = &self.sequences.data[sequence]
            if state.weight:
                slot = self._slot_of(
                    self.text.data + state.front, state.end - state.front, state.hash
                )
                self.distinct.data[slot] = sequence
        return 0

    cdef int _add_linked(self, Batch* batch) except -1 nogil:
        """Add records that may continue sequences, moving each sequence at most once."""
        cdef const uint32_t* tokens = batch.tokens
        cdef size_t first = extend(&self.records, batch.count), i
        cdef uint32_t sequence
        for i in range(batch.count):
            if batch.links[i]:
                sequence = self.records.data[first + i - batch.links[i]].sequence
            else:
                sequence = extend(&self.sequences, 1)
                self.sequences.data[sequence].weight = 1
            self.records.data[first + i] = Record(sequence, batch.lengths[i])
            self._touch(sequence).appended += batch.lengths[i]
            self.stored += batch.lengths[i]
        for i in range(self.touches.size):
            self._make_room(self.touches.data[i].sequence, self.touches.data[i].appended)
        for i in range(batch.count):
            self._write(self.records.data[first + i].sequence, tokens, batch.lengths[i])
            tokens += batch.lengths[i]
        return 0

    cdef int _make_room(self, uint32_t sequence, size_t extra) except -1 nogil:
        cdef Sequence* state = &self.sequences.data[sequence]
        cdef uint32_t front = state.front, length = state.end - state.front
        if state.end + extra <= state.limit:
            return 0
        if state.limit == self.text.size:  # nothing stands in its way
            extend(&self.text, state.end + extra - state.limit)
            extend(&self.owners, state.end + extra - state.limit)
            state.limit = self.text.size
            return 0
        self.garbage += state.limit - front
        self._allot(sequence, 2 * length + extra)
        self._write(sequence, self.text.data + front, length)
        if front:
            state.shift += state.front - front
        return 0

    cdef int _allot(self, uint32_t sequence, size_t room) except -1 nogil:
        """Start the sequence afresh at the end of the text."""
        cdef Sequence* state = &self.sequences.data[sequence]
        state.front = state.end = extend(&self.text, room)
        state.limit = self.text.size
        extend(&self.owners, room)
        return 0

    cdef void _write(self, uint32_t sequence, const uint32_t* tokens, size_t count) noexcept nogil:
        cdef Sequence* state = &self.sequences.data[sequence]
        cdef uint32_t* text = self.text.data + state.end
        cdef uint32_t* owners = self.owners.data + state.end
        cdef size_t i
        for i in range(count):
            text[i] = tokens[i]
            owners[i] = sequence
        state.end += count
        if self.linked and state.end - state.front > SHORT:
            state.marked = True

    cdef Corpus compacted(self):
        """The same window with no garbage. Of this corpus, only the text is good afterwards."""
        if not self.garbage:
            return self
        cdef Corpus corpus = Corpus(self.linked)
        with nogil:
            corpus._take_window(self)
        return corpus

    cdef int _take_window(self, Corpus old) except -1 nogil:
        cdef Sequence* state
        cdef Record record
        cdef size_t length, i
        cdef uint32_t highest = 0
        resize(&self.records, window_records(old))
        for i in range(self.records.size):
            record = old.records.data[old.first_record + i]
            state = &old.sequences.data[record.sequence]
            if not state.touch:  # the field now holds the sequence's new number
                state.touch = extend(&self.sequences, 1)
                self.sequences.data[state.touch].weight = state.weight
                self.sequences.data[state.touch].hash = state.hash
                length = state.end - state.front
                self._allot(state.touch, length + (length // 2 if self.linked else 0))
                self._write(state.touch, old.text.data + state.front, length)
            self.records.data[i] = Record(state.touch, record.length)
        for i in range(self.text.size):
            highest = max(highest, self.text.data[i])
        self.alphabet = highest + 1
        self.stored = old.stored
        self.total = old.total
        return 0
