"""Works out all that does not depend on the pattern, so that growing one only looks things up."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport packed
from motifd.kernels.grammar.fast.growth cimport Match, Unit, reserve_matches
from motifd.kernels.grammar.fast.runner cimport Machine, Runner, Test, or_absent, passes, test_of
from motifd.kernels.grammar.fast.table cimport ABSENT, number, release
from motifd.kernels.memory cimport allocate, allocate_zeroed, data_of

import numpy as np

from motifd.kernels.grammar.fast.automata import Automaton


cdef class ChainIndex(Index):
    def __init__(self, plan, Corpus corpus, Watch watch):
        super().__init__(corpus)
        self.plan, self.corpus, self.watch = plan, corpus, watch
        self.shared = {}
        self.tokens = _reversed(self) if plan.backwards else corpus.tokens
        _lay_out_units(self, plan.counts_positions, plan.span or 0)
        moves = [move for stage in plan.stages for move in stage]
        self.moves = <Move*>allocate_zeroed(len(moves), sizeof(Move))
        self.stages = <uint32_t*>allocate_zeroed(len(plan.stages) + 1, sizeof(uint32_t))
        cdef size_t at
        for at, stage in enumerate(plan.stages):
            self.stages[at + 1] = self.stages[at] + len(stage)
        for at, move in enumerate(moves):
            _lay_out_move(self, &self.moves[at], move)
        self.label_count = max(corpus.alphabet, self.values.size, <size_t>1)

    def __dealloc__(self):
        free(self.moves)
        free(self.stages)
        release(&self.values)


cdef uint32_t* _column(ChainIndex index, object key, size_t size) except NULL:
    index.shared[key] = np.empty(size + 1, np.uint32)
    return <uint32_t*>data_of(index.shared[key], sizeof(uint32_t))


cdef uint32_t* _reversed(ChainIndex index) except NULL:
    cdef uint32_t* tokens = _column(index, "tokens", index.corpus.size)
    cdef const int64_t* starts = index.corpus.starts
    cdef size_t sequence
    cdef int64_t at
    for sequence in range(index.corpus.count):
        for at in range(starts[sequence], starts[sequence + 1]):
            tokens[at] = index.corpus.tokens[starts[sequence] + starts[sequence + 1] - 1 - at]
    return tokens


cdef int _lay_out_units(ChainIndex index, bint counts_positions, size_t span) except -1:
    """A unit is a sequence or, where it matters at which token a match starts, that token."""
    cdef Corpus corpus = index.corpus
    cdef bint by_start = counts_positions or span
    index.unit_count = corpus.size if by_start else corpus.count
    index.units = <Unit*>allocate(index.unit_count, sizeof(Unit))
    reserve_matches(&index.starts, index.unit_count)
    cdef size_t sequence, start, end, at
    for sequence in range(corpus.count):
        start, end = corpus.starts[sequence], corpus.starts[sequence + 1]
        for at in range(start, end if by_start else start + 1):
            index.units[index.starts.size] = Unit(
                at if counts_positions else sequence, corpus.weights[sequence], sequence,
                min(end, at + span) if span else end
            )
            index.starts.data[index.starts.size] = Match(index.starts.size, at)
            index.starts.size += 1
    return 0


cdef int _lay_out_move(ChainIndex index, Move* laid_out, move) except -1:
    laid_out.hole, laid_out.production = move.hole, move.production
    laid_out.stage = or_absent(move.stage)
    laid_out.width = len(move.window.tests)
    laid_out.numbered = len(move.window.variables) > 1
    index.is_numbered |= laid_out.numbered
    if move.window.reads_tokens and not index.plan.in_records:
        laid_out.labels, laid_out.only = index.tokens, or_absent(move.window.only_token)
    else:
        laid_out.labels, laid_out.only = _labels(index, move.window), ABSENT
    laid_out.first_only = index.plan.needs_first_only(move)
    if isinstance(move.gap, Automaton):
        if id(move.gap) not in index.shared:
            index.shared[id(move.gap)] = Machine(move.gap)
        laid_out.gap = &(<Machine>index.shared[id(move.gap)]).tables
    else:
        laid_out.least, laid_out.most = min(move.gap.least, ABSENT), min(move.gap.most, ABSENT)
    if move.tail is not None:
        laid_out.finishes = _finishes(index, move.tail)
    return 0


cdef const uint32_t* _labels(ChainIndex index, window) except NULL:
    if window in index.shared:
        return <uint32_t*>data_of(index.shared[window], sizeof(uint32_t))
    cdef uint32_t* labels = _column(index, window, index.corpus.size)
    cdef size_t at, width = len(window.tests), variables = len(window.variables)
    cdef uint32_t offsets[8]
    cdef Test* tests = <Test*>allocate(width, sizeof(Test))
    try:
        for at in range(width):
            tests[at] = test_of(window.tests[at])
        for at in range(variables):
            offsets[at] = window.variables[at]
        with nogil:
            # Windows that straddle two sequences get labels too, but no move reaches them.
            for at in range(index.corpus.size + 1):
                labels[at] = ABSENT
                if at + width <= index.corpus.size and _fits(index, tests, width, at):
                    labels[at] = _label(index, index.tokens + at, offsets, variables)
    finally:
        free(tests)
    if index.plan.in_records:
        _keep_records(index.corpus, labels, width)
    return labels


cdef void _keep_records(Corpus corpus, uint32_t* labels, size_t width) noexcept nogil:
    """Leave labels only at the starts of records, in sequences that are nothing but records."""
    cdef size_t sequence, at, start, length
    cdef bint is_whole
    for sequence in range(corpus.count):
        start = corpus.starts[sequence]
        length = corpus.starts[sequence + 1] - start
        is_whole = length % width == 0
        for at in range(length // width):
            is_whole &= labels[start + at * width] != ABSENT
        for at in range(length):
            if not is_whole or at % width:
                labels[start + at] = ABSENT


cdef inline bint _fits(
    ChainIndex index, const Test* tests, size_t width, size_t start
) noexcept nogil:
    cdef const uint32_t* tokens = index.tokens + start
    cdef size_t at
    for at in range(width):
        if tests[at].same_as != ABSENT:
            if tokens[at] != tokens[tests[at].same_as]:
                return False
        elif not passes(&tests[at], tokens[at], index.corpus.masks):
            return False
    return True


cdef inline int _label(
    ChainIndex index, const uint32_t* tokens, const uint32_t* offsets, size_t variables
) except -1 nogil:
    cdef uint64_t values = 0
    cdef size_t at
    for at in range(variables):
        values |= packed(tokens[offsets[at]], at, variables)
    return number(&index.values, values) if variables > 1 else values


cdef const uint32_t* _finishes(ChainIndex index, tail) except NULL:
    """Runs the tail backwards. Each path carries the position at which it set out."""
    key = id(tail)
    if key in index.shared:
        return <uint32_t*>data_of(index.shared[key], sizeof(uint32_t))
    cdef Corpus corpus = index.corpus
    cdef uint32_t* finishes = _column(index, key, corpus.size + corpus.count)
    cdef Machine machine = Machine(tail)
    cdef Runner runner = Runner(corpus)
    cdef bint to_the_end = index.plan.to_the_end
    cdef size_t sequence
    cdef int64_t at, end
    with nogil:
        for sequence in range(corpus.count):
            runner.reset(&machine.tables)
            end = corpus.starts[sequence + 1]
            for at in range(end, corpus.starts[sequence] - 1, -1):
                if at < end:
                    runner.read(index.tokens[at])
                if at == end or not to_the_end:
                    runner.start(at)
                finishes[at + sequence] = runner.accepted
                if at & 0xFFFF == 0xFFFF:
                    index.watch.check()
    return finishes
