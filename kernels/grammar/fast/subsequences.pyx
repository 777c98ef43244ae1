"""Counting a sequence costs one step for each distinct label that is left in it."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport Corpus, Path, Watch
from motifd.kernels.grammar.fast.chain_index cimport Move
from motifd.kernels.grammar.fast.growth cimport Bucket, Frame, Match, open_site, widen
from motifd.kernels.grammar.fast.table cimport ABSENT
from motifd.kernels.memory cimport allocate, allocate_zeroed


cdef class SubsequenceIndex(ChainIndex):
    def __init__(self, plan, Corpus corpus, Watch watch):
        super().__init__(plan, corpus, watch)
        self.entries = <Entry*>allocate(corpus.size, sizeof(Entry))
        self.entry_labels = <uint32_t*>allocate(corpus.size, sizeof(uint32_t))
        self.first_entries = <uint32_t*>allocate(corpus.size + 1, sizeof(uint32_t))
        cdef Sighting* seen = <Sighting*>allocate_zeroed(self.label_count, sizeof(Sighting))
        cdef size_t sequence, count = 0
        with nogil:
            for sequence in range(corpus.count):
                count = _list_entries(self, sequence, seen, count)
        self.first_entries[corpus.size] = count
        free(seen)

    def __dealloc__(self):
        free(self.entries)
        free(self.entry_labels)
        free(self.first_entries)


ctypedef struct Sighting:  # one past a label's two latest positions
    uint32_t last
    uint32_t previous


cdef size_t _list_entries(
    SubsequenceIndex index, size_t sequence, Sighting* seen, size_t count
) noexcept nogil:
    cdef const uint32_t* labels = index.moves[0].labels
    cdef size_t at, width = index.moves[0].width
    cdef size_t start = index.corpus.starts[sequence], end = index.corpus.starts[sequence + 1]
    for at in range(start, end):
        if at + width <= end and labels[at] != ABSENT:
            seen[labels[at]] = Sighting(at + 1, seen[labels[at]].last)
    for at in range(start, end):
        index.first_entries[at] = count
        if labels[at] != ABSENT and seen[labels[at]].last == at + 1:
            index.entries[count] = Entry(sequence, at, seen[labels[at]].previous)
            index.entry_labels[count] = labels[at]
            count += 1
    return count


cdef class Subsequences(Growth):
    def __init__(self, SubsequenceIndex index, Corpus corpus, Watch watch):
        super().__init__(index, corpus, watch)
        self.chain = index

    cdef int extend(self, Path path, Frame* frame) except -1 nogil:
        if frame.stage == ABSENT:
            return 0
        cdef const Move* move = &self.chain.moves[frame.stage]
        _deliver_all(self, frame.matches, frame.size)
        return self.collect(
            frame, open_site(path, 0), move.production,
            self.chain.values.keys if move.numbered else NULL, move.stage
        )

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        Growth.enter(self, path, index)
        cdef Frame* frame = &self.frames[path.depth]
        cdef const uint32_t* labels = self.chain.moves[0].labels
        cdef const Entry* entry
        cdef uint32_t position, width = self.chain.moves[0].width
        cdef size_t at
        for at in range(frame.size):
            entry = &self.chain.entries[frame.matches[at].unit]
            position = entry.position
            if entry.after_previous > frame.matches[at].place:
                position = frame.matches[at].place
                while labels[position] != labels[entry.position]:
                    position += 1
            frame.matches[at] = Match(entry.sequence, position + width)
        return 0


cdef int _deliver_all(Subsequences engine, const Match* matches, size_t count) except -1 nogil:
    """`deliver`, less its care for owners: a sequence meets each label once."""
    cdef const uint32_t* labels = engine.chain.entry_labels
    cdef const uint32_t* first_entries = engine.chain.first_entries
    cdef uint32_t* touched = engine.touched
    cdef Bucket* buckets = engine.buckets
    cdef Bucket* bucket
    cdef size_t at, entry, size
    cdef uint32_t place
    cdef int64_t weight
    for at in range(count):
        place, weight = matches[at].place, engine.units[matches[at].unit].weight
        for entry in range(first_entries[place], first_entries[engine.units[matches[at].unit].end]):
            bucket = &buckets[labels[entry]]
            size = bucket.size
            if size == bucket.capacity:
                widen(bucket)
            touched[0] = labels[entry]
            touched += size == 0
            bucket.size = size + 1
            bucket.support += weight
            bucket.matches[size] = Match(entry, place)
    engine.touched_count = touched - engine.touched
    return 0
