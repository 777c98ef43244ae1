"""CYK over the trie, with forbid sets. See table.pxd and program.py."""

from libc.stdlib cimport free
from libc.string cimport memset

from motifd.kernels.grammar.cyk.forbid cimport FREE, NO_PARSE, USED, both, either
from motifd.kernels.grammar.cyk.trie cimport row_at
from motifd.kernels.grammar.engine cimport NO_SITE, Choice, Step, packed, value_of
from motifd.kernels.memory cimport allocate, data_of, grow, push_uint32

from motifd.kernels.grammar import limits
from motifd.kernels.grammar.cyk.trie import TooLarge

cdef enum:  # program.Op
    TOKEN, MEMBER, BIND, SAME, CHOSEN, LOCAL, SHARED

cdef enum:  # Column.state, while planning
    OUT_OF_REACH, IN_REACH, BEING_ORDERED, ORDERED

cdef size_t MOST_BYTES = limits.TABLE_BYTES
cdef size_t MOST_STEPS = limits.PARSE_STEPS
cdef size_t STEPS_BETWEEN_CHECKS = 1 << 19


cdef class Table:
    def __init__(self, program, Corpus corpus, Trie trie, Watch watch):
        self.program = program
        self.blocks = <const BlockCode*>data_of(program.blocks, 4)
        self.codes = <const ColumnCode*>data_of(program.columns, 4)
        self.alternatives = <const Alternative*>data_of(program.alternatives, 4)
        self.moves = <const Move*>data_of(program.steps, 4)
        self.forbids = program.forbid_sets
        self.corpus = corpus
        self.trie = trie
        self.watch = watch
        self.sets = ForbidSets()
        self.is_open = <uint8_t*>allocate(NO_SITE, 1)

    def __dealloc__(self):
        cdef size_t column
        for column in range(self.allocated):
            free(self.columns[column].cells)
        free(self.columns)
        free(self.levels)
        free(self.is_open)
        free(self.log.data)
        free(self.order.data)

    cdef int refine(self, Path path, const uint32_t* nodes, size_t count) except -1 nogil:
        """Follow the path's last choice, on `nodes`. They are in order, with all their parts."""
        cdef size_t index
        cdef uint32_t site = path.steps[path.depth].open
        self.levels = <Level*>grow(self.levels, &self.level_capacity, path.depth + 1, sizeof(Level))
        cdef Level* level = &self.levels[path.depth]
        level.columns, level.log, level.sets = self.column_count, self.log.size, self.sets.count
        if path.depth:
            self.apply_choice(level)
        else:
            with gil:
                self.path = path
            self.sets.sites = path.sites
            self.add_block(0, make_frame(0, 0, 0, 0))
        memset(self.is_open, 0, path.steps[path.depth].site_count)
        while site != NO_SITE:
            self.is_open[site] = self.forbids
            site = path.sites[site].next
        self.plan()
        for index in range(count):
            self.parse(nodes[index])
        for index in range(self.column_count):
            self.columns[index].stale = self.columns[index].fresh = False
        return 0

    cdef void retract(self, size_t depth) noexcept nogil:
        cdef const Level* level = &self.levels[depth]
        cdef const uint32_t* entry
        while self.log.size > level.log:
            self.log.size -= 3
            entry = self.log.data + self.log.size
            self.columns[entry[0]].cells[entry[1]] = entry[2]
        self.columns[level.column].frame = level.frame
        self.column_count = level.columns
        self.sets.forget_since(level.sets)

    cdef int apply_choice(self, Level* level) except -1 nogil:
        cdef const Step* step = &self.path.steps[self.path.depth]
        cdef Column* column
        cdef uint32_t index
        level.column, level.frame = 0, self.columns[0].frame
        for index in range(self.column_count):
            column = &self.columns[index]
            if has_stake(self.alternatives, &column.frame, step.choice.site):
                column.stale = self.path.sites[step.choice.site].deletes
            if selects_at(&column.frame, step.choice.site):
                level.column, level.frame = index, column.frame
        if self.path.sites[step.choice.site].deletes:
            return 0
        # The site's column takes over the code of the block's first, which stays unused.
        self.add_block(1 + step.choice.production, make_frame(
            self.column_count, step.first_copy,
            self.path.space.shapes[step.choice.production].variables, step.choice.values
        ))
        self.columns[level.column].frame = self.columns[level.columns].frame
        self.columns[level.column].stale = True
        return 0

    cdef int add_block(self, size_t block, Frame frame) except -1 nogil:
        cdef Column* column
        cdef int32_t index
        for index in range(self.blocks[block].columns):
            if self.column_count == self.allocated:
                self.columns = <Column*>grow(
                    self.columns, &self.column_capacity, self.allocated + 1, sizeof(Column)
                )
                self.columns[self.allocated].cells = <uint32_t*>allocate(self.trie.size, 4)
                self.allocated += 1
                self.check_limits()
            column = &self.columns[self.column_count]
            column.frame = frame
            column.frame.code = &self.codes[self.blocks[block].first_column + index]
            column.stale = column.fresh = True
            self.column_count += 1
        return 0

    cdef int plan(self) except -1 nogil:
        """Find the columns in reach that depend on a stale one, and put them in order."""
        cdef size_t index
        cdef bint spread = True
        self.order.size = 0
        self.is_cyclic = False
        for index in range(self.column_count):
            self.columns[index].state = OUT_OF_REACH
        self.columns[0].state = IN_REACH
        while spread:
            spread = False
            for index in range(self.column_count):
                spread |= spread_from(self, &self.columns[index])
            for index in reversed(range(self.column_count)):
                spread |= spread_from(self, &self.columns[index])
            self.work += self.column_count
        for index in range(self.column_count):
            put_in_order(self, index)
        return 0

    cdef int parse(self, uint32_t node) except -1 nogil:
        cdef Column* column
        cdef uint32_t index, cell
        cdef size_t at
        cdef bint changed = self.is_cyclic
        for at in range(self.order.size):
            index = self.order.data[at]
            column = &self.columns[index]
            if not column.fresh and column.cells[node] == NO_PARSE:
                continue  # a refinement never parses more
            cell = NO_PARSE if self.is_cyclic else self.parse_cell(&column.frame, node)
            if not column.fresh and cell != column.cells[node]:
                push_uint32(&self.log, index)
                push_uint32(&self.log, node)
                push_uint32(&self.log, column.cells[node])
            column.cells[node] = cell
        while changed:  # from no parse upwards, to the least fixed point
            changed = False
            for at in range(self.order.size):
                column = &self.columns[self.order.data[at]]
                cell = self.parse_cell(&column.frame, node)
                changed |= cell != column.cells[node]
                column.cells[node] = cell
        self.work += self.order.size
        if self.work + self.sets.work > self.next_check:
            self.check_limits()
        return 0

    cdef inline int64_t parse_cell(self, const Frame* frame, uint32_t node) except -1 nogil:
        cdef const Alternative* alternative = self.alternatives + frame.code.first_alternative
        cdef const Alternative* end = alternative + frame.code.alternatives
        cdef size_t start = self.trie.starts.data[node]
        cdef int32_t length = self.trie.lengths.data[node]
        cdef uint32_t found, cell = NO_PARSE
        while alternative < end and cell != FREE:
            if alternative.least <= length <= alternative.most and (
                alternative.guard < 0 or self.columns[alternative.guard].cells[node]
            ):
                found = self.match(
                    frame, alternative, self.moves + alternative.first_step, start, start + length
                )
                if found:
                    cell = either(self.sets, cell, found)
            alternative += 1
        return cell

    cdef int64_t match(
        self, const Frame* frame, const Alternative* alternative, const Move* move,
        size_t start, size_t stop
    ) except -1 nogil:
        """The forbid set with which the steps from `move` on match tokens[start:stop]."""
        cdef const Move* end = self.moves + alternative.first_step + alternative.steps
        while move < end and move.op < LOCAL:  # the bounds on lengths leave a token for each
            if not accepts(self, frame, move, self.corpus.tokens[start]):
                return NO_PARSE
            move += 1
            start += 1
        if move == end:
            return FREE if alternative.site < 0 else self.stake(frame, alternative)
        cdef const uint32_t* cells = self.columns[target(frame, move)].cells
        cdef const uint32_t* row = row_at(self.trie, start)
        cdef int32_t length, left = stop - start
        cdef int32_t least = max(move.least, left - move.most_after)
        cdef int32_t most = min(move.most, left - move.least_after)
        cdef uint32_t rest, cell = NO_PARSE
        for length in range(least, most + 1):
            self.work += 1
            if cells[row[length]]:
                rest = self.match(frame, alternative, move + 1, start + length, stop)
                if rest:
                    cell = either(self.sets, cell, both(self.sets, cells[row[length]], rest))
                    if cell == FREE:
                        break
        if most > least and self.work > self.next_check:
            self.check_limits()
        return cell

    cdef int64_t stake(self, const Frame* frame, const Alternative* alternative) except -1 nogil:
        """The forbid set of using a production that can be chosen, with the `bound` values."""
        cdef Choice choice
        cdef const Choice* made
        cdef uint32_t variable, variables
        cdef size_t depth
        choice.site, choice.production, choice.values = frame.first_site + alternative.site, USED, 0
        if alternative.production >= 0:
            choice.production = alternative.production
            variables = self.path.space.shapes[alternative.production].variables
            for variable in range(variables):
                choice.values |= packed(self.bound[variable], variable, variables)
        if self.path.sites[choice.site].deletes:
            for depth in range(1, self.path.depth + 1):
                made = &self.path.steps[depth].choice
                if made.site == choice.site and made.values == choice.values:
                    return NO_PARSE
        return self.sets.using(choice) if self.is_open[choice.site] else FREE

    cdef int check_limits(self) except -1 nogil:
        cdef size_t work = self.work + self.sets.work
        cdef size_t size = 4 * (self.allocated * self.trie.size + self.log.size) + (
            self.sets.choice_count * sizeof(Choice) + 32 * self.sets.count
        )
        self.next_check = work + STEPS_BETWEEN_CHECKS
        self.work, self.sets.work = work, 0
        if size > MOST_BYTES or work > MOST_STEPS:
            with gil:
                raise TooLarge(
                    f"{MOST_STEPS:,} steps" if work > MOST_STEPS else f"{MOST_BYTES >> 20:,} MB"
                )
        return self.watch.check()


