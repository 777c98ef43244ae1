"""Eclat, for subsequences of sorted sequences.

While the data is sparse, this is plain subsequence growth. At the first grammar whose frequent
children fill enough of its sequences, each child gets a bitset over those sequences. From there
down, a grammar's children are its later siblings, and counting one is an AND.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, qsort
from libc.string cimport memset

from motifd.kernels.grammar.engine cimport Corpus, Option, Path, Tally, Watch
from motifd.kernels.grammar.fast.growth cimport Frame, Group, Match, open_site
from motifd.kernels.grammar.fast.subsequences cimport SubsequenceIndex, Subsequences
from motifd.kernels.grammar.fast.table cimport ABSENT
from motifd.kernels.memory cimport UInt32Vector, allocate, allocate_zeroed, grow, reserve_uint32


cdef extern from *:
    int __builtin_ctz(unsigned int word) nogil


cdef enum:
    SPARSEST = 12      # bitsets pay once one bit in this many is set
    WEIGHT_BITS = 32

ctypedef struct Item:
    const uint64_t* bits  # NULL if it is in every sequence of its level
    int64_t support
    uint32_t token
    uint32_t rank

ctypedef struct Level:    # one grammar on the path, and its children
    const Item* items     # by rank; its own, or the end of its parent's
    size_t count
    int64_t support
    size_t words          # in each item's bitset
    const uint8_t* shifts  # by word: each of its bits stands for 2 ** shift sequences
    const Item* chosen    # the item of the level before that it adds, or NULL if none was there
    bint listed           # whether `items` is up to date
    Item* own_items
    size_t item_capacity
    uint64_t* own_bits    # the items' bitsets, then the shifts
    size_t bit_capacity
    UInt32Vector entered  # for each child to be entered, its item or ABSENT


cdef class Itemsets(Subsequences):
    cdef Level* levels        # by depth
    cdef size_t level_count
    cdef size_t dense_from    # the depth that holds the first bitsets, or ABSENT
    cdef uint32_t production
    cdef bint backwards
    cdef uint32_t* item_of    # by token; scratch
    cdef uint32_t* first_bit  # by sequence: where in `bit_places` its bits are listed
    cdef UInt32Vector bit_places
    cdef UInt32Vector nonzero  # scratch

    def __init__(self, SubsequenceIndex index, Corpus corpus, Watch watch):
        super().__init__(index, corpus, watch)
        self.levels = <Level*>allocate_zeroed(corpus.longest + 2, sizeof(Level))
        self.level_count = corpus.longest + 2
        self.dense_from = ABSENT
        self.production = index.plan.stages[len(index.plan.stages) - 1][0].production
        self.backwards = index.plan.backwards
        self.item_of = <uint32_t*>allocate_zeroed(corpus.alphabet, sizeof(uint32_t))
        self.first_bit = <uint32_t*>allocate(corpus.count, sizeof(uint32_t))

    def __dealloc__(self):
        cdef size_t depth
        for depth in range(self.level_count):
            free(self.levels[depth].own_items)
            free(self.levels[depth].own_bits)
            free(self.levels[depth].entered.data)
        free(self.levels)
        free(self.item_of)
        free(self.first_bit)
        free(self.bit_places.data)
        free(self.nonzero.data)

    cdef int count(self, Path path, int64_t floor, Tally tally) except -1 nogil:
        if path.depth <= self.dense_from:
            return Subsequences.count(self, path, floor, tally)
        cdef Level* level = _level(self, path)
        _list_items(self, level, floor)
        cdef Option* option = tally.extend(level.count)
        cdef uint32_t site = open_site(path, 0)
        cdef size_t at
        for at in range(level.count):
            option[at].choice.values = level.items[at].token
            option[at].choice.site = site
            option[at].choice.production = self.production
            option[at].support = level.items[at].support
        return 0

    cdef int prepare(self, Path path, const Option* children, size_t count) except -1 nogil:
        cdef Level* level = _level(self, path)
        if path.depth <= self.dense_from:
            self.dense_from = ABSENT
            Subsequences.prepare(self, path, children, count)
            if not _is_dense(&self.frames[path.depth], count):
                return 0
            _to_bitsets(self, &self.frames[path.depth], level)
            self.dense_from = path.depth
        elif not level.listed:
            _list_items(self, level, 1)
        return _find_items(self, level, children, count)

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        if path.depth <= self.dense_from:
            return Subsequences.enter(self, path, index)
        cdef Level* level = _level(self, path)
        cdef const Level* parent = level - 1
        level.listed = False
        level.chosen = NULL
        if parent.count and parent.entered.data[index] != ABSENT:
            level.chosen = &parent.items[parent.entered.data[index]]
        return 0

    cdef void leave(self, Path path) noexcept nogil:
        if path.depth == self.dense_from:
            self.dense_from = ABSENT

    cdef int measure(self, Path path, int64_t* supports) except -1 nogil:
        if path.depth <= self.dense_from:
            return Subsequences.measure(self, path, supports)
        cdef size_t sequence, found
        cdef int64_t at
        cdef const uint32_t* tokens = self.chain.tokens
        for sequence in range(self.corpus.count):
            found = 0
            for at in range(self.corpus.starts[sequence], self.corpus.starts[sequence + 1]):
                found += found < path.depth and tokens[at] == path.steps[found + 1].choice.values
            supports[sequence] = found == path.depth
        return 0


cdef inline Level* _level(Itemsets engine, Path path) noexcept nogil:
    """Grammars longer than any sequence have no items, so they can share the last level."""
    return &engine.levels[min(path.depth, engine.level_count - 1)]


cdef inline bint _is_dense(const Frame* frame, size_t children) noexcept nogil:
    return children > 1 and frame.group_count * frame.size < SPARSEST * frame.found.size


cdef inline uint64_t _ones(uint64_t word) noexcept nogil:
    """Population count, spelt out because not every x86-64 processor has the instruction."""
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef uint8_t* _make_room(Level* level, size_t items, size_t words) except NULL nogil:
    """Point the level at its own memory, with no items yet. Returns its shifts, to be filled."""
    level.own_items = <Item*>grow(level.own_items, &level.item_capacity, items, sizeof(Item))
    level.own_bits = <uint64_t*>grow(
        level.own_bits, &level.bit_capacity, (items + 1) * words, sizeof(uint64_t)
    )
    level.items, level.count, level.words = level.own_items, 0, words
    level.shifts = <uint8_t*>(level.own_bits + items * words)
    return <uint8_t*>level.shifts


cdef int _by_rank(const void* one, const void* other) noexcept nogil:
    return 1 if (<const Item*>one).rank > (<const Item*>other).rank else -1


cdef int _place_bits(Itemsets engine, const Frame* frame, size_t* ends) except -1 nogil:
    """Give a sequence one bit for each power of two in its weight, like powers in like words.

    Leaves in `ends` where each power's bits stop.
    """
    cdef size_t at, bits = 0, total = 0
    cdef int power
    cdef uint32_t weight
    memset(ends, 0, WEIGHT_BITS * sizeof(size_t))
    for at in range(frame.size):
        weight = engine.units[frame.matches[at].unit].weight
        while weight:
            ends[__builtin_ctz(weight)] += 1
            weight &= weight - 1
    for power in range(WEIGHT_BITS):
        total += ends[power]
        ends[power], bits = bits, bits + (ends[power] + 63) // 64 * 64
    engine.bit_places.size = 0
    reserve_uint32(&engine.bit_places, total)
    for at in range(frame.size):
        engine.first_bit[frame.matches[at].unit] = engine.bit_places.size
        weight = engine.units[frame.matches[at].unit].weight
        while weight:
            engine.bit_places.data[engine.bit_places.size] = ends[__builtin_ctz(weight)]
            engine.bit_places.size += 1
            ends[__builtin_ctz(weight)] += 1
            weight &= weight - 1
    return 0


cdef int _to_bitsets(Itemsets engine, const Frame* frame, Level* level) except -1 nogil:
    cdef size_t ends[WEIGHT_BITS]
    cdef size_t at, word = 0
    cdef int power
    _place_bits(engine, frame, ends)
    cdef uint8_t* shifts = _make_room(level, frame.group_count, (ends[WEIGHT_BITS - 1] + 63) // 64)
    for power in range(WEIGHT_BITS):
        while word * 64 < ends[power]:
            shifts[word] = power
            word += 1
    level.support = 0
    for at in range(frame.size):
        level.support += engine.units[frame.matches[at].unit].weight
    memset(level.own_bits, 0, frame.group_count * level.words * sizeof(uint64_t))

    cdef const Group* group
    cdef uint64_t* bits
    cdef uint32_t rank
    for at in range(frame.group_count):
        group, bits = &frame.groups[at], level.own_bits + at * level.words
        rank = engine.corpus.ranks[group.choice.values]
        _set_bits(engine, bits, frame.found.data + group.first, group.size)
        if group.support == level.support:
            bits = NULL
        level.own_items[at] = Item(
            bits, group.support, group.choice.values, ~rank if engine.backwards else rank
        )
    level.count = frame.group_count
    qsort(level.own_items, level.count, sizeof(Item), _by_rank)
    return 0


cdef void _set_bits(
    Itemsets engine, uint64_t* bits, const Match* matches, size_t count
) noexcept nogil:
    cdef size_t at
    cdef uint32_t sequence, weight
    cdef const uint32_t* place
    for at in range(count):
        sequence = matches[at].unit
        place = engine.bit_places.data + engine.first_bit[sequence]
        weight = engine.units[sequence].weight
        while weight:
            bits[place[0] >> 6] |= 1ULL << (place[0] & 63)
            place += 1
            weight &= weight - 1


cdef int _list_items(Itemsets engine, Level* level, int64_t floor) except -1 nogil:
    """Intersect the chosen item with its later siblings, keeping only the words that it has."""
    cdef const Level* parent = level - 1
    cdef const Item* chosen = level.chosen
    level.listed = True
    level.count = 0
    if chosen == NULL:
        return 0
    cdef size_t at, later = parent.items + parent.count - chosen - 1
    level.support = chosen.support
    if chosen.bits == NULL or later == 0:
        level.items, level.count = chosen + 1, later
        level.words, level.shifts = parent.words, parent.shifts
        return 0

    reserve_uint32(&engine.nonzero, parent.words)
    cdef uint32_t* nonzero = engine.nonzero.data
    cdef size_t words = 0
    for at in range(parent.words):
        nonzero[words] = at
        words += chosen.bits[at] != 0
    cdef uint8_t* shifts = _make_room(level, later, words)
    for at in range(words):
        shifts[at] = parent.shifts[nonzero[at]]

    cdef uint64_t* bits = level.own_bits
    cdef Item item
    for at in range(1, later + 1):
        item = chosen[at]
        if item.bits == NULL:
            item.support = level.support
        else:
            item.support = _intersect(bits, chosen.bits, item.bits, nonzero, shifts, words)
            item.bits = NULL if item.support == level.support else bits
        level.own_items[level.count] = item
        level.count += item.support >= floor
        bits += words * (item.support >= floor)
    return 0


cdef inline int64_t _intersect(
    uint64_t* both, const uint64_t* one, const uint64_t* other, const uint32_t* nonzero,
    const uint8_t* shifts, size_t words
) noexcept nogil:
    cdef int64_t support = 0
    cdef uint64_t word
    cdef size_t at
    for at in range(words):
        word = one[nonzero[at]] & other[nonzero[at]]
        both[at] = word
        support += _ones(word) << shifts[at]
    return support


cdef int _find_items(
    Itemsets engine, Level* level, const Option* children, size_t count
) except -1 nogil:
    cdef size_t at
    cdef uint32_t item
    reserve_uint32(&level.entered, count)
    for at in range(level.count):
        engine.item_of[level.items[at].token] = at
    for at in range(count):
        item = engine.item_of[children[at].choice.values]
        if item >= level.count or level.items[item].token != children[at].choice.values:
            item = ABSENT
        level.entered.data[at] = item
    return 0
