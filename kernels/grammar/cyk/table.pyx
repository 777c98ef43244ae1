"""CYK over the trie, with forbid sets. See table.pxd."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memset

from motifd.kernels.grammar.cyk.columns cimport (
    BIND, CHOSEN, LOCAL, SAME, TOKEN, Cell, Column, cell_at, has_cell, target
)
from motifd.kernels.grammar.cyk.forbid cimport FREE, NO_PARSE, USED, Stored, both, either
from motifd.kernels.grammar.cyk.trie cimport row_at
from motifd.kernels.grammar.engine cimport NO_SITE, Choice, packed, value_of
from motifd.kernels.memory cimport allocate, grow

from motifd.kernels.grammar import limits
from motifd.kernels.grammar.cyk.trie import TooLarge

cdef size_t MOST_BYTES = limits.TABLE_BYTES
cdef size_t MOST_STEPS = limits.PARSE_STEPS
cdef size_t DEEPEST = 256
cdef size_t STEPS_BETWEEN_CHECKS = 1 << 18


@cython.final
cdef class Table:
    def __init__(self, program, Corpus corpus, Trie trie, Watch watch):
        self.columns = Columns(program, trie)
        self.forbids = program.forbid_sets
        self.corpus = corpus
        self.trie = trie
        self.watch = watch
        self.sets = ForbidSets()
        self.is_open = <uint8_t*>allocate(NO_SITE, 1)

    def __dealloc__(self):
        free(self.levels)
        free(self.is_open)
        free(self.log)

    cdef int refine(self, Path path) except -1 nogil:
        cdef uint32_t site = path.steps[path.depth].open
        if path.depth == 0:
            with gil:
                self.path = path
            self.sets.sites = path.sites
        self.levels = <Level*>grow(self.levels, &self.level_capacity, path.depth + 1, sizeof(Level))
        self.levels[path.depth].log, self.levels[path.depth].sets = self.log_size, self.sets.count
        memset(self.is_open, 0, path.steps[path.depth].site_count)
        while site != NO_SITE:
            self.is_open[site] = self.forbids
            site = path.sites[site].next
        self.columns.refine(path)
        self.add_work(16 * self.columns.count)
        return self.columns.to_settle.size > 0

    cdef int settle(self, uint32_t node) except -1 nogil:
        """From no parse upwards, to the least fixed point."""
        cdef uint32_t column, forbidden
        cdef Cell* cell
        cdef size_t at
        cdef size_t start = self.trie.starts.data[node], length = self.trie.lengths.data[node]
        cdef bint changed = True
        for at in range(self.columns.to_settle.size):
            column = self.columns.to_settle.data[at]
            if has_cell(&self.columns.items[column], node):
                self.write(column, node, NO_PARSE)
        while changed:
            changed = False
            for at in reversed(range(self.columns.to_settle.size)):
                column = self.columns.to_settle.data[at]
                if has_cell(&self.columns.items[column], node):
                    forbidden = self.parse(column, start, length)
                    cell = cell_at(&self.columns.items[column], node)
                    changed |= <uint32_t>max(cell.forbidden, 0) != forbidden
                    cell.forbidden = forbidden
        return 0

    cdef void retract(self, size_t depth) noexcept nogil:
        while self.log_size > self.levels[depth].log:
            self.log_size -= 1
            self.log[self.log_size].cell[0] = self.log[self.log_size].old
        self.columns.retract()
        self.sets.forget_since(self.levels[depth].sets)

    cdef int64_t read(self, uint32_t column, uint32_t node) except -1 nogil:
        return self.read_at(column, self.trie.starts.data[node], self.trie.lengths.data[node])

    cdef int64_t read_at(self, uint32_t column, size_t start, int32_t length) except -1 nogil:
        cdef uint32_t node = row_at(self.trie, start)[length]
        cdef const Column* item = &self.columns.items[column]
        if not has_cell(item, node) or is_miss(item, node):
            return NO_PARSE
        if cell_at(item, node).version != item.version:
            if self.nesting > DEEPEST and item.is_recursive and not self.is_filling:
                self.fill_parts(start, start + length)
            self.nesting += 1
            self.write(column, node, self.parse(column, start, length))
            self.nesting -= 1
        return cell_at(item, node).forbidden

    cdef int fill_parts(self, size_t first, size_t stop) except -1 nogil:
        """Fill the recursive columns for the parts of tokens[first:stop], each after its own."""
        cdef size_t start, length
        cdef uint32_t column
        self.is_filling = True
        for start in reversed(range(first, stop)):
            for length in range(stop - start + (start > first)):
                self.add_work(self.columns.count)
                for column in range(self.columns.count):
                    if self.columns.items[column].is_recursive and self.columns.items[column].state:
                        self.read_at(column, start, length)
        self.is_filling = False
        return 0

    cdef inline int write(self, uint32_t column, uint32_t node, uint32_t forbidden) except -1 nogil:
        cdef const Column* item = &self.columns.items[column]
        cdef Cell* cell = cell_at(item, node)
        if item.born != self.columns.refinements.data[self.path.depth]:
            self.log = <Overwrite*>grow(
                self.log, &self.log_capacity, self.log_size + 1, sizeof(Overwrite)
            )
            self.log[self.log_size].cell, self.log[self.log_size].old = cell, cell[0]
            self.log_size += 1
        cell.forbidden, cell.version = forbidden, item.version
        return 0

    cdef int64_t parse(self, uint32_t column, size_t start, int32_t length) except -1 nogil:
        cdef const Frame* frame = &self.columns.items[column].frame
        cdef const Alternative* alternative = self.columns.alternatives
        alternative += frame.code.first_alternative
        cdef const Alternative* end = alternative + frame.code.alternatives
        cdef const uint32_t* last = self.corpus.tokens + start + length - 1
        cdef const uint64_t* masks = self.corpus.masks
        cdef const Move* moves
        cdef uint32_t bound[8]
        cdef uint32_t found, forbidden = NO_PARSE
        self.add_work(frame.code.alternatives)
        while alternative < end and forbidden != FREE:
            moves = self.columns.moves + alternative.first_step
            if (
                alternative.least <= length <= alternative.most
                and (not length or can_end(&moves[alternative.steps - 1], last[0], masks))
                and (alternative.guard < 0 or self.read_at(alternative.guard, start, length))
            ):
                found = self.match(frame, alternative, moves, start, start + length, bound)
                if found:
                    forbidden = either(self.sets, forbidden, found)
            alternative += 1
        return forbidden

    cdef int64_t match(
        self, const Frame* frame, const Alternative* alternative, const Move* move,
        size_t start, size_t stop, uint32_t* bound
    ) except -1 nogil:
        """The forbid set with which the steps from `move` on match tokens[start:stop]."""
        cdef const Move* end = self.columns.moves + alternative.first_step + alternative.steps
        cdef const uint32_t* tokens = self.corpus.tokens
        while move < end and move.op < LOCAL:  # the bounds on lengths leave a token for each
            if not accepts(frame, move, tokens[start], self.corpus.masks, bound):
                return NO_PARSE
            move += 1
            start += 1
        if move == end:
            return FREE if alternative.site < 0 else self.stake(frame, alternative, bound)
        cdef uint32_t column = target(frame, move)
        cdef const Column* item = &self.columns.items[column]
        cdef const uint32_t* row = row_at(self.trie, start)
        cdef int32_t length, left = stop - start
        cdef int32_t least = max(move.least, left - move.most_after)
        cdef int32_t most = min(move.most, left - move.least_after)
        cdef uint32_t head, rest, forbidden = NO_PARSE
        cdef bint can_peek = move + 1 < end and move[1].op < LOCAL
        if most > 0 and move.opening >= 0 and tokens[start] != <uint32_t>move.opening:
            most = 0
        length = most + 1
        while length > least and forbidden != FREE:
            length -= 1
            self.work += 1
            if can_peek and not accepts(
                frame, move + 1, tokens[start + length], self.corpus.masks, bound
            ):
                continue
            if is_miss(item, row[length]):
                length = skip_misses(item, row, length, least)
                continue
            head = self.read_at(column, start, length)
            rest = head and self.match(frame, alternative, move + 1, start + length, stop, bound)
            if rest:
                forbidden = either(self.sets, forbidden, both(self.sets, head, rest))
        self.add_work(0)
        return forbidden

    cdef int64_t stake(
        self, const Frame* frame, const Alternative* alternative, const uint32_t* bound
    ) except -1 nogil:
        """The forbid set of using a production that can be chosen, with these values."""
        cdef Choice choice
        cdef const Choice* made
        cdef uint32_t variable, variables
        cdef size_t depth
        choice.site, choice.production, choice.values = frame.first_site + alternative.site, USED, 0
        if alternative.production >= 0:
            choice.production = alternative.production
            variables = self.path.space.shapes[alternative.production].variables
            for variable in range(variables):
                choice.values |= packed(bound[variable], variable, variables)
        if self.path.sites[choice.site].deletes:
            for depth in range(1, self.path.depth + 1):
                made = &self.path.steps[depth].choice
                if made.site == choice.site and made.values == choice.values:
                    return NO_PARSE
        return self.sets.using(choice) if self.is_open[choice.site] else FREE

    cdef int add_work(self, size_t steps) except -1 nogil:
        self.work += steps
        return self.check_limits() if self.work + self.sets.work > self.next_check else 0

    cdef int check_limits(self) except -1 nogil:
        cdef size_t work = self.work + self.sets.work
        cdef size_t size = (
            self.log_size * sizeof(Overwrite) + self.sets.choice_count * sizeof(Choice)
            + self.sets.count * sizeof(Stored)
        )
        self.next_check = work + STEPS_BETWEEN_CHECKS
        if size > MOST_BYTES or work > MOST_STEPS:
            with gil:
                raise TooLarge(
                    f"{MOST_STEPS:,} steps" if work > MOST_STEPS else f"{MOST_BYTES >> 20:,} MB"
                )
        return self.watch.check()


cdef inline bint is_miss(const Column* column, uint32_t node) noexcept nogil:
    """Whether it is known not to parse. A refinement never parses more, so that stays true."""
    cdef const Cell* cell = cell_at(column, node)
    return cell.forbidden <= 0 and cell.version >= column.born


cdef inline int32_t skip_misses(
    const Column* column, const uint32_t* row, int32_t length, int32_t least
) noexcept nogil:
    """The shortest of a run of known misses among a node's prefixes. Leaves short cuts to it."""
    cdef int32_t step, end = length
    cdef Cell* cell
    while end >= least and is_miss(column, row[end]):
        end += cell_at(column, row[end]).forbidden - 1
    if column.version == column.born:  # or the misses might be taken back
        while length > end:
            cell = cell_at(column, row[length])
            step, cell.forbidden = cell.forbidden, end + 1 - length
            length += step - 1
    return end + 1


cdef inline bint can_end(const Move* move, uint32_t token, const uint64_t* masks) noexcept nogil:
    """A quick look at a body's last step, before any split is tried."""
    if move.op == TOKEN:
        return token == <uint32_t>move.value
    return move.op >= LOCAL or masks[token] >> move.value & 1


cdef inline bint accepts(
    const Frame* frame, const Move* move, uint32_t token, const uint64_t* masks, uint32_t* bound
) noexcept nogil:
    if move.op == TOKEN:
        return token == <uint32_t>move.value
    if move.op == SAME:
        return token == bound[move.variable]
    if move.op == CHOSEN:
        return token == value_of(frame.values, move.variable, frame.variables)
    if move.op == BIND:
        bound[move.variable] = token
    return masks[token] >> move.value & 1