cdef inline bint accepts(
    Table table, const Frame* frame, const Move* move, uint32_t token
) noexcept nogil:
    if move.op == TOKEN:
        return token == <uint32_t>move.value
    if move.op == SAME:
        return token == table.bound[move.variable]
    if move.op == CHOSEN:
        return token == value_of(frame.values, move.variable, frame.variables)
    if move.op == BIND:
        table.bound[move.variable] = token
    return table.corpus.masks[token] >> move.value & 1


cdef inline Frame make_frame(
    uint32_t first_column, uint32_t first_site, uint32_t variables, uint64_t values
) noexcept nogil:
    cdef Frame frame
    frame.code = NULL
    frame.first_column, frame.first_site = first_column, first_site
    frame.variables, frame.values = variables, values
    return frame


cdef inline uint32_t target(const Frame* frame, const Move* move) noexcept nogil:
    return move.value + (frame.first_column if move.op == LOCAL else 0)


cdef inline bint selects_at(const Frame* frame, uint32_t site) noexcept nogil:
    return frame.code.site >= 0 and frame.first_site + frame.code.site == site


cdef bint has_stake(
    const Alternative* alternatives, const Frame* frame, uint32_t site
) noexcept nogil:
    cdef int32_t index, first = frame.code.first_alternative
    for index in range(first, first + frame.code.alternatives):
        if alternatives[index].site >= 0 and frame.first_site + alternatives[index].site == site:
            return True
    return False


