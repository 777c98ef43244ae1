"""Turns the start symbol's forbid sets into supports.

A *witness* is one thing that support counts: a sequence, or the positions that start the same
text. Each grammar on the path keeps the witnesses that it still matches, with the substrings by
which it does. Only those substrings, and their parts, are parsed for its refinements.
"""

from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free, qsort

from motifd.kernels.grammar.cyk.forbid cimport NO_PARSE, USED, Stored, either
from motifd.kernels.grammar.cyk.table cimport Table
from motifd.kernels.grammar.cyk.trie cimport Trie, longest_at, prefix_link, row_at, suffix_link
from motifd.kernels.grammar.engine cimport (
    NO_SITE, Choice, Corpus, Engine, Option, Path, Tally, Watch, compare_choices
)
from motifd.kernels.memory cimport (
    Int64Vector, UInt32Vector, allocate_zeroed, push_int64, push_uint32
)


cdef class CykEngine(Engine):
    cdef readonly Trie trie
    cdef Table table
    cdef bint entire, by_position
    cdef Int64Vector weights     # by witness
    # Witness and node, in twos, with a witness's matches together. Each grammar on the path has
    # a part, and `first_match` says where it starts.
    cdef UInt32Vector matches
    cdef Int64Vector first_match
    cdef uint32_t* marks         # by node; zero between uses
    cdef Int64Vector totals      # by forbid set, while counting

    def __init__(self, program, Corpus corpus, Watch watch, *, share_substrings=True):
        super().__init__(corpus, watch)
        bias = program.bias
        self.entire, self.by_position = bias.support == "entire", bias.support == "positions"
        self.trie = Trie(corpus, bias.span or corpus.longest, watch, share_substrings)
        self.table = Table(program, corpus, self.trie, watch)
        self.marks = <uint32_t*>allocate_zeroed(self.trie.size, 4)

    def __dealloc__(self):
        free(self.weights.data)
        free(self.matches.data)
        free(self.first_match.data)
        free(self.marks)
        free(self.totals.data)

    cdef int count(self, Path path, int64_t floor, Tally tally) except -1 nogil:
        self.begin(path)
        cdef int64_t support = self.total_by_forbid_set()
        cdef uint32_t site = path.steps[path.depth].open
        cdef size_t forbidden
        while site != NO_SITE:
            tally.shares[site] = support
            site = path.sites[site].next
        for forbidden in range(self.totals.size):
            if self.totals.data[forbidden]:
                self.charge(path, forbidden, tally)
        add_up(tally)
        return 0

    cdef int prepare(self, Path path, const Option* children, size_t count) except -1 nogil:
        return self.begin(path)

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        cdef size_t at, first = last_of(&self.first_match), stop = self.matches.size
        if self.table.refine(path):
            self.settle_matched()
        push_int64(&self.first_match, stop)
        for at in range(first, stop, 2):
            self.try_match(self.matches.data[at], self.matches.data[at + 1])
        return self.table.add_work(stop - first)

    cdef void leave(self, Path path) noexcept nogil:
        self.table.retract(path.depth)
        self.matches.size = last_of(&self.first_match)
        self.first_match.size -= 1

    cdef int measure(self, Path path, int64_t* supports) except -1 nogil:
        cdef size_t at, sequence
        cdef int64_t position
        self.begin(path)
        if not self.by_position:  # a witness is a sequence
            for at in range(last_of(&self.first_match), self.matches.size, 2):
                supports[self.matches.data[at]] = 1
            return 0
        self.mark_matches(1)
        for sequence in range(self.corpus.count):
            for position in range(self.corpus.starts[sequence], self.corpus.starts[sequence + 1]):
                supports[sequence] += self.starts_marked(position)
        self.mark_matches(0)
        return 0

    cdef int begin(self, Path path) except -1 nogil:
        """Find what the starting grammar matches, the first time that it is needed."""
        cdef size_t node, sequence
        if self.first_match.size:
            return 0
        push_int64(&self.first_match, 0)
        if self.table.refine(path):
            for node in range(self.trie.size):
                self.table.settle(node)
        for sequence in range(self.corpus.count):
            if self.by_position:
                self.witness_positions(sequence)
            else:
                self.witness_sequence(sequence)
        self.mark_matches(0)
        return 0

    cdef int witness_sequence(self, size_t sequence) except -1 nogil:
        cdef size_t position, length, start = self.corpus.starts[sequence]
        cdef size_t stop = self.corpus.starts[sequence + 1]
        cdef uint32_t node
        push_int64(&self.weights, self.corpus.weights[sequence])
        if self.entire:
            return self.try_match(sequence, row_at(self.trie, start)[stop - start])
        for position in range(start, stop):
            for length in range(1, longest_at(self.trie, position) + 1):
                node = row_at(self.trie, position)[length]
                if self.marks[node] != sequence + 1 and self.try_match(sequence, node):
                    self.marks[node] = sequence + 1
        return 0

    cdef int witness_positions(self, size_t sequence) except -1 nogil:
        """Positions whose longest match is the same text are one witness."""
        cdef size_t length, longest
        cdef int64_t position
        cdef const uint32_t* row
        for position in range(self.corpus.starts[sequence], self.corpus.starts[sequence + 1]):
            row = row_at(self.trie, position)
            longest = longest_at(self.trie, position)
            while longest and not self.table.read(0, row[longest]):
                longest -= 1
            if not longest:
                continue
            if not self.marks[row[longest]]:
                for length in range(1, longest + 1):
                    self.try_match(self.weights.size, row[length])
                push_int64(&self.weights, 0)
                self.marks[row[longest]] = self.weights.size
            self.weights.data[self.marks[row[longest]] - 1] += self.corpus.weights[sequence]
        return 0

    cdef bint starts_marked(self, size_t position) noexcept nogil:
        cdef size_t length
        for length in range(1, longest_at(self.trie, position) + 1):
            if self.marks[row_at(self.trie, position)[length]]:
                return True
        return False

    cdef inline int try_match(self, uint32_t witness, uint32_t node) except -1 nogil:
        if self.table.read(0, node) == NO_PARSE:
            return False
        push_uint32(&self.matches, witness)
        push_uint32(&self.matches, node)
        return True

    cdef void mark_matches(self, uint32_t mark) noexcept nogil:
        cdef size_t at
        for at in range(last_of(&self.first_match), self.matches.size, 2):
            self.marks[self.matches.data[at + 1]] = mark

    cdef int settle_matched(self) except -1 nogil:
        """Settle the table for the current matches, and all that their links reach."""
        cdef uint32_t node
        self.mark_matches(1)
        for node in range(self.trie.size - 1, 0, -1):
            if self.marks[node]:
                self.marks[prefix_link(self.trie, node)] = 1
                self.marks[suffix_link(self.trie, node)] = 1
        for node in range(self.trie.size):
            if self.marks[node]:
                self.marks[node] = 0
                self.table.settle(node)
        return self.table.add_work(self.trie.size)

    cdef int64_t total_by_forbid_set(self) except -1 nogil:
        """Add each witness's weight to the set that all its matches forbid. Returns the support."""
        cdef const uint32_t* matches = self.matches.data
        cdef uint32_t forbidden = NO_PARSE
        cdef int64_t support = 0
        cdef size_t at
        self.totals.size = 0
        for at in range(last_of(&self.first_match), self.matches.size, 2):
            forbidden = either(self.table.sets, forbidden, self.table.read(0, matches[at + 1]))
            if at + 2 == self.matches.size or matches[at + 2] != matches[at]:
                while self.totals.size <= forbidden:
                    push_int64(&self.totals, 0)
                self.totals.data[forbidden] += self.weights.data[matches[at]]
                support += self.weights.data[matches[at]]
                forbidden = NO_PARSE
                self.table.add_work(1)
        return support

    cdef int charge(self, Path path, size_t forbidden, Tally tally) except -1 nogil:
        cdef const Stored* stored = &self.table.sets.sets[forbidden]
        cdef const Choice* choice
        cdef int64_t weight = self.totals.data[forbidden]
        cdef size_t at
        for at in range(stored.start, stored.start + stored.size):
            choice = &self.table.sets.choices[at]
            if not self.table.is_open[choice.site]:
                continue  # from a column that has not been parsed since the site closed
            if choice.production == USED:
                tally.shares[choice.site] -= weight
            else:
                tally.add(
                    choice.site, choice.production, choice.values,
                    -weight if path.sites[choice.site].deletes else weight
                )
        return 0


cdef inline size_t last_of(const Int64Vector* stack) noexcept nogil:
    return stack.data[stack.size - 1]


cdef void add_up(Tally tally) noexcept nogil:
    """Merge the options that are for the same choice."""
    cdef size_t index, last = 0
    if not tally.size:
        return
    qsort(tally.options, tally.size, sizeof(Option), compare_choices)
    for index in range(1, tally.size):
        if compare_choices(&tally.options[index], &tally.options[last]) == 0:
            tally.options[last].support += tally.options[index].support
        else:
            last += 1
            tally.options[last] = tally.options[index]
    tally.size = last + 1
