"""Counts deletions and selections in a regular bias, without parsing anything twice.

One run of the automaton turns each sequence, or each start in it, into a formula over the
productions that it needs. Equal formulas become one *case*, with a weight. To count a grammar's
restrictions, each gate of a case gets the set of those that would make it false: the union at
an AND, the intersection at an OR.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from motifd.kernels.grammar.engine cimport NO_SITE, Choice, Corpus, Engine, Path, Tally, Watch
from motifd.kernels.grammar.fast.cases cimport Case, Cases, Literal
from motifd.kernels.grammar.fast.circuit cimport NEEDS, Gate
from motifd.kernels.grammar.fast.table cimport ABSENT
from motifd.kernels.memory cimport UInt32Vector, allocate, allocate_zeroed, push_uint32


cdef enum:
    UNCHOSEN = 0xFFFFFFF
    WORK_PER_CHECK = 1 << 22


cdef class Formulas(Engine):
    cdef Cases cases
    cdef uint32_t* chosen      # by select site: its literal, ABSENT if none has it, or UNCHOSEN
    cdef uint8_t* deleted      # by literal
    cdef int64_t* changes      # by literal: what choosing it adds to its site's share
    cdef uint32_t* order       # the cases; those that may still hold come first
    cdef UInt32Vector holding  # by depth: how many those are
    cdef uint8_t* holds        # by gate of one case
    cdef uint64_t* forbidden   # by gate of one case: a bit for each literal, then each select site
    cdef uint64_t* rivals      # by select site: the bits of its literals, and its own
    cdef size_t work

    def __init__(self, Cases cases, Corpus corpus, Watch watch):
        cdef size_t at
        super().__init__(corpus, watch)
        self.cases = cases
        self.chosen = <uint32_t*>allocate(cases.select_count, sizeof(uint32_t))
        self.deleted = <uint8_t*>allocate_zeroed(cases.literal_count, sizeof(uint8_t))
        self.changes = <int64_t*>allocate_zeroed(cases.literal_count, sizeof(int64_t))
        self.order = <uint32_t*>allocate(cases.count, sizeof(uint32_t))
        self.holds = <uint8_t*>allocate(cases.most_gates + 1, sizeof(uint8_t))
        self.forbidden = <uint64_t*>allocate(cases.most_cells, sizeof(uint64_t))
        self.rivals = <uint64_t*>allocate(cases.select_count * cases.most_words, sizeof(uint64_t))
        for at in range(cases.select_count):
            self.chosen[at] = UNCHOSEN
        for at in range(cases.count):
            self.order[at] = at
        push_uint32(&self.holding, cases.count)

    def __dealloc__(self):
        free(self.chosen)
        free(self.deleted)
        free(self.changes)
        free(self.order)
        free(self.holding.data)
        free(self.holds)
        free(self.forbidden)
        free(self.rivals)

    def fork(self):
        return Formulas(self.cases, self.corpus, self.watch)

    cdef int count(self, Path path, int64_t floor, Tally tally) except -1 nogil:
        cdef uint32_t first_open = path.steps[path.depth].open
        cdef uint32_t* holding = &self.holding.data[path.depth]
        cdef const Case* case
        cdef int64_t support = 0
        cdef size_t at = 0
        while at < holding[0]:
            case = &self.cases.cases[self.order[at]]
            if _evaluate(self, case):
                support += case.weight
                _add_case(self, case, first_open, tally)
                at += 1
            else:
                holding[0] -= 1
                self.order[at], self.order[holding[0]] = self.order[holding[0]], self.order[at]
        cdef uint32_t site = first_open
        while site != NO_SITE:
            if path.sites[site].deletes:
                tally.shares[site] = support
            site = path.sites[site].next
        return _list_options(self, tally)

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        _set(self, &path.steps[path.depth].choice, True)
        return push_uint32(&self.holding, self.holding.data[path.depth - 1])

    cdef void leave(self, Path path) noexcept nogil:
        _set(self, &path.steps[path.depth].choice, False)
        self.holding.size -= 1

    cdef int measure(self, Path path, int64_t* supports) except -1 nogil:
        cdef uint8_t* holds = <uint8_t*>allocate(self.cases.count, sizeof(uint8_t))
        cdef const uint32_t* sources = self.cases.sources.data
        cdef size_t at
        try:
            for at in range(self.cases.count):
                holds[at] = _evaluate(self, &self.cases.cases[at])
            for at in range(0, self.cases.sources.size, 2):
                supports[sources[at]] += holds[sources[at + 1]]
        finally:
            free(holds)
        return 0


cdef void _set(Formulas engine, const Choice* choice, bint made) noexcept nogil:
    cdef uint32_t literal = engine.cases.circuit.find_literal(choice.production, choice.values)
    cdef uint32_t select = engine.cases.selects[choice.site]
    if select != ABSENT:
        engine.chosen[select] = literal if made else <uint32_t>UNCHOSEN
    elif literal != ABSENT:
        engine.deleted[literal] = made


cdef inline void _add_bit(uint64_t* bits, size_t bit) noexcept nogil:
    bits[bit >> 6] |= 1ULL << (bit & 63)


cdef inline bint _has_bit(const uint64_t* bits, size_t bit) noexcept nogil:
    return bits[bit >> 6] >> (bit & 63) & 1


cdef void _find_rivals(Formulas engine, const Case* case) noexcept nogil:
    cdef const uint32_t* literals = engine.cases.used.data + case.first_literal
    cdef size_t at, select
    memset(engine.rivals, 0, engine.cases.select_count * case.words * sizeof(uint64_t))
    for select in range(engine.cases.select_count):
        _add_bit(engine.rivals + select * case.words, case.literals + select)
    for at in range(case.literals):
        select = engine.cases.literals[literals[at]].select
        if select != ABSENT:
            _add_bit(engine.rivals + select * case.words, at)


cdef int _evaluate(Formulas engine, const Case* case) except -1 nogil:
    """Whether the case holds. If so, the last row of `forbidden` is what it cannot survive."""
    cdef const Gate* gates = <const Gate*>engine.cases.gates.data + case.first_gate
    cdef size_t at, words = case.words
    engine.work += (case.gates + 1) * words
    if engine.work > WORK_PER_CHECK:
        engine.work = 0
        engine.watch.check()
    if engine.cases.select_count:
        _find_rivals(engine, case)
    engine.holds[0] = True
    memset(engine.forbidden, 0, words * sizeof(uint64_t))
    for at in range(case.gates):
        if gates[at].right & NEEDS:
            engine.holds[at + 1] = _needing(engine, case, gates[at], at + 1)
        else:
            engine.holds[at + 1] = _either(engine, words, gates[at], at + 1)
    return engine.holds[case.gates]


cdef inline bint _needing(
    Formulas engine, const Case* case, Gate gate, size_t row
) noexcept nogil:
    cdef uint32_t bit = gate.right ^ NEEDS
    cdef uint32_t literal = engine.cases.used.data[case.first_literal + bit]
    cdef uint32_t select = engine.cases.literals[literal].select
    cdef size_t word, words = case.words
    cdef const uint64_t* before = engine.forbidden + gate.left * words
    cdef uint64_t* forbidden = engine.forbidden + row * words
    if not engine.holds[gate.left] or engine.deleted[literal]:
        return False
    if select == ABSENT:
        for word in range(words):
            forbidden[word] = before[word] | <uint64_t>(word == bit >> 6) << (bit & 63)
        return True
    for word in range(words):
        forbidden[word] = before[word] | (
            engine.rivals[select * words + word] ^ <uint64_t>(word == bit >> 6) << (bit & 63)
        )
    return engine.chosen[select] == UNCHOSEN or engine.chosen[select] == literal


cdef inline bint _either(Formulas engine, size_t words, Gate gate, size_t row) noexcept nogil:
    cdef uint32_t one = gate.left if engine.holds[gate.left] else gate.right
    cdef uint32_t other = gate.right if engine.holds[gate.right] else gate.left
    cdef uint64_t* forbidden = engine.forbidden
    cdef size_t at
    if not engine.holds[one]:
        return False
    for at in range(words):
        forbidden[row * words + at] = forbidden[one * words + at] & forbidden[other * words + at]
    return True


cdef void _add_case(
    Formulas engine, const Case* case, uint32_t first_open, Tally tally
) noexcept nogil:
    cdef const uint64_t* forbidden = engine.forbidden + case.gates * case.words
    cdef const uint32_t* literals = engine.cases.used.data + case.first_literal
    cdef const Literal* literal
    cdef uint32_t at, site
    for at in range(engine.cases.select_count):
        site = engine.cases.select_sites[at]
        if site >= first_open and not _has_bit(forbidden, case.literals + at):
            tally.shares[site] += case.weight
    for at in range(case.literals):
        literal = &engine.cases.literals[literals[at]]
        if literal.choice.site < first_open:
            continue
        if literal.select == ABSENT:
            engine.changes[literals[at]] -= case.weight * _has_bit(forbidden, at)
        elif _has_bit(forbidden, case.literals + literal.select) and not _has_bit(forbidden, at):
            engine.changes[literals[at]] += case.weight


cdef int _list_options(Formulas engine, Tally tally) except -1 nogil:
    cdef size_t at
    cdef const Choice* choice
    for at in range(engine.cases.literal_count):
        if engine.changes[at]:
            choice = &engine.cases.literals[at].choice
            tally.add(choice.site, choice.production, choice.values, engine.changes[at])
            engine.changes[at] = 0
    return 0
