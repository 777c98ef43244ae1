"""Grows patterns along sequences. A match is the position just after its last chosen token."""

from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport Corpus, Option, Path, Watch
from motifd.kernels.grammar.fast.chain_index cimport ChainIndex, Move
from motifd.kernels.grammar.fast.growth cimport (
    Bucket, Frame, Growth, Match, Unit, deliver, open_site, prefetch, spend
)
from motifd.kernels.grammar.fast.runner cimport Runner
from motifd.kernels.grammar.fast.table cimport ABSENT
from motifd.kernels.memory cimport allocate_zeroed


cdef enum:
    LOOK_AHEAD = 12  # matches; those of one pattern lie far apart in a large corpus


cdef class Chains(Growth):
    cdef ChainIndex chain
    cdef Runner runner
    cdef uint8_t* wanted  # by label, while `selective`
    cdef bint selective

    def __init__(self, ChainIndex index, Corpus corpus, Watch watch):
        super().__init__(index, corpus, watch)
        self.chain = index
        self.runner = Runner(corpus)
        self.wanted = <uint8_t*>allocate_zeroed(index.label_count, sizeof(uint8_t))

    def __dealloc__(self):
        free(self.wanted)

    cdef int prepare(self, Path path, const Option* children, size_t count) except -1 nogil:
        """If the search is only passing through, find no matches but those that it will enter."""
        cdef size_t at
        self.selective = not self.frames[path.depth].extended and not self.chain.is_numbered
        for at in range(count * self.selective):
            self.wanted[children[at].choice.values] = True
        Growth.prepare(self, path, children, count)
        for at in range(count * self.selective):
            self.wanted[children[at].choice.values] = False
        self.selective = False
        return 0

    cdef int extend(self, Path path, Frame* frame) except -1 nogil:
        cdef const Move* move
        cdef uint32_t at
        if frame.stage == ABSENT:
            return 0
        for at in range(self.chain.stages[frame.stage], self.chain.stages[frame.stage + 1]):
            move = &self.chain.moves[at]
            if move.gap == NULL:
                _cross_counted_gaps(self, move, frame.matches, frame.size)
            else:
                _cross_regular_gaps(self, move, frame.matches, frame.size)
            self.collect(
                frame, open_site(path, move.hole), move.production,
                self.chain.values.keys if move.numbered else NULL, move.stage
            )
        return 0


cdef inline int _read_window(
    Chains engine, const Move* move, uint32_t unit, uint32_t start
) except -1 nogil:
    """The window at `start`, which lies within the unit, extends a match if its tail can end."""
    cdef uint32_t label = move.labels[start], end = start + move.width
    cdef const Unit* bounds = &engine.units[unit]
    cdef const Bucket* bucket
    if move.only != ABSENT:
        label = 0 if label == move.only else <uint32_t>ABSENT
    if label == ABSENT or engine.selective and not engine.wanted[label]:
        return 0
    if move.finishes != NULL and move.finishes[end + bounds.sequence] > bounds.end:
        return 0
    if move.first_only:
        bucket = &engine.buckets[label]
        if bucket.size and bucket.matches[bucket.size - 1].unit == unit:
            return 0
    return deliver(engine, label, Match(unit, end))


cdef int _cross_counted_gaps(
    Chains engine, const Move* move, const Match* matches, size_t count
) except -1 nogil:
    """The gaps after a unit's matches may overlap; no position is read twice."""
    cdef size_t at, start, stop, end, unread = 0
    cdef uint32_t unit = ABSENT
    for at in range(count):
        prefetch(&move.labels[matches[min(at + LOOK_AHEAD, count - 1)].place])
        unread = unread if matches[at].unit == unit else 0
        unit = matches[at].unit
        end = engine.units[unit].end
        if matches[at].place + move.width > end:
            continue
        unread = max(unread, matches[at].place + move.least)
        stop = min(matches[at].place + move.most, end - move.width) + 1
        if unread < stop:
            for start in range(unread, stop):
                _read_window(engine, move, unit, start)
            spend(engine, stop - unread)
            unread = stop
    return 0


cdef int _cross_regular_gaps(
    Chains engine, const Move* move, const Match* matches, size_t count
) except -1 nogil:
    """Each match sets the gap's automaton off, and joins the paths of earlier ones in its unit."""
    cdef size_t at = 0, start, end
    cdef uint32_t unit
    while at < count:
        unit, start = matches[at].unit, matches[at].place
        end = engine.units[unit].end
        engine.runner.reset(move.gap)
        while True:
            if at < count and matches[at].unit == unit and matches[at].place == start:
                engine.runner.start(0)
                at += 1
            if engine.runner.accepted != ABSENT and start + move.width <= end:
                _read_window(engine, move, unit, start)
            if start == end or engine.runner.threads.size == 0:
                break
            spend(engine, 16 * engine.runner.threads.size)
            engine.runner.read(engine.chain.tokens[start])
            start += 1
    return 0
