"""Counting a sequence costs one step for each distinct label that is left in it."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport Choice, Corpus, Path, Watch
from motifd.kernels.grammar.fast.chain_index cimport Move
from motifd.kernels.grammar.fast.growth cimport (
    Frame, Match, Unit, add_group, open_site, prefetch
)
from motifd.kernels.grammar.fast.table cimport ABSENT, pair
from motifd.kernels.memory cimport allocate, allocate_zeroed


cdef enum:
    LOOK_AHEAD = 8  # matches; those of one pattern lie far apart in a large corpus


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
        if self.moves[0].width == 1 and not _has_repeats(self):
            _make_direct(self)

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


cdef bint _has_repeats(SubsequenceIndex index) noexcept nogil:
    cdef const Entry* entry
    cdef size_t at
    for at in range(index.first_entries[index.corpus.size]):
        entry = &index.entries[at]
        if entry.after_previous > index.corpus.starts[entry.sequence]:
            return True
    return False


cdef void _make_direct(SubsequenceIndex index) noexcept nogil:
    cdef size_t unit
    for unit in range(index.unit_count):
        index.starts.data[unit].place = index.first_entries[index.starts.data[unit].place]
        index.units[unit].end = index.first_entries[index.units[unit].end]
    index.is_direct = True
    free(index.entries)
    free(index.first_entries)
    index.entries, index.first_entries = NULL, NULL


cdef inline uint32_t _entry_at(SubsequenceIndex index, uint32_t place) noexcept nogil:
    return place if index.is_direct else index.first_entries[place]


cdef void _prune(SubsequenceIndex index, const uint64_t* counts) noexcept nogil:
    """Drop the entries of labels whose count is 0. No pattern of this walk can have them."""
    cdef size_t unit, place, entry, start = 0, kept = 0
    for unit in range(index.unit_count):
        if index.is_direct:
            index.starts.data[unit].place = kept
        for place in range(start, index.units[unit].end):
            entry = _entry_at(index, place)
            if not index.is_direct:
                if entry == index.first_entries[place + 1]:
                    index.first_entries[place] = kept
                    continue
                index.first_entries[place], index.entries[kept] = kept, index.entries[entry]
            index.entry_labels[kept] = index.entry_labels[entry]
            kept += counts[index.entry_labels[entry]] != 0
        start = index.units[unit].end
        if index.is_direct:
            index.units[unit].end = kept
    if not index.is_direct:
        index.first_entries[start] = kept
    index.is_pruned = True


cdef class Subsequences(Growth):
    def __init__(self, SubsequenceIndex index, Corpus corpus, Watch watch):
        super().__init__(index, corpus, watch)
        self.chain = index
        self.counts = <uint64_t*>allocate_zeroed(index.label_count, sizeof(uint64_t))

    def __dealloc__(self):
        free(self.counts)

    cdef int extend(self, Path path, Frame* frame) except -1 nogil:
        if frame.stage == ABSENT:
            return 0
        if _count_labels(self, frame):
            _add_groups(self, path, frame)
            if path.depth == 0 and self.floor > 1 and not self.chain.is_pruned:
                _prune(self.chain, self.counts)  # before any thread shares the index
            _fill_groups(self, frame)
        cdef size_t at
        for at in range(self.touched_count):
            self.counts[self.touched[at]] = 0
        return 0

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        Growth.enter(self, path, index)
        if self.chain.is_direct:
            return 0
        cdef Frame* frame = &self.frames[path.depth]
        cdef const uint32_t* labels = self.chain.moves[0].labels
        cdef const Entry* entry
        cdef uint32_t position, width = self.chain.moves[0].width
        cdef size_t at
        for at in range(frame.size):
            prefetch(&self.chain.entries[frame.matches[min(at + LOOK_AHEAD, frame.size - 1)].unit])
            entry = &self.chain.entries[frame.matches[at].unit]
            position = entry.position
            if entry.after_previous > frame.matches[at].place:
                position = frame.matches[at].place
                while labels[position] != labels[entry.position]:
                    position += 1
            frame.matches[at] = Match(entry.sequence, position + width)
            prefetch(&self.chain.first_entries[position])
        return 0


cdef int _count_labels(Subsequences engine, const Frame* frame) except -1 nogil:
    """Leave each label's support in the high half of its count, and its matches in the low.

    Returns whether any is frequent. Most grammars have no frequent child, and it stops as soon
    as the sequences still to come could not make one.
    """
    cdef const uint32_t* labels = engine.chain.entry_labels
    cdef const Match* matches = frame.matches
    cdef const Unit* unit
    cdef uint32_t* touched = engine.touched
    cdef uint64_t* counts = engine.counts
    cdef uint64_t count, step, best = 0
    cdef int64_t to_come = frame.support
    cdef size_t at, entry, end
    for at in range(frame.size):
        if at + LOOK_AHEAD < frame.size:
            prefetch(&labels[_entry_at(engine.chain, matches[at + LOOK_AHEAD].place)])
            prefetch(&engine.units[matches[at + LOOK_AHEAD].unit])
        unit = &engine.units[matches[at].unit]
        step = pair(unit.weight, 1)
        end = _entry_at(engine.chain, unit.end)
        for entry in range(_entry_at(engine.chain, matches[at].place), end):
            count = counts[labels[entry]]
            touched[0] = labels[entry]
            touched += count == 0
            counts[labels[entry]] = count + step
            best = max(best, count + step)
        to_come -= unit.weight
        if to_come < engine.floor - <int64_t>(best >> 32):
            break
    engine.touched_count = touched - engine.touched
    return <int64_t>(best >> 32) >= engine.floor


cdef int _add_groups(Subsequences engine, Path path, Frame* frame) except -1 nogil:
    """Turn each count into where the label's next match goes, and, in the high half, 1.

    An infrequent label gets 0, so all its matches go to a spare first place, with no branch.
    """
    cdef const Move* move = &engine.chain.moves[frame.stage]
    cdef Choice choice
    cdef uint64_t count
    cdef uint32_t label
    cdef size_t at
    choice.site, choice.production = open_site(path, 0), move.production
    frame.found.size = 1
    for at in range(engine.touched_count):
        label = engine.touched[at]
        count, engine.counts[label] = engine.counts[label], 0
        if <int64_t>(count >> 32) >= engine.floor:
            choice.values = engine.chain.values.keys[label] if move.numbered else label
            engine.counts[label] = pair(1, frame.found.size)
            add_group(frame, &choice, count >> 32, <uint32_t>count, move.stage)
    return 0


cdef void _fill_groups(Subsequences engine, const Frame* frame) noexcept nogil:
    cdef const uint32_t* labels = engine.chain.entry_labels
    cdef uint64_t* counts = engine.counts
    cdef Match* found = frame.found.data
    cdef Match match
    cdef uint64_t count
    cdef size_t at, entry, end
    cdef bint is_direct = engine.chain.is_direct
    for at in range(frame.size):
        match = frame.matches[at]
        end = _entry_at(engine.chain, engine.units[match.unit].end)
        for entry in range(_entry_at(engine.chain, match.place), end):
            count = counts[labels[entry]]
            counts[labels[entry]] = count + (count >> 32)
            if is_direct:
                found[<uint32_t>count] = Match(match.unit, entry + 1)
            else:
                found[<uint32_t>count] = Match(entry, match.place)