cdef bint spread_from(Table table, Column* column) noexcept nogil:
    """Pass reach down to the columns that this one reads, and staleness up from them."""
    cdef const Alternative* alternative
    cdef Column* read
    cdef int32_t index, step
    cdef bint changed = False
    if column.state == OUT_OF_REACH:
        return False
    for index in range(column.frame.code.alternatives):
        alternative = &table.alternatives[column.frame.code.first_alternative + index]
        for step in range(-1, alternative.steps):
            read = column_read(table, &column.frame, alternative, step)
            if read != NULL:
                changed |= read.state == OUT_OF_REACH or read.stale and not column.stale
                read.state = IN_REACH
                column.stale |= read.stale
    return changed


cdef int put_in_order(Table table, uint32_t number) except -1 nogil:
    """List a stale column after those whose cell for the same node it can read."""
    cdef Column* column = &table.columns[number]
    cdef const Alternative* alternative
    cdef Column* read
    cdef int32_t index, step
    table.is_cyclic |= column.state == BEING_ORDERED
    if column.state != IN_REACH or not column.stale:
        return 0
    column.state = BEING_ORDERED
    for index in range(column.frame.code.alternatives):
        alternative = &table.alternatives[column.frame.code.first_alternative + index]
        for step in range(-1, alternative.steps):
            read = column_read(table, &column.frame, alternative, step)
            if read != NULL and (step < 0 or table.moves[alternative.first_step + step].alone):
                put_in_order(table, read - table.columns)
    column.state = ORDERED
    return push_uint32(&table.order, number)


cdef inline Column* column_read(
    Table table, const Frame* frame, const Alternative* alternative, int32_t step
) noexcept nogil:
    """The column that a step reads, or NULL. Step -1 is the guard."""
    if step < 0:
        return &table.columns[alternative.guard] if alternative.guard >= 0 else NULL
    cdef const Move* move = &table.moves[alternative.first_step + step]
    return &table.columns[target(frame, move)] if move.op >= LOCAL else NULL
